# BENCH_FLAGS=--help shows how to run a part, or smaller traces. docs/performance.md has the method.
.PHONY: bench

bench: all
	@IOCAP_BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests $(PYTHON) -m bench $(BENCH_FLAGS)

.PHONY: test-budget
test: test-budget

# The budgets hold for the default CFLAGS.
test-budget: $(BUILD)/ioparse
	$(PYTEST) $(PARALLEL) tests/budget
