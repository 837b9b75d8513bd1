#include "analyze/views/requests/rows.h"

#include <stdlib.h>

#include "base/units.h"

enum {
	ID,
	ENDED,
	PROCESS,
	PID,
	DEVICE,
	DEVICE_NAME,
	OP,
	FLAGS,
	SECTOR,
	SECTORS,
	BYTES,
	QUEUED,
	QUEUE,
	SERVICE,
	FLUSH,
	TOTAL,
	BIOS,
	REQUEUES,
	ERROR,
	ERROR_NAME,
	STATE,
	STAGE,
	AGE,
	UPPER_ID,
	FILE_PATH,
	COLUMN_COUNT
};

static const struct column all_columns[COLUMN_COUNT] = {
	[ID] = { "id", "ID", COLUMN_INTEGER, 7 },
	[ENDED] = { "ended_ns", "TIME(s)", COLUMN_TIME, 11 },
	[PROCESS] = { "process", "COMM", COLUMN_TEXT, 15 },
	[PID] = { "pid", "PID", COLUMN_INTEGER, 7 },
	[DEVICE] = { "device", NULL, COLUMN_TEXT },
	[DEVICE_NAME] = { "device_name", "DISK", COLUMN_TEXT, 7 },
	[OP] = { "op", NULL, COLUMN_TEXT },
	[FLAGS] = { "rwbs", "T", COLUMN_TEXT, 5 },
	[SECTOR] = { "sector", "SECTOR", COLUMN_INTEGER, 10 },
	[SECTORS] = { "sectors", NULL, COLUMN_INTEGER },
	[BYTES] = { "bytes", "BYTES", COLUMN_INTEGER, 7 },
	[QUEUED] = { "queued_ns", NULL, COLUMN_TIME },
	[QUEUE] = { "queue_ns", "QUEUE", COLUMN_DURATION, 7 },
	[SERVICE] = { "service_ns", "SERVICE", COLUMN_DURATION, 7 },
	[FLUSH] = { "flush_ns", "FLUSH", COLUMN_DURATION, 7 },
	[TOTAL] = { "total_ns", "TOTAL", COLUMN_DURATION, 7 },
	[BIOS] = { "bios", "BIOS", COLUMN_INTEGER, 4 },
	[REQUEUES] = { "requeues", NULL, COLUMN_INTEGER },
	[ERROR] = { "error", NULL, COLUMN_INTEGER },
	[ERROR_NAME] = { "error_name", "ERROR", COLUMN_TEXT, 5 },
	[STATE] = { "state", "STATE", COLUMN_TEXT, 10 },
	[STAGE] = { "stage", NULL, COLUMN_TEXT, 9 },
	[AGE] = { "age_ns", NULL, COLUMN_DURATION, 7 },
	[UPPER_ID] = { "upper_id", NULL, COLUMN_INTEGER },
	[FILE_PATH] = { "file", "FILE", COLUMN_TEXT },
};

struct request_rows {
	struct table *table;
	struct column columns[COLUMN_COUNT];
};

struct request_rows *request_rows_open(struct output *output,
				       const struct request_rows_options *options)
{
	struct request_rows *rows = calloc(1, sizeof(*rows));

	if (!rows)
		return NULL;
	memcpy(rows->columns, all_columns, sizeof(all_columns));
	if (!options->with_file)
		rows->columns[FILE_PATH].heading = NULL;
	if (options->unfinished_only) {
		for (int column = QUEUE; column <= TOTAL; column++)
			rows->columns[column].heading = NULL;
		rows->columns[STAGE].heading = "STAGE";
		rows->columns[AGE].heading = "AGE";
	}
	rows->table = table_open(output, &(struct table_options){ options->format, "requests",
								  rows->columns, COLUMN_COUNT });
	if (!rows->table) {
		free(rows);
		return NULL;
	}
	return rows;
}

/* As blkparse spells them, with the flags that the request was submitted with. */
static void spell_flags(char *text, const struct request *request)
{
	static const char letters[OP_COUNT] = { 'R', 'W', 'D', 'N', 'N' };

	if (request->categories & CATEGORY_FLUSH)
		*text++ = 'F';
	*text++ = letters[request->op];
	if (request->categories & CATEGORY_FUA)
		*text++ = 'F';
	if (request->categories & CATEGORY_AHEAD)
		*text++ = 'A';
	if (request->categories & CATEGORY_SYNC)
		*text++ = 'S';
	if (request->categories & CATEGORY_META)
		*text++ = 'M';
	*text = '\0';
}

int request_rows_add(struct request_rows *rows, const struct request *request, const char *file)
{
	const struct process *process = request->process;
	bool completed = request->outcome == OUTCOME_COMPLETED;
	char flags[8];
	const union cell cells[COLUMN_COUNT] = {
		[ID].integer = request->id,
		[ENDED].integer = request->ended_ns,
		[PROCESS].text = process->name[0] ? process->name : NULL,
		[PID].integer = process->index ? (int64_t)process->pid : -1,
		[DEVICE].text = request->device->label,
		[DEVICE_NAME].text = device_title(request->device),
		[OP].text = op_names[request->op],
		[FLAGS].text = flags,
		[SECTOR].integer = request->sector,
		[SECTORS].integer = request->sectors,
		[BYTES].integer = (int64_t)request->sectors * SECTOR_BYTES,
		[QUEUED].integer = request->queued_ns,
		[QUEUE].integer = request->queue_ns,
		[SERVICE].integer = request->service_ns,
		[FLUSH].integer = request->flush_ns,
		[TOTAL].integer = request->total_ns,
		[BIOS].integer = request->bios,
		[REQUEUES].integer = request->requeues,
		[ERROR].integer = abs(request->error),
		[ERROR_NAME].text = request->error ? strerrorname_np(abs(request->error)) : NULL,
		[STATE].text = outcome_names[request->outcome],
		[STAGE].text = completed ? NULL : stage_names[request->stage],
		[AGE].integer =
			completed ? TIME_ABSENT : request->ended_ns - request->first_event_ns,
		[UPPER_ID].integer =
			request->origin.upper_id ? (int64_t)request->origin.upper_id : -1,
		[FILE_PATH].text = file,
	};

	spell_flags(flags, request);
	return table_row(rows->table, cells);
}

int request_rows_finish(struct request_rows *rows, const struct warnings *warnings)
{
	return table_finish(rows->table, warnings);
}

void request_rows_free(struct request_rows *rows)
{
	if (rows)
		table_free(rows->table);
	free(rows);
}
