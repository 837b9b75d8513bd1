/* Prints the table of `ioparse files`. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyze/views/files/files.h"

struct files {
	struct file_accounts accounts;
	struct usage_table usage;
};

/* clang-format off */
#define COMMON_COLUMNS(X) \
	PERIOD_COLUMNS(X, period, options->usage.interval_ns) \
	TALLY_COLUMNS(X, period, &usage->tally, !options->by_holder, !options->by_holder, \
		      false) \
	X(value_text(file_kind_names[usage->kind]), "kind", NULL, TYPE_TEXT, 0, \
	  "file, metadata, flush or unknown") \
	X(file ? value_text(device) : VALUE_NULL, "device", NULL, TYPE_TEXT, 0, \
	  "The file system's device; null for no file") \
	X(file ? value_count(file->size) : VALUE_NULL, "size", "SIZE", TYPE_BYTES, 0, \
	  "The file's size; null for no file") \
	X(file ? value_count(file->inode) : VALUE_NULL, "inode", \
	  HEADING_IF(options->by_holder, "NODE"), TYPE_INTEGER, 0, \
	  "The file's inode; null for no file") \
	X(file ? value_integer(file->deleted) : VALUE_NULL, "deleted", NULL, TYPE_INTEGER, 0, \
	  "1 if the file was deleted, or else 0; null for no file") \
	X(file ? value_text(file->path) : VALUE_NULL, "path", NULL, TYPE_TEXT, 0, \
	  "The file's path; null for no file") \
	X(value_text(title), "title", "NAME", TYPE_TEXT, 0, \
	  "The path, or what the row counts in place of a file")

#define FILE_COLUMNS(X) \
	COMMON_COLUMNS(X) \
	X(value_text(holders.text[0] ? holders.text : NULL), "holders", "HELD BY", TYPE_TEXT, 0, \
	  "Who had the file open; null if nobody is known to")

#define HOLDER_COLUMNS(X) \
	COMMON_COLUMNS(X) \
	X(holder ? value_integer(holder->pid) : VALUE_NULL, "pid", "PID", TYPE_INTEGER, 0, \
	  "The process that had the file open; null if none is known") \
	X(value_text(holder ? holder->user : NULL), "user", "USER", TYPE_TEXT, 0, \
	  "That process's user; null if unknown") \
	X(value_text(holder ? holder->descriptor : NULL), "descriptor", "FD", TYPE_TEXT, 0, \
	  "The descriptor and its mode, as lsof shows them; null if unknown") \
	X(value_text(holder ? holder->command : NULL), "command", "COMMAND", TYPE_TEXT, 0, \
	  "That process's command line; null if unknown")
/* clang-format on */

static int add_rows(struct files *files, const struct period *period,
		    const struct file_usage *usage)
{
	const struct file_index *index = files->accounts.index;
	const struct known_file *file = usage->file;
	uint32_t at = file ? file->first_holder : NO_HOLDER;
	char device[16], title[PATH_MAX + sizeof(" (deleted)")];
	int result;

	if (file)
		snprintf(device, sizeof(device), "%u,%u", device_major(file->device),
			 device_minor(file->device));
	snprintf(title, sizeof(title), "%s%s", file_usage_title(usage),
		 file && file->deleted ? " (deleted)" : "");
	if (!files->accounts.options.by_holder) {
		struct holders_text holders = file_usage_holders(usage, index);

		return table_add(files->usage.table,
				 (const struct value[]){ FILE_COLUMNS(VALUE_OF) });
	}
	do {
		const struct file_holder *holder = at == NO_HOLDER ? NULL : &index->holders[at];

		result = table_add(files->usage.table,
				   (const struct value[]){ HOLDER_COLUMNS(VALUE_OF) });
		at = holder ? holder->next : NO_HOLDER;
	} while (!result && at != NO_HOLDER);
	return result;
}

static int close_period(void *arg, const struct period *period, const struct snapshot *in_flight)
{
	struct files *files = arg;
	size_t count = 0;
	struct file_usage *rows = file_accounts_snapshot(&files->accounts, &count);
	int result = rows ? 0 : -ENOMEM;

	(void)in_flight;
	count = usage_table_limit(&files->usage, count);
	for (size_t i = 0; !result && i < count; i++)
		result = add_rows(files, period, &rows[i]);
	free(rows);
	file_accounts_reset(&files->accounts);
	return result ?: table_break(files->usage.table);
}

static int consume(void *view, const struct batch *batch)
{
	struct files *files = view;
	int result = file_accounts_consume(&files->accounts, batch);

	return result || !batch->in_flight ? result
					   : usage_table_advance(&files->usage, batch->in_flight);
}

static int64_t snapshot_due(const void *view)
{
	return ((const struct files *)view)->usage.clock.due_ns;
}

static void warn_if_nothing_is_under(const struct file_accounts *accounts)
{
	for (size_t i = 0; i < accounts->index->file_count; i++)
		if (path_is_under(accounts->index->files[i].path, accounts->options.under))
			return;
	warnings_add(
		accounts->info->warnings, "no-match",
		"no recorded file is under %s; paths are stored with their symbolic links resolved",
		accounts->options.under);
}

static int finish(void *view)
{
	struct files *files = view;
	const struct file_index *index = files->accounts.index;
	int result = usage_table_close_last(&files->usage);
	char note[256];

	if (!result && files->accounts.options.under)
		warn_if_nothing_is_under(&files->accounts);
	for (size_t i = 0; !result && i < index->note_count; i++)
		result = table_note(files->usage.table, "%s", index->notes[i]);
	if (!result && file_accounts_note_unknown(&files->accounts, note, sizeof(note)))
		result = table_note(files->usage.table, "%s", note);
	return result ?: usage_table_finish(&files->usage);
}

static void files_free(void *view)
{
	struct files *files = view;

	file_accounts_free(&files->accounts);
	table_free(files->usage.table);
	free(files);
}

void *files_create(const struct trace_info *info, struct output *output,
		   const struct files_options *options)
{
	const struct column by_file[] = { FILE_COLUMNS(COLUMN_OF) };
	const struct column by_holder[] = { HOLDER_COLUMNS(COLUMN_OF) };
	struct files *files = malloc(sizeof(*files));
	int result;

	if (!files)
		return NULL;
	files->accounts = (struct file_accounts){ info, meta_file_index(info->meta), *options };
	files->usage = (struct usage_table){ info, options->usage, close_period, files };
	if (options->by_holder)
		result = usage_table_open(&files->usage, output, "holders", by_holder,
					  ARRAY_SIZE(by_holder));
	else
		result = usage_table_open(&files->usage, output, "files", by_file,
					  ARRAY_SIZE(by_file));
	if (!result && files->accounts.index)
		return files;
	files_free(files);
	return NULL;
}

const struct view_type files_view = { { RECORD_BIT(REQUEST_ENDED), consume, snapshot_due },
				      finish,
				      files_free };
