#include "render/html/page.h"

/* The assembler reads the file, which needs no tool of ours to run on the building machine. */
#define EMBED(name, path)                                                                          \
	__asm__(".pushsection .rodata\n"                                                           \
		".globl " #name "\n.hidden " #name "\n.balign 8\n" #name ":\n"                     \
		".incbin \"" path "\"\n"                                                           \
		".byte 0\n"                                                                        \
		".popsection")

extern const char page_style[], page_script[];

EMBED(page_style, "render/html/page.css");
EMBED(page_script, "render/html/page.js");

void page_begin(struct output *output, const char *title, const char *subject)
{
	output_string(output,
		      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		      "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
		      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		      "<link rel=\"icon\" href=\"data:,\">\n<title>");
	markup(output, "%s: %s", title, subject);
	output_printf(output, "</title>\n<style>\n%s</style>\n</head>\n<body>\n<main>\n",
		      page_style);
}

void page_list(struct output *output, const json_t *items)
{
	const json_t *item;
	size_t index;

	markup(output, "<ul>");
	json_array_foreach(items, index, item) {
		markup(output, "<li>");
		markup_sentence(output, json_string_value(item) ?: json_string_at(item, "message"));
	}
	markup(output, "</ul>\n");
}

void page_notice(struct output *output, const char *severity, const char *title,
		 const json_t *items)
{
	if (!json_array_size(items))
		return;
	markup(output, "<div class=\"caution\" data-severity=\"%s\"><b>%s</b>", severity, title);
	page_list(output, items);
	markup(output, "</div>\n");
}

void page_more(struct output *output, size_t count, size_t shown)
{
	if (count > shown)
		markup(output,
		       "<p class=\"note\">And %zu more, in <code>--format json</code>.</p>\n",
		       count - shown);
}

int page_end(struct output *output)
{
	output_printf(output,
		      "</main>\n<footer>Made by ioparse " IOCAP_VERSION "</footer>\n"
		      "<script>\n%s</script>\n</body>\n</html>\n",
		      page_script);
	return output->failure;
}
