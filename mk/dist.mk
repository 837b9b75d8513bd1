# What leaves this machine: the source tarball, the Debian package and the static iocap.
TARBALL := $(BUILD)/iocap-$(VERSION).tar.gz
DIST_PATHS = $(sort $(wildcard Makefile README.md .ci .clang-format .clang-tidy .flake8 .gitignore \
	$(LAYERS) docs mk packaging samples tests $(shell git ls-files 2>/dev/null | cut -d / -f 1 | uniq)))

.PHONY: dist deb static

dist:
	@mkdir -p $(BUILD)
	tar -czf $(TARBALL) --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX \
		--exclude=__pycache__ --transform='s,^,iocap-$(VERSION)/,S' $(DIST_PATHS)

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) -s install DESTDIR=$(BUILD)/deb/debian/tmp PREFIX=/usr \
		ZSH_COMPLETION_DIR=/usr/share/zsh/vendor-completions
	packaging/debian/build $(BUILD)/deb $(VERSION) $(BUILD)

static: $(BUILD)/static/iocap

$(BUILD)/static/iocap: $(IOCAP_INPUTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -o $@ $^ $(call libraries,--static $(IOCAP_PACKAGES))
