# The man pages, and the tests that hold them, the completions and the manual to the programs.
MAN_PAGES := $(notdir $(wildcard $(PROGRAMS:%=docs/man/%*.[18])))

.PHONY: test-manual

all: $(MAN_PAGES:%=$(BUILD)/man/%)

# An installed page stands alone, so the parts that pages share are copied into each.
$(BUILD)/man/%: docs/man/% $(wildcard docs/man/*.mdoc) Makefile
	@mkdir -p $(@D)
	@awk '$$1 == ".so" { while ((getline line < ("docs/man/" $$2)) > 0) print line; next } \
		{ sub(/^\.Os$$/, ".Os iocap $(VERSION)"); print }' $< >$@

test-manual: all
	$(PYTEST) tests/manual
