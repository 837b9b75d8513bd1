/*
 * What the capture's context adds: the machine, the kernel's counts, settings, writers and files.
 */
#include <stdio.h>
#include <string.h>

#include "render/report/parts.h"

#define PATH_COLUMNS 42

void render_capture(struct output *output, const json_t *root)
{
	const json_t *capture = json_at(root, "capture");
	const char *status = json_string_at(capture, "reconciliation.status");
	char iowait[48] = "";

	if (!capture)
		return;
	if (json_at(capture, "iowait_share"))
		snprintf(iowait, sizeof(iowait), ", %s iowait",
			 FIGURE("share", capture, "iowait_share"));
	prose_paragraph(output, EMPHASIS_STRONG, "Machine  ", "%s, Linux %s, %s CPU%s%s",
			json_string_at(capture, "host") ?: "unnamed",
			json_string_at(capture, "kernel") ?: "?", FIGURE("count", capture, "cpus"),
			json_integer_at(capture, "cpus") == 1 ? "" : "s", iowait);
	if (status)
		prose_paragraph(
			output, strcmp(status, "differs") ? EMPHASIS_STRONG : EMPHASIS_WARNING,
			"Kernel   ", "%s", json_string_at(capture, "reconciliation.summary"));
}

void render_queue_settings(struct output *output, const json_t *device)
{
	static const char *const shown[] = { "scheduler",      "nr_requests",   "queue_depth",
					     "max_sectors_kb", "read_ahead_kb", "write_cache" };
	const char *model = json_string_at(device, "model");
	char text[512] = "";
	size_t used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(shown) && used < sizeof(text); i++) {
		const json_t *value = json_object_get(json_at(device, "settings"), shown[i]);

		if (json_is_string(value))
			used += snprintf(text + used, sizeof(text) - used, ", %s %s", shown[i],
					 json_string_value(value));
		else if (value)
			used += snprintf(text + used, sizeof(text) - used, ", %s %lld", shown[i],
					 (long long)json_integer_value(value));
	}
	if (used)
		prose_note(output, "%s%s%s%s.", model ?: "", model ? ", " : "",
			   FIGURE("sectors", device, "sectors"), text);
}

void render_dirtiers(struct output *output, const json_t *root)
{
	static const int widths[] = { -16, 10, 10, 0 };
	const json_t *rows = json_at(root, "dirtiers"), *row;
	size_t i;

	if (!json_array_size(rows))
		return;
	prose_heading(output, "Who really wrote it (on all devices, by /proc/PID/io)");
	prose_header(output, widths, CELLS("process", "dirtied", "cancelled"));
	json_array_foreach(rows, i, row)
		prose_row(output, widths,
			  CELLS(json_string_at(row, "process") ?: "-",
				FIGURE("bytes", row, "write_bytes"),
				FIGURE("bytes", row, "cancelled_write_bytes")));
}

/* The end of a path says most. */
static const char *fit_path(const char *path, char fitted[static PATH_COLUMNS + 1])
{
	size_t length = strlen(path);

	if (length <= PATH_COLUMNS)
		return path;
	path += length - (PATH_COLUMNS - strlen("..."));
	while ((*path & 0xc0) == 0x80)
		path++;
	snprintf(fitted, PATH_COLUMNS + 1, "...%s", path);
	return fitted;
}

void render_files(struct output *output, const json_t *root)
{
	static const int widths[] = { -PATH_COLUMNS, 10, 9, 9, 8, 8, 0 };
	const json_t *row;
	char fitted[PATH_COLUMNS + 1];
	size_t i;

	if (!json_array_size(json_at(root, "files.top")))
		return;
	prose_heading(output, "Files");
	prose_header(output, widths, CELLS("name", "requests", "read", "written", "mean", "p99"));
	json_array_foreach(json_at(root, "files.top"), i, row)
		prose_row(output, widths,
			  CELLS(fit_path(json_string_at(row, "title"), fitted),
				FIGURE("count", row, "requests"),
				FIGURE("bytes", row, "disk_read_bytes"),
				FIGURE("bytes", row, "disk_write_bytes"),
				FIGURE("ns", row, "mean_ns"), FIGURE("ns", row, "p99_ns")));
	json_array_foreach(json_at(root, "files.notes"), i, row)
		prose_note(output, "%s", json_string_value(row));
	prose_note(output, "`ioparse files TRACE` lists them all, with who held them open.");
}
