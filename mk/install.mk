# `make install PROGRAMS=ioparse` needs no tracing library.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/iocap
SYSTEMD_UNIT_DIR ?= $(PREFIX)/lib/systemd/system
BASH_COMPLETION_DIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(PREFIX)/share/zsh/site-functions

MANUAL := $(wildcard README.md docs/*.md docs/*.png)
man_path = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(1)"
bash_path = "$(DESTDIR)$(BASH_COMPLETION_DIR)/$(1)"
zsh_path = "$(DESTDIR)$(ZSH_COMPLETION_DIR)/_$(1)"
doc_path = "$(DESTDIR)$(DOCDIR)/$(1)"

unit_path = "$(DESTDIR)$(SYSTEMD_UNIT_DIR)/iocap@.service"

define newline


endef

.PHONY: install uninstall test-install

install: all
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS:%=$(BUILD)/%)
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(BUILD)/man/$(page) $(call man_path,$(page))$(newline))
	$(foreach name,$(PROGRAMS),install -D -m 644 packaging/completions/bash $(call bash_path,$(name))$(newline))
	$(foreach name,$(PROGRAMS),install -D -m 644 packaging/completions/zsh $(call zsh_path,$(name))$(newline))
	$(foreach file,$(MANUAL),install -D -m 644 $(file) $(call doc_path,$(file))$(newline))
ifneq ($(filter iocap,$(PROGRAMS)),)
	sed 's|@BINDIR@|$(BINDIR)|; s|@DOCDIR@|$(DOCDIR)|' packaging/systemd/iocap@.service.in >$(BUILD)/iocap@.service
	install -D -m 644 $(BUILD)/iocap@.service $(unit_path)
endif

uninstall:
	rm -f $(if $(filter iocap,$(PROGRAMS)),$(unit_path))
	rm -f $(foreach name,$(PROGRAMS),"$(DESTDIR)$(BINDIR)/$(name)" $(call bash_path,$(name)) $(call zsh_path,$(name)))
	rm -f $(foreach page,$(MAN_PAGES),$(call man_path,$(page)))
	rm -f $(foreach file,$(MANUAL),$(call doc_path,$(file)))
	@rmdir "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)" 2>/dev/null || true

test: test-install

test-install:
	$(PYTEST) tests/install
