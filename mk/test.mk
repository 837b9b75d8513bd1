# Each tests/unit/**/test_*.c is a cmocka program; the other files there are linked into all of them.
UNIT_SOURCES := $(sort $(shell find tests/unit -name 'test_*.c'))
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(call sources,tests/unit))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
PYTEST = IOCAP_BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -q -ra \
	-p no:cacheprovider $(PYTEST_FLAGS)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: test test-unit test-cli test-sanitized

test: test-unit test-cli test-sanitized

$(BUILD)/libunit.a: $(call objects,$(UNIT_SUPPORT))
	@rm -f $@
	@$(AR) qcs $@ $^

$(UNIT_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/libunit.a $(BUILD)/libparse.a \
		$(BUILD)/libcapture.a $(SHARED_ARCHIVES)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(call libraries,cmocka $(IOPARSE_PACKAGES) $(TRACING))

test-unit: $(UNIT_PROGRAMS)
	@set -e; for program in $^; do echo "$$program"; $$program; done

test-cli: all
	$(PYTEST) tests/cli

test-sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZE)' test-unit test-cli
