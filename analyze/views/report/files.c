/* The files that moved most data, where the capture recorded open files. */
#include <stdlib.h>

#include "analyze/stats/json.h"
#include "analyze/views/files/file_usage.h"
#include "analyze/views/section.h"

#define TOP_FILES 10

struct files {
	const struct file_index *index;
	struct file_ledger *ledger; /* NULL if none were recorded */
	json_t *top;
	size_t count;
};

static json_t *describe_usage(const struct file_usage *usage, const struct file_index *index)
{
	const struct io_tally *tally = &usage->tally;
	const struct json_member members[] = {
		{ "kind", json_string(file_kind_names[usage->kind]) },
		{ "path", json_name(usage->file ? usage->file->path : NULL) },
		{ "title", json_string(file_usage_title(usage)) },
		{ "requests", json_count(io_tally_requests(tally)) },
		{ "disk_read_bytes", json_count(tally->bytes[OP_READ]) },
		{ "disk_write_bytes", json_count(tally->bytes[OP_WRITE]) },
		{ "mean_ns", json_measure(histogram_mean(&tally->latency)) },
		{ "p99_ns", json_measure(histogram_percentile(&tally->latency, 99)) },
		{ "max_ns", json_measure(tally->latency.count ? tally->latency.max : TIME_ABSENT) },
		{ "holders", json_name(file_usage_holders(usage, index).text) },
	};

	return json_object_of(members);
}

static int keep_top(void *arg, const struct period *period, const struct file_usage *const *rows,
		    size_t count)
{
	struct files *files = arg;

	(void)period;
	for (size_t i = 0; i < count; i++) {
		files->count += rows[i]->kind == KIND_FILE;
		if (i < TOP_FILES)
			json_append(&files->top, describe_usage(rows[i], files->index));
	}
	return 0;
}

static void destroy_files(void *state)
{
	struct files *files = state;

	file_ledger_free(files->ledger);
	json_decref(files->top);
	free(files);
}

static void *create_files(struct analysis *analysis)
{
	struct files *files = calloc(1, sizeof(*files));

	if (!files || !meta_has_files(analysis->meta))
		return files;
	files->index = meta_file_index(analysis->meta);
	files->top = json_array();
	files->ledger = file_ledger_create(
		analysis, &(struct file_ledger_options){ .show = keep_top, .arg = files });
	if (!files->ledger) {
		destroy_files(files);
		return NULL;
	}
	return files;
}

static int describe_files(void *state, struct report_document *document)
{
	struct files *files = state;
	json_t *notes;

	if (!files->ledger)
		return json_put(document->root, "files", json_null());
	if (file_ledger_finish(files->ledger))
		return -ENOMEM;
	notes = json_array();
	for (size_t i = 0; i < files->index->note_count; i++)
		json_append(&notes, json_string(files->index->notes[i]));
	return json_put(document->root, "files",
			json_pack("{so sO so}", "count", json_count(files->count), "top",
				  files->top, "notes", notes));
}

const struct report_section files_section = { create_files, describe_files, destroy_files };
