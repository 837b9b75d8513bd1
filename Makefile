# Everything is written under $(BUILD). Sources are found by folder, so a new file needs no edit here.
VERSION := 0.1.0
BUILD ?= build
PROGRAMS := ioparse iocap
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)

# Packages are looked up when a recipe runs, so that `make deps all` sees what deps installed.
present = $(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo $(1))
TRACECMD = $(call present,libtracecmd)
TRACING = $(call present,libtracefs libtraceevent)
COMMON_PACKAGES := jansson libzstd zlib
IOCAP_PACKAGES = $(COMMON_PACKAGES) libtracefs libtraceevent libbpf
IOPARSE_PACKAGES = $(COMMON_PACKAGES) smartcols ncursesw $(if $(TRACECMD),$(TRACECMD) $(TRACING))
# libunistring has no pkg-config file.
libraries = $(shell $(PKG_CONFIG) --libs $(1)) -lunistring -lm -pthread
absent = $(strip $(foreach package,$(1),$(if $(call present,$(package)),,$(package))))
require = $(if $(call present,$(1)),$(1),$(error $(PKG_CONFIG) finds no $(call absent,$(1)): run `make deps`$(2)))

# ncursesw asks for feature macros that _GNU_SOURCE already covers.
PACKAGE_CFLAGS = $(patsubst -I%,-isystem %,$(filter-out -D_DEFAULT_SOURCE -D_XOPEN_SOURCE=%,\
	$(shell $(PKG_CONFIG) --cflags $(call require,$(IOPARSE_PACKAGES)) $(TRACING))))
PROJECT_CFLAGS = -std=gnu11 -pthread -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DIOCAP_VERSION='"$(VERSION)"' $(if $(TRACECMD),-DHAVE_LIBTRACECMD) $(PACKAGE_CFLAGS) $(WARNINGS)

sources = $(sort $(shell find $(1) -name '*.c' ! -name main.c))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LAYERS := base formats render analyze capture parse
SHARED_ARCHIVES := $(BUILD)/libanalyze.a $(BUILD)/librender.a $(BUILD)/libformats.a $(BUILD)/libbase.a
IOCAP_INPUTS := $(BUILD)/obj/capture/main.o $(BUILD)/libcapture.a $(SHARED_ARCHIVES)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(PROGRAMS:%=$(BUILD)/%)

$(BUILD)/iocap: $(IOCAP_INPUTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(call libraries,$(IOCAP_PACKAGES))

$(BUILD)/ioparse: $(BUILD)/obj/parse/main.o $(BUILD)/libparse.a $(SHARED_ARCHIVES)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(call libraries,$(IOPARSE_PACKAGES))

$(BUILD)/obj/capture/%.o: TRACING = $(call require,libtracefs libtraceevent libbpf,; `make PROGRAMS=ioparse` does without)

# Quick append, because folders may hold files of the same name.
$(LAYERS:%=$(BUILD)/lib%.a): $(BUILD)/lib%.a: $$(call objects,$$(call sources,$$*))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
