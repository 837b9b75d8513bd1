#include "analyze/views/requests/requests.h"

#include <stdlib.h>

#include "analyze/views/files/files.h"
#include "analyze/views/requests/seeks.h"
#include "base/ranking.h"

/* A table of unfinished requests shows stage and age in place of the times that they lack. */
/* clang-format off */
#define COLUMNS(X) \
	X(value_measure(request->id), "id", "ID", TYPE_INTEGER, 7, \
	  "The ID that `ioparse explain` takes") \
	X(value_measure(request->ended_ns), "ended_ns", "TIME(s)", TYPE_TIME, 11, \
	  "When it ended") \
	X(value_text(process->name[0] ? process->name : NULL), "process", "COMM", TYPE_TEXT, 15, \
	  "The name of the thread that submitted it; null if unknown") \
	X(process->index ? value_integer(process->pid) : VALUE_NULL, "pid", "PID", TYPE_INTEGER, \
	  7, \
	  "That thread's ID; null without a Q event") \
	X(value_text(request->device->label), "device", NULL, TYPE_TEXT, 0, \
	  "The device's major and minor number") \
	X(value_text(device_title(request->device)), "device_name", "DISK", TYPE_TEXT, 7, \
	  "The device's name, or else its number") \
	X(value_text(op_names[request->op]), "op", NULL, TYPE_TEXT, 0, \
	  "The operation") \
	X(value_text(spell_flags(flags, request)), "rwbs", "T", TYPE_TEXT, 5, \
	  "The operation and flags, as blkparse spells them") \
	X(value_measure(request->sector), "sector", "SECTOR", TYPE_INTEGER, 10, \
	  "Its first sector") \
	X(value_integer(request->sectors), "sectors", NULL, TYPE_INTEGER, 0, \
	  "Its size in sectors") \
	X(value_integer((int64_t)request->sectors * SECTOR_BYTES), "bytes", "BYTES", TYPE_INTEGER, \
	  7, \
	  "Its size in bytes") \
	X(value_measure(request->queued_ns), "queued_ns", NULL, TYPE_TIME, 0, \
	  "When its first bio was submitted; null without a Q event") \
	X(value_measure(request->queue_ns), "queue_ns", HEADING_IF(!unfinished, "QUEUE"), \
	  TYPE_DURATION, 7, \
	  "Time in the queue; null if unknown") \
	X(value_measure(request->service_ns), "service_ns", HEADING_IF(!unfinished, "SERVICE"), \
	  TYPE_DURATION, 7, \
	  "Time in the device; null if unknown") \
	X(value_measure(request->flush_ns), "flush_ns", HEADING_IF(!unfinished, "FLUSH"), \
	  TYPE_DURATION, 7, \
	  "Time spent awaiting cache flushes; null if unknown or none was needed") \
	X(value_measure(request->total_ns), "total_ns", HEADING_IF(!unfinished, "TOTAL"), \
	  TYPE_DURATION, 7, \
	  "Time from submission to completion; null if unknown") \
	X(value_integer(request->bios), "bios", "BIOS", TYPE_INTEGER, 4, \
	  "How many bios it holds") \
	X(value_integer(request->requeues), "requeues", NULL, TYPE_INTEGER, 0, \
	  "How often it was requeued") \
	X(value_integer(abs(request->error)), "error", NULL, TYPE_INTEGER, 0, \
	  "Its errno, a passthrough's device status, or 0") \
	X(value_text(request_error_name(request)), "error_name", \
	  "ERROR", TYPE_TEXT, 5, \
	  "The name of that error; null if there is none") \
	X(value_text(outcome_names[request->outcome]), "state", "STATE", TYPE_TEXT, 10, \
	  "completed, unfinished or lost") \
	X(completed ? VALUE_NULL : value_text(stage_names[request->stage]), "stage", \
	  HEADING_IF(unfinished, "STAGE"), TYPE_TEXT, 9, \
	  "The last stage that it reached; null if it completed") \
	X(completed ? VALUE_NULL : value_measure(request->ended_ns - request->first_event_ns), \
	  "age_ns", HEADING_IF(unfinished, "AGE"), TYPE_DURATION, 7, \
	  "How long it had been in flight; null if it completed") \
	X(request->origin.upper_id ? value_measure(request->origin.upper_id) : VALUE_NULL, \
	  "upper_id", NULL, TYPE_INTEGER, 0, \
	  "The request on the device above; null unless that is traced") \
	X(value_text(file), "file", HEADING_IF(with_file, "FILE"), TYPE_TEXT, 0, \
	  "The file that holds most of its sectors; null if unknown") \
	X(time_of_day(requests, request->ended_ns), "time_of_day", NULL, TYPE_TIMESTAMP, 0, \
	  "The date and time at which it ended; null if the trace has no wall clock") \
	X(value_text(partition ? device_title(partition) : NULL), "partition", NULL, TYPE_TEXT, 0, \
	  "The partition that it came through; null if there is none") \
	X(value_text(process->cgroup), "cgroup", NULL, TYPE_TEXT, 0, \
	  "The cgroup of the thread that submitted it; null if unknown") \
	X(seek->is_known ? value_integer(seek->sectors) : VALUE_NULL, "seek_sectors", NULL, \
	  TYPE_INTEGER, 0, \
	  "Its distance from the end of the previous read or write; null for the first") \
	X(seek->is_known ? value_integer(seek->is_sequential) : VALUE_NULL, "sequential", NULL, \
	  TYPE_BOOLEAN, 0, \
	  "Whether it continued a run; null where seek_sectors is") \
	X(was_issued && request->queued_ns != TIME_ABSENT ? \
		  value_integer(request->queued_on_arrival) : VALUE_NULL, \
	  "queued_on_arrival", NULL, TYPE_INTEGER, 0, \
	  "Requests in the queue when it arrived; null without Q and D events") \
	X(was_issued ? value_integer(request->in_device_on_arrival) : VALUE_NULL, \
	  "in_device_on_arrival", NULL, TYPE_INTEGER, 0, \
	  "Requests in the device when it arrived; null without a D event") \
	X(value_measure(request->issued_ns), "issued_ns", NULL, TYPE_TIME, 0, \
	  "When it was first issued; null without a D event") \
	X(was_issued ? value_integer(request->in_device_on_issue) : VALUE_NULL, \
	  "in_device_on_issue", NULL, TYPE_INTEGER, 0, \
	  "Requests in the device once it was issued, itself included; null without a D event") \
	X(value_text(origin_names[request->stack_origin]), "origin", NULL, TYPE_TEXT, 0, \
	  "What its kernel stack was doing; null without iocap --call-stacks")
/* clang-format on */

struct requests {
	const struct trace_info *info;
	struct requests_options options;
	bool with_file;
	struct ranking slowest; /* of struct slow_request */
	struct seek_log seeks;
	bool knows_utc_offset;
	int32_t utc_offset_s;
	struct table *table;
	struct column columns[];
};

struct slow_request {
	struct request request; /* its parts must not be followed */
	const char *file;
	struct request_seek seek;
};

/* Spells the flags that the request was submitted with. Returns `text`. */
static const char *spell_flags(char *text, const struct request *request)
{
	static const char letters[OP_COUNT] = { 'R', 'W', 'D', 'N', 'N' };
	char *at = text;

	if (request->categories & CATEGORY_FLUSH)
		*at++ = 'F';
	*at++ = letters[request->op];
	if (request->categories & CATEGORY_FUA)
		*at++ = 'F';
	if (request->categories & CATEGORY_AHEAD)
		*at++ = 'A';
	if (request->categories & CATEGORY_SYNC)
		*at++ = 'S';
	if (request->categories & CATEGORY_META)
		*at++ = 'M';
	*at = '\0';
	return text;
}

/* The offset depends on the trace's date, which is known only once it has begun. */
static struct value time_of_day(struct requests *requests, int64_t time_ns)
{
	if (!requests->knows_utc_offset)
		requests->utc_offset_s = info_utc_offset(requests->info);
	requests->knows_utc_offset = true;
	return value_timestamp(requests->info->totals->wall_zero_ns, time_ns,
			       requests->utc_offset_s);
}

static int add_row(struct requests *requests, const struct request *request, const char *file,
		   const struct request_seek *seek)
{
	const struct device *partition = request->origin.partition;
	bool was_issued = request->issued_ns != TIME_ABSENT;
	const struct process *process = request->process;
	bool completed = request->outcome == OUTCOME_COMPLETED;
	char flags[8];

	return table_add(requests->table, (const struct value[]){ COLUMNS(VALUE_OF) });
}

static int request_issued(void *view, const struct request *request)
{
	return seek_log_add_issued(&((struct requests *)view)->seeks, request);
}

static int request_ended(void *view, const struct request *request)
{
	struct requests *requests = view;
	const struct requests_options *options = &requests->options;
	int64_t waited_ns = request_waited(request);
	struct slow_request *slow;
	struct request_seek seek;
	const char *file;

	if (seek_log_take(&requests->seeks, request, &seek))
		return -ENOMEM;
	if (waited_ns < options->min_latency_ns ||
	    (options->unfinished_only && request->outcome != OUTCOME_UNFINISHED) ||
	    !filter_selects_request(&requests->info->filter, request))
		return 0;
	if (options->slowest &&
	    (waited_ns == TIME_ABSENT || !ranking_admits(&requests->slowest, waited_ns)))
		return 0;
	file = requests->with_file ? request_file_path(requests->info, request) : NULL;
	if (!options->slowest)
		return add_row(requests, request, file, &seek);
	slow = ranking_add(&requests->slowest, waited_ns);
	if (!slow)
		return -ENOMEM;
	*slow = (struct slow_request){ *request, file, seek };
	return 0;
}

static int consume(void *view, const struct batch *batch)
{
	return batch_visit(batch, view,
			   (struct record_handlers){ .request_issued = request_issued,
						     .request_ended = request_ended });
}

static int finish(void *view)
{
	struct requests *requests = view;
	int result = 0;

	ranking_sort(&requests->slowest);
	for (size_t i = 0; !result && i < requests->slowest.count; i++) {
		const struct slow_request *slow = requests->slowest.places[i].item;

		result = add_row(requests, &slow->request, slow->file, &slow->seek);
	}
	return result ?: table_finish(requests->table, requests->info->warnings);
}

static void requests_free(void *view)
{
	struct requests *requests = view;

	table_free(requests->table);
	ranking_free(&requests->slowest);
	seek_log_free(&requests->seeks);
	free(requests);
}

void *requests_create(const struct trace_info *info, struct output *output,
		      const struct requests_options *options)
{
	bool with_file = meta_has_files(info->meta), unfinished = options->unfinished_only;
	const struct column columns[] = { COLUMNS(COLUMN_OF) };
	struct requests *requests = malloc(sizeof(*requests) + sizeof(columns));

	if (!requests)
		return NULL;
	*requests = (struct requests){
		info, *options, with_file, { options->slowest, sizeof(struct slow_request) }
	};
	memcpy(requests->columns, columns, sizeof(columns));
	requests->table = table_open(
		output, &(struct table_options){ options->format, "requests", requests->columns,
						 ARRAY_SIZE(columns),
						 .zero_of_day_ns = info_zero_of_day(info),
						 .constants = options->constants });
	if (requests->table)
		return requests;
	requests_free(requests);
	return NULL;
}

const struct view_type requests_view = {
	{ RECORD_BIT(REQUEST_ISSUED) | RECORD_BIT(REQUEST_ENDED), consume }, finish, requests_free
};
