/* The flags that choose which I/O a command is about. */
#include <stdlib.h>

#include "base/units.h"
#include "parse/command.h"

enum {
	DEVICE = OPTION_LONG_ONLY,
	PID,
	PROCESS,
	CGROUP,
	OP,
	START,
	END
};

static const struct option_spec specs[] = {
	{ DEVICE, "device", "DEVICE", "only this device or partition: sda or 8,0 (repeatable)" },
	{ PID, "pid", "PID,...", "only these threads or processes" },
	{ PROCESS, "process", "NAME", "only processes of this name or shell pattern (repeatable)" },
	{ CGROUP, "cgroup", "PATTERN", "only processes in this cgroup or beneath it (repeatable)" },
	{ OP, "op", "OP,...", "only read, write, discard, flush or passthrough" },
	{ START, "start", "TIME", "only what ended from then on: 2.5s or 03:00:15" },
	{ END, "end", "TIME", "only what ended by then" },
	{ 0 },
};

static int too_many(struct error *error)
{
	return error_set(error, E2BIG, "at most %d values can be given", FILTER_MAX_VALUES);
}

static int add_value(struct filter_list *list, const char *value, struct error *error)
{
	if (list->count == FILTER_MAX_VALUES)
		return too_many(error);
	list->values[list->count++] = value;
	return 0;
}

static int add_pid(struct filter *filter, const char *word, struct error *error)
{
	uint64_t pid;

	if (parse_count(word, UINT32_MAX, &pid))
		return error_set(error, EINVAL,
				 "'%s' is not a process id; for a name use --process", word);
	if (filter->pid_count == FILTER_MAX_VALUES)
		return too_many(error);
	filter->pids[filter->pid_count++] = pid;
	return 0;
}

static int add_op(struct filter *filter, const char *word, struct error *error)
{
	int op = option_choice(word, op_names, error);

	if (op < 0)
		return op;
	filter->ops |= 1u << op;
	return 0;
}

static int add_each(struct filter *filter, const char *list,
		    int (*add)(struct filter *, const char *, struct error *), struct error *error)
{
	char *copy = strdup(list), *rest = copy;
	int result = copy ? 0 : -ENOMEM;

	while (!result && rest)
		result = add(filter, strsep(&rest, ","), error);
	free(copy);
	return result;
}

/* Reads HH:MM, HH:MM:SS or HH:MM:SS.fraction. */
static int parse_time_of_day(const char *text, int64_t *ns)
{
	unsigned hours, minutes;
	int64_t seconds_ns = 0;
	int length = 0;

	if (text[strspn(text, "0123456789:.")] ||
	    sscanf(text, "%2u:%2u%n", &hours, &minutes, &length) != 2)
		return -EINVAL;
	if (text[length] && (text[length] != ':' || parse_duration(text + length + 1, &seconds_ns)))
		return -EINVAL;
	if (hours > 23 || minutes > 59 || seconds_ns >= 60 * NS_PER_S)
		return -EINVAL;
	*ns = (int64_t)(hours * 60 + minutes) * 60 * NS_PER_S + seconds_ns;
	return 0;
}

static int set_bound(struct analysis_options *options, struct time_bound *bound, const char *text,
		     struct error *error)
{
	bound->kind = strchr(text, ':') ? BOUND_TIME_OF_DAY : BOUND_ELAPSED;
	if ((bound->kind == BOUND_ELAPSED ? parse_duration : parse_time_of_day)(text, &bound->ns))
		return error_set(
			error, EINVAL,
			"'%s' is neither a duration (250ms, 2.5s) nor a time of day (03:00:15)",
			text);
	if (options->start.kind == BOUND_ELAPSED && options->end.kind == BOUND_ELAPSED &&
	    options->start.ns > options->end.ns)
		return error_set(error, EINVAL, "--start is later than --end");
	return 0;
}

static int apply(void *settings, int key, const char *argument, struct error *error)
{
	struct analysis_options *options = settings;

	switch (key) {
	case DEVICE:
		return add_value(&options->filter.devices, argument, error);
	case PID:
		return add_each(&options->filter, argument, add_pid, error);
	case PROCESS:
		return add_value(&options->filter.names, argument, error);
	case CGROUP:
		return add_value(&options->filter.cgroups, argument, error);
	case OP:
		return add_each(&options->filter, argument, add_op, error);
	default:
		return set_bound(options, key == START ? &options->start : &options->end, argument,
				 error);
	}
}

struct option_group filter_options(struct analysis_options *options)
{
	return (struct option_group){ specs, apply, options };
}
