/* Lists the files that moved most data, where the capture recorded open files. */
#include <stdlib.h>

#include "analyze/views/files/files.h"
#include "analyze/views/report/sections.h"
#include "render/tree.h"

#define MAX_FILES 10

static json_t *describe_usage(const struct file_usage *usage, const struct file_index *index)
{
	const struct io_tally *tally = &usage->tally;
	const struct tree_member members[] = {
		{ "kind", json_string(file_kind_names[usage->kind]) },
		{ "path", name_json(usage->file ? usage->file->path : NULL) },
		{ "title", json_string(file_usage_title(usage)) },
		{ "requests", count_json(io_tally_requests(tally)) },
		{ "disk_read_bytes", count_json(tally->bytes[OP_READ]) },
		{ "disk_write_bytes", count_json(tally->bytes[OP_WRITE]) },
		{ "mean_ns", measure_json(histogram_mean(&tally->latency)) },
		{ "p99_ns", measure_json(histogram_percentile(&tally->latency, 99)) },
		{ "max_ns", measure_json(tally->latency.count ? tally->latency.max : TIME_ABSENT) },
		{ "holders", name_json(file_usage_holders(usage, index).text) },
	};

	return tree_object_of(members);
}

static int describe_files(const void *state, struct report_document *document)
{
	const struct file_accounts *accounts = state;
	size_t row_count, file_count = 0;
	struct file_usage *rows;
	json_t *top, *notes;
	char note[256];

	if (!accounts->index)
		return tree_put(document->root, "files", json_null());
	rows = file_accounts_snapshot(accounts, &row_count);
	if (!rows)
		return -ENOMEM;
	top = json_array();
	for (size_t i = 0; i < row_count; i++) {
		file_count += rows[i].kind == KIND_FILE;
		if (i < MAX_FILES)
			tree_append(&top, describe_usage(&rows[i], accounts->index));
	}
	free(rows);
	notes = json_array();
	for (size_t i = 0; i < accounts->index->note_count; i++)
		tree_append(&notes, json_string(accounts->index->notes[i]));
	if (file_accounts_note_unknown(accounts, note, sizeof(note)))
		tree_append(&notes, json_string(note));
	return tree_put(document->root, "files",
			json_pack("{so so so}", "count", count_json(file_count), "top", top,
				  "notes", notes));
}

static int consume(void *state, const struct batch *batch)
{
	struct file_accounts *accounts = state;

	return accounts->index ? file_accounts_consume(accounts, batch) : 0;
}

/* The index stays NULL if the capture recorded no files. */
static void *create(const struct trace_info *info)
{
	struct file_accounts *accounts = calloc(1, sizeof(*accounts));

	if (!accounts || !meta_has_files(info->meta))
		return accounts;
	*accounts = (struct file_accounts){ info, meta_file_index(info->meta) };
	if (accounts->index)
		return accounts;
	free(accounts);
	return NULL;
}

static void files_section_free(void *state)
{
	file_accounts_free(state);
	free(state);
}

const struct section files_section = {
	.create = create,
	.ops = { RECORD_BIT(REQUEST_ENDED), consume },
	.describe = describe_files,
	.free = files_section_free,
};
