# Other compilers and machines. These take minutes each, so `make test` leaves them out.
CROSS_ARCHITECTURES := s390x armhf
TRIPLET_s390x := s390x-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf
CROSS_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/iocap-cross
CROSS_TARGETS := $(CROSS_ARCHITECTURES:%=cross-%)
# The compiler brings a C library of another patch level, whose headers must not mix with the unpacked one's.
cross_compiler = $(1)-gcc --sysroot=$(2) -isystem $(2)/usr/include/$(1) -isystem $(2)/usr/include -B$(2)/usr/lib/$(1)

.PHONY: test-clang cross $(CROSS_TARGETS) test-emulated-unit test-emulated-cli

test-clang:
	$(MAKE) BUILD=$(BUILD)/clang CC=clang WERROR=1 test-unit test-cli

cross: $(CROSS_TARGETS)

$(CROSS_ARCHITECTURES:%=$(CROSS_CACHE)/%):
	packaging/fetch-libraries $(@F) $@

$(CROSS_TARGETS): cross-%: | $(CROSS_CACHE)/%
	PKG_CONFIG_SYSROOT_DIR=$| PKG_CONFIG_LIBDIR=$|/usr/lib/$(TRIPLET_$*)/pkgconfig \
		$(MAKE) BUILD=$(BUILD)/$* WERROR=1 CC='$(call cross_compiler,$(TRIPLET_$*),$|)' AR=$(TRIPLET_$*)-ar \
		EMULATOR='qemu-$(firstword $(subst -, ,$(TRIPLET_$*))) -L $|' test-emulated-unit test-emulated-cli

# The tests find scripts that start the emulator where they expect the programs.
$(BUILD)/emulated/%: $(BUILD)/%
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexec %s "%s" "$$@"\n' '$(EMULATOR)' '$(abspath $<)' >$@
	@chmod +x $@

# On tmpfs, because the emulator passes on ext4's 64-bit positions in folders to 32-bit programs.
test-emulated-unit: export TMPDIR := /dev/shm
test-emulated-unit: $$(UNIT_PROGRAMS)
	@status=0; for program in $^; do echo "$$program"; $(EMULATOR) $$program || status=1; done; exit $$status

# This machine's iowatcher reads only its own byte order.
test-emulated-cli: $(PROGRAMS:%=$(BUILD)/emulated/%)
	$(subst $(abspath $(BUILD)),$(abspath $(BUILD))/emulated,$(PYTEST)) tests/cli tests/large \
		--deselect tests/cli/test_listing_blkparse.py::test_iowatcher_reads_the_dump
