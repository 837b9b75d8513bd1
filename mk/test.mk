# Each tests/unit/**/test_*.c is a cmocka program; the other files there are linked into all of them.
UNIT_SOURCES := $(sort $(shell find tests/unit -name 'test_*.c'))
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(call sources,tests/unit))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
# ONLY=WORD selects the tests, of any kind, that have the word in their own name or their file's.
PYTEST = IOCAP_BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -q -ra \
	-p no:cacheprovider $(if $(ONLY),-k '$(ONLY)') $(PYTEST_FLAGS)
PARALLEL = $(if $(ONLY),,-n auto)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# These only repeat at a large size what other tests do.
TOO_SLOW_SANITIZED := tests/cli/test_bench.py tests/unit/test_unit_programs.py::test_unit[test_capacity.a_million \
	tests/unit/test_unit_programs.py::test_unit[test_capacity.too_many_processes

.PHONY: test check test-programs test-unit test-cli test-sanitized

test: check test-sanitized

$(BUILD)/libunit.a: $(call objects,$(UNIT_SUPPORT))
	@rm -f $@
	@$(AR) qcs $@ $^

$(UNIT_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/libunit.a $(BUILD)/libparse.a \
		$(BUILD)/libcapture.a $(SHARED_ARCHIVES)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(call libraries,cmocka $(IOCAP_PACKAGES) $(IOPARSE_PACKAGES))

test-programs: all $(UNIT_PROGRAMS)

check: test-programs
	$(PYTEST) $(PARALLEL) tests/unit tests/fuzz tests/cli tests/manual

test-unit: test-programs
	$(PYTEST) $(PARALLEL) tests/unit tests/fuzz

test-cli: all
	$(PYTEST) $(PARALLEL) tests/cli

test-sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g1 $(SANITIZE)' \
		PYTEST_FLAGS="$(TOO_SLOW_SANITIZED:%=--deselect %) $(PYTEST_FLAGS)" test-unit test-cli
