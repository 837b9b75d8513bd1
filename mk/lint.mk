# `make lint LINT_PATHS=analyze` checks one folder or file.
LINT_PATHS ?= .
project_files = $(sort $(shell find $(LINT_PATHS) \( -name build -o -name .git \) -prune -o -type f $(1) -print))
C_FILES = $(call project_files,-name '*.[ch]')
SHELL_FILES = $(shell grep -lIE '^\#!.*[/ ](ba)?sh$$' /dev/null $(call project_files,! -name '*.md'))
TYPED_PYTHON = $(filter-out ./tests/% tests/%,$(call project_files,-name '*.py'))

# With its default of 225,000 steps a function, the static analyzer takes most of CI's time.
ANALYZER_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=12000

.PHONY: lint format

format:
	clang-format -i $(C_FILES)

lint: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES:./%=%)))
	@clang-format --dry-run -Werror $(C_FILES) </dev/null
	$(PYTHON) -m flake8 $(call project_files,-name '*.py') /dev/null
	$(if $(TYPED_PYTHON),$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy $(TYPED_PYTHON))
	$(if $(SHELL_FILES),shellcheck -x $(SHELL_FILES))

# The stamp depends on the object, which depends on the file and on each header that it includes.
$(BUILD)/tidy/%.ok: $(BUILD)/obj/%.o .clang-tidy
	@echo "TIDY $*.c"
	@mkdir -p $(@D)
	@clang-tidy --quiet $*.c -- $(PROJECT_CFLAGS) $(ANALYZER_FLAGS) >$@ 2>&1 || { cat $@; exit 1; }
