/* Declares a wait's columns, for tables and for JSON alike. */
#include "analyze/views/waits/internal.h"

#define NAME_OF(process) value_text((process) && (process)->name[0] ? (process)->name : NULL)
#define ID_OF(id) ((id) ? value_measure(id) : VALUE_NULL)

/* clang-format off */
#define COLUMNS(X) \
	X(value_measure(wait->id), "id", "ID", TYPE_INTEGER, 7, \
	  "The ID that `ioparse explain --wait` takes") \
	X(value_measure(wait->start_ns), "start_ns", "START(s)", TYPE_TIME, 11, \
	  "When it began; 0 if that was before the trace") \
	X(value_measure(wait->duration_ns), "duration_ns", "WAITED", TYPE_DURATION, 8, \
	  "How long it lasted, or has lasted so far") \
	X(NAME_OF(process), "process", "COMM", TYPE_TEXT, 15, "The thread's name; null if unknown") \
	X(value_integer(process->pid), "pid", "PID", TYPE_INTEGER, 7, "The thread's ID") \
	X(value_text(process->cgroup), "cgroup", NULL, TYPE_TEXT, 0, \
	  "The thread's cgroup; null if unknown") \
	X(value_text(reason_names[wait->reason]), "reason", "REASON", TYPE_TEXT, 11, \
	  "What it waited for") \
	X(value_text(limit_names[wait->limit]), "limit", NULL, TYPE_TEXT, 0, \
	  "The limit that made it wait, such as io.max; null if there is none") \
	X(value_text(stack ? stack->function : NULL), "function", "FUNCTION", TYPE_TEXT, 24, \
	  "The kernel function that slept; null without a stack") \
	X(NAME_OF(wait->waker), "waker", NULL, TYPE_TEXT, 0, \
	  "The thread that woke it; null for an interrupt, and if it is unfinished") \
	X(wait->waker ? value_integer(wait->waker->pid) : VALUE_NULL, "waker_pid", NULL, \
	  TYPE_INTEGER, 0, "That thread's ID") \
	X(value_text(say_ending(&ending, wait)), "ended_by", "ENDED BY", TYPE_TEXT, 15, \
	  "The waker, the request, \"interrupt\" or \"(unfinished)\"") \
	X(value_text(wait->file), "file", "FILE", TYPE_TEXT, 0, \
	  "The file that it waited for; null if unknown") \
	X(value_text(wait->device ? wait->device->label : NULL), "device", NULL, TYPE_TEXT, 0, \
	  "The device's major and minor number; null if unknown") \
	X(value_text(wait->device ? device_title(wait->device) : NULL), "device_name", NULL, \
	  TYPE_TEXT, 0, "The device's name, or else its number") \
	X(ID_OF(wait->request.id), "request_id", NULL, TYPE_INTEGER, 0, \
	  "The last request that it waited for; null if there is none") \
	X(ID_OF(wait->commit), "commit", NULL, TYPE_INTEGER, 0, \
	  "The commit that it waited for or was making; null if unknown") \
	X(value_measure(wait->fsync_start_ns), "fsync_start_ns", NULL, TYPE_TIME, 0, \
	  "When the fsync began that it is part of; null outside one") \
	X(value_measure(wait->certain_ns), "certain_ns", NULL, TYPE_DURATION, 0, \
	  "It lasted at least this long, which is less than duration_ns if events were lost") \
	X(value_integer(wait->finished), "finished", NULL, TYPE_BOOLEAN, 0, \
	  "Whether it ended before the trace did")
/* clang-format on */

const struct column wait_columns[] = { COLUMNS(COLUMN_OF) };
const size_t wait_column_count = ARRAY_SIZE(wait_columns);

bool filter_selects_wait(const struct filter *filter, const struct wait *wait)
{
	const struct device *upper = wait->request.id ? wait->request.upper : NULL;

	if (likely(!filter->narrows))
		return true;
	if (filter->ops && !(wait->request.id && filter->ops & 1u << wait->request.op))
		return false;
	if (filter->devices.count &&
	    !(wait->device && filter_selects_device(filter, wait->device)) &&
	    !(upper && filter_selects_device(filter, upper)))
		return false;
	return filter_selects_time(filter, wait->ended_ns) &&
	       filter_selects_process(filter, wait->process);
}

static const char *say_ending(struct label *label, const struct wait *wait)
{
	if (!wait->finished)
		return "(unfinished)";
	if (wait->waker)
		return wait->waker->name[0] ? wait->waker->name : NULL;
	if (!wait->woken_by_request)
		return wait->woken_by_interrupt ? "interrupt" : NULL;
	*label = format_label("request %llu", (unsigned long long)wait->request.id);
	return label->text;
}

int wait_add_row(struct table *table, const struct wait *wait)
{
	const struct process *process = wait->process;
	const struct call_stack *stack = wait->stack;
	struct label ending;
	const struct value values[] = { COLUMNS(VALUE_OF) };

	return table_add(table, values);
}

static json_t *value_json(enum value_type type, struct value value)
{
	if (!value.is_set)
		return json_null();
	if (type == TYPE_BOOLEAN)
		return json_boolean(value.integer);
	return type == TYPE_TEXT ? json_string(value.text) : json_integer(value.integer);
}

json_t *wait_json(const struct wait *wait)
{
	const struct process *process = wait->process;
	const struct call_stack *stack = wait->stack;
	struct label ending;
	const struct value values[] = { COLUMNS(VALUE_OF) };
	json_t *object = json_object(), *frames = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		tree_add(&object, wait_columns[i].key, value_json(wait_columns[i].type, values[i]));
	for (size_t i = 0; stack && i < stack->depth; i++)
		tree_append(&frames, json_string(stack->frames[i]));
	tree_add(&object, "stack", frames);
	return object;
}
