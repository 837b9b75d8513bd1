#include "analyze/views/files/rows.h"

#include <limits.h>
#include <stdio.h>

enum {
	TALLY = PERIOD_COLUMNS,
	KIND = TALLY + TALLY_COLUMNS,
	DEVICE,
	SIZE,
	INODE,
	DELETED,
	PATH,
	TITLE,
	HOLDERS,
	FILE_COLUMNS,
	PID = HOLDERS,
	USER,
	DESCRIPTOR,
	COMMAND,
	HOLDER_COLUMNS
};

static const struct column file_columns[FILE_COLUMNS] = {
	[KIND] = { "kind", NULL, COLUMN_TEXT },
	[DEVICE] = { "device", NULL, COLUMN_TEXT },
	[SIZE] = { "size", "SIZE", COLUMN_BYTES },
	[INODE] = { "inode", NULL, COLUMN_INTEGER },
	[DELETED] = { "deleted", NULL, COLUMN_INTEGER },
	[PATH] = { "path", NULL, COLUMN_TEXT },
	[TITLE] = { "title", "NAME", COLUMN_TEXT },
	[HOLDERS] = { "holders", "HELD BY", COLUMN_TEXT },
};

int file_rows_open(struct file_rows *files, struct output *output)
{
	struct column columns[HOLDER_COLUMNS] = {
		[PID] = { "pid", "PID", COLUMN_INTEGER },
		[USER] = { "user", "USER", COLUMN_TEXT },
		[DESCRIPTOR] = { "descriptor", "FD", COLUMN_TEXT },
		[COMMAND] = { "command", "COMMAND", COLUMN_TEXT },
	};
	int result;

	if (!files->by_holder)
		return usage_rows_open(&files->rows, output, "files", file_columns, FILE_COLUMNS,
				       TALLY);
	memcpy(columns, file_columns, HOLDERS * sizeof(*columns));
	columns[INODE].heading = "NODE";
	result = usage_rows_open(&files->rows, output, "holders", columns, HOLDER_COLUMNS, TALLY);
	for (int column = TALLY_MEAN; column <= TALLY_MAX; column++)
		files->rows.columns[TALLY + column].heading = NULL;
	return result;
}

static int add_holders(struct file_rows *files, union cell *cells, const struct period *period,
		       const struct file_usage *usage)
{
	uint32_t at = usage->file ? usage->file->first_holder : NO_HOLDER;
	int result;

	do {
		const struct file_holder *holder =
			at == NO_HOLDER ? NULL : &files->index->holders[at];

		cells[PID].integer = holder ? (int64_t)holder->pid : -1;
		cells[USER].text = holder ? holder->user : NULL;
		cells[DESCRIPTOR].text = holder ? holder->descriptor : NULL;
		cells[COMMAND].text = holder ? holder->command : NULL;
		result = usage_rows_add(&files->rows, cells, period, &usage->tally);
		at = holder ? holder->next : NO_HOLDER;
	} while (!result && at != NO_HOLDER);
	return result;
}

static int add_file(struct file_rows *files, const struct period *period,
		    const struct file_usage *usage)
{
	const struct known_file *file = usage->file;
	char device[16], title[PATH_MAX + sizeof(" (deleted)")];
	struct holders_text holders;
	union cell cells[HOLDER_COLUMNS] = {
		[KIND].text = file_kind_names[usage->kind],
		[DEVICE].text = file ? device : NULL,
		[SIZE].integer = file ? count_cell(file->size) : -1,
		[INODE].integer = file ? count_cell(file->inode) : -1,
		[DELETED].integer = file ? file->deleted : -1,
		[PATH].text = file ? file->path : NULL,
		[TITLE].text = title,
	};

	if (file)
		snprintf(device, sizeof(device), "%u,%u", device_major(file->device),
			 device_minor(file->device));
	snprintf(title, sizeof(title), "%s%s", file_usage_title(usage),
		 file && file->deleted ? " (deleted)" : "");
	if (files->by_holder)
		return add_holders(files, cells, period, usage);
	holders = file_usage_holders(usage, files->index);
	cells[HOLDERS].text = holders.text[0] ? holders.text : NULL;
	return usage_rows_add(&files->rows, cells, period, &usage->tally);
}

int file_rows_show(void *arg, const struct period *period, const struct file_usage *const *usages,
		   size_t count)
{
	struct file_rows *files = arg;
	size_t shown = usage_rows_admit(&files->rows, count);
	int result = 0;

	for (size_t i = 0; !result && i < shown; i++)
		result = add_file(files, period, usages[i]);
	return result ?: table_break(files->rows.table);
}
