# html.c embeds these with .incbin, which the compiler's own dependency list does not show.
$(BUILD)/obj/render/html.o: render/html/page.css render/html/page.js

# The pages in headless Chromium. The sanitized pass makes the same pages in tests/cli.
.PHONY: test-browser

test: test-browser

test-browser: $(BUILD)/ioparse
	$(PYTEST) tests/browser
