# The script's files are modules, so that the linter sees what each uses. A page holds one script, so
# they are joined without their imports. Only main.js runs anything, and it comes last.
SCRIPT_MAIN := render/html/script/main.js
SCRIPT_FILES := $(filter-out $(SCRIPT_MAIN),$(sort $(wildcard render/html/script/*.js))) $(SCRIPT_MAIN)

$(BUILD)/page.js: $(SCRIPT_FILES) render/html/script
	@mkdir -p $(@D)
	@sed -e '/^import /d' -e 's/^export //' $(SCRIPT_FILES) >$@

# html.c embeds these with .incbin, which the compiler's own dependency list does not show.
$(BUILD)/obj/render/html.o: render/html/page.css $(BUILD)/page.js
$(BUILD)/obj/render/html.o: PROJECT_CFLAGS += -Wa,-I$(BUILD)

# ESLint and axe-core come from npm, and serve only the checks.
NODE_TOOLS := $(BUILD)/node

$(NODE_TOOLS)/installed: tests/browser/package.json tests/browser/package-lock.json
	@mkdir -p $(@D)
	@cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
	@touch $@

.PHONY: lint-script test-browser

lint: $(if $(filter . render render/ render/html%,$(LINT_PATHS) $(if $(LINT_PATHS),,.)),lint-script)

lint-script: $(NODE_TOOLS)/installed
	NODE_PATH=$(abspath $(NODE_TOOLS))/node_modules $(NODE_TOOLS)/node_modules/.bin/eslint \
		--max-warnings 0 --config render/html/eslint.config.cjs render/html/script

# The sanitized pass makes the same pages in tests/cli. Each browser has a process of its own.
test: test-browser

test-browser: $(BUILD)/ioparse $(NODE_TOOLS)/installed
	$(PYTEST) $(if $(ONLY),,-n 2 --dist loadgroup) tests/browser
