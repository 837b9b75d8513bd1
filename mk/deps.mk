# `make deps GOAL...` installs what those goals need; alone, what the build, tests and linters need.
DEPS_GOALS := $(filter-out deps,$(MAKECMDGOALS))
deps_group = $(patsubst format,lint,$(firstword $(subst -, ,$(1))))
DEPS_GROUPS := $(if $(DEPS_GOALS),$(foreach goal,$(DEPS_GOALS),$(call deps_group,$(goal))),test lint bench fuzz deb)
DEPS_GROUPS += $(patsubst test-%,%,$(filter test-incidents,$(DEPS_GOALS)))
DRY_RUN := $(findstring n,$(firstword -$(MAKEFLAGS)))

.PHONY: deps

ifeq ($(if $(DRY_RUN),,$(and $(DEPS_GOALS),$(filter deps,$(MAKECMDGOALS)))),)
deps:
	@packaging/install-deps $(DEPS_GROUPS)
else
# make brings included files up to date before any goal, even with -j, and then starts afresh.
deps: ; @:
ifndef MAKE_RESTARTS
.PHONY: deps-first
include $(BUILD)/deps.mk
$(BUILD)/deps.mk: deps-first
	@packaging/install-deps $(DEPS_GROUPS)
	@mkdir -p $(@D) && touch $@
endif
endif
