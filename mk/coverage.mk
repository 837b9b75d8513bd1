# Lines of formats/ and analyze/ that the unit and command-line tests run.
COVERAGE := $(BUILD)/coverage
COVERAGE_FLOOR := 90
COVERED_LAYERS := formats analyze

.PHONY: coverage

coverage:
	@mkdir -p $(COVERAGE)/html
	@find $(COVERAGE) -name '*.gcda' -delete
	$(MAKE) BUILD=$(COVERAGE) CC=gcc CFLAGS='-O0 --coverage -fprofile-update=atomic' test-unit test-cli
	gcovr $(COVERED_LAYERS:%=--filter %/) --json $(COVERAGE)/lines.json --txt $(COVERAGE)/lines.txt \
		--html-details $(COVERAGE)/html/index.html $(COVERAGE)/obj
	@echo "Each file's missed lines are in $(COVERAGE)/lines.txt and $(COVERAGE)/html/index.html"
	@status=0; for layer in $(COVERED_LAYERS); do \
		printf '%s/ ' $$layer; \
		gcovr --add-tracefile $(COVERAGE)/lines.json --filter $$layer/ --fail-under-line $(COVERAGE_FLOOR) \
			--print-summary --output $(COVERAGE)/$$layer.txt >$(COVERAGE)/summary || status=1; \
		grep '^lines' $(COVERAGE)/summary; \
	done; exit $$status
