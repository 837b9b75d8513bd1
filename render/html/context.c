/* What iocap recorded beside the trace: files, who dirtied the page cache, and the settings. */
#include "render/html/parts.h"

static void cell_wrapped(struct output *output, const json_t *report, const json_t *text)
{
	(void)report;
	markup(output, "<div class=\"wrap\">%s</div>", json_string_value(text));
}

void html_files(struct output *output, const json_t *report)
{
	static const struct html_column columns[] = {
		{ "File", "title", NULL, cell_wrapped },
		{ "Requests", "requests", "count" },
		{ "Read", "disk_read_bytes", "bytes" },
		{ "Written", "disk_write_bytes", "bytes" },
		{ "Mean time", "mean_ns", "ns" },
		{ "p99", "p99_ns", "ns" },
		{ "Max", "max_ns", "ns" },
		{ "Held by", "holders", NULL, cell_wrapped, .optional = true },
		{ 0 },
	};
	const json_t *note;
	size_t index;

	if (!json_at(report, "files"))
		return;
	markup(output, "<section id=\"files\"><h2>Files</h2>\n");
	html_table(output, report, columns, json_at(report, "files.top"));
	json_array_foreach(json_at(report, "files.notes"), index, note) {
		markup(output, "<p class=\"note\">");
		markup_sentence(output, json_string_value(note));
		markup(output, "</p>\n");
	}
	markup(output, "</section>\n");
}

void html_dirtiers(struct output *output, const json_t *report)
{
	static const struct html_column columns[] = {
		{ "Process", "process" },
		{ "Dirtied", "write_bytes", "bytes" },
		{ "Deleted before writeback", "cancelled_write_bytes", "bytes" },
		{ 0 },
	};

	if (!json_array_size(json_at(report, "dirtiers")))
		return;
	markup(output, "<section id=\"dirtiers\"><h2>Who really wrote it</h2>\n");
	html_table(output, report, columns, json_at(report, "dirtiers"));
	markup(output,
	       "<p class=\"note\">From /proc/PID/io, which counts writes into the page cache "
	       "too, and covers all devices.</p></section>\n");
}

void html_device_context(struct output *output, const json_t *device)
{
	json_t *settings = json_at(device, "settings"), *value;
	const char *name;

	if (json_at(device, "reconciliation.summary"))
		markup(output, "<p>%s</p>\n", json_string_at(device, "reconciliation.summary"));
	if (!json_object_size(settings))
		return;
	markup(output, "<p class=\"facts\"><b>%s %s</b>", json_string_at(device, "model"),
	       FIGURE("sectors", device, "sectors"));
	json_object_foreach(settings, name, value) {
		if (json_is_string(value))
			markup(output, "<span>%s <b>%s</b></span>", name, json_string_value(value));
		else if (json_is_number(value))
			markup(output, "<span>%s <b>%.*g</b></span>", name, 15,
			       json_number_value(value));
	}
	markup(output, "</p>\n");
}
