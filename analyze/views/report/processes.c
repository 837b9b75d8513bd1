/* Ranks the processes that used a device most. It lists them by name, and again by party. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/party.h"
#include "analyze/views/report/sections.h"
#include "base/map.h"
#include "base/util.h"
#include "render/tree.h"

#define MAX_PROCESSES 10

struct usage {
	const struct process *process; /* In a group, this is the busiest thread. */
	uint64_t group;                /* Threads with the same value are listed as one. */
	uint64_t threads;
	uint64_t requests;
	uint64_t sectors[OP_DISCARD + 1];
	uint64_t timed;
	double latency_ns;
	int64_t max_ns;
};

struct processes {
	struct map threads; /* The key is the index of the process. */
	struct usage *latest;
};

static struct usage *usage_of(struct processes *processes, const struct process *process)
{
	struct usage *usage = map_get(&processes->threads, process->index);

	if (usage)
		return usage;
	usage = malloc(sizeof(*usage));
	if (!usage || map_put(&processes->threads, process->index, usage)) {
		free(usage);
		return NULL;
	}
	*usage = (struct usage){ .process = process, .threads = 1, .max_ns = TIME_ABSENT };
	return usage;
}

static int add_request(void *state, const struct request *request)
{
	struct processes *processes = state;
	struct usage *usage = processes->latest;
	int64_t latency_ns = request_latency(request);

	if (request->outcome != OUTCOME_COMPLETED || !op_has_bios(request->op))
		return 0;
	if (!usage || usage->process != request->process) {
		usage = processes->latest = usage_of(processes, request->process);
		if (!usage)
			return -ENOMEM;
	}
	usage->requests++;
	usage->sectors[request->op] += request->sectors_done;
	if (latency_ns != TIME_ABSENT) {
		usage->timed++;
		usage->latency_ns += latency_ns;
		usage->max_ns = MAX(usage->max_ns, latency_ns);
	}
	return 0;
}

static int compare_requests(const void *left, const void *right)
{
	const struct usage *a = left, *b = right;

	return a->requests != b->requests ? COMPARE(b->requests, a->requests)
					  : COMPARE(a->process->index, b->process->index);
}

static int compare_groups(const void *left, const void *right)
{
	const struct usage *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: compare_requests(a, b);
}

static int compare_names(const void *left, const void *right)
{
	const struct usage *a = left, *b = right;

	return strcmp(a->process->name, b->process->name) ?: compare_requests(a, b);
}

static void usage_merge(struct usage *group, const struct usage *thread)
{
	group->threads++;
	group->requests += thread->requests;
	for (size_t op = 0; op < ARRAY_SIZE(group->sectors); op++)
		group->sectors[op] += thread->sectors[op];
	group->timed += thread->timed;
	group->latency_ns += thread->latency_ns;
	group->max_ns = MAX(group->max_ns, thread->max_ns);
}

/* Threads with no name stay apart. */
static uint64_t group_by_name(const struct process *process)
{
	return process->name[0] ? hash_string(process->name) : process->index;
}

static uint64_t group_by_party(const struct process *process)
{
	struct party party = party_from_process(process);

	return party_key(&party);
}

/* Returns how many groups there are, and leaves them in the order of their names. */
static size_t merge_groups(struct usage *usages, size_t count)
{
	size_t groups = 0;

	qsort(usages, count, sizeof(*usages), compare_groups);
	for (size_t i = 0; i < count; i++) {
		if (groups && usages[i].group == usages[groups - 1].group)
			usage_merge(&usages[groups - 1], &usages[i]);
		else
			usages[groups++] = usages[i];
	}
	qsort(usages, groups, sizeof(*usages), compare_names);
	return groups;
}

static uint64_t moved_sectors(const struct usage *usage)
{
	return usage->sectors[OP_READ] + usage->sectors[OP_WRITE];
}

/* Ranks by the larger share, of requests or of sectors, so that huge requests count. */
static void rank(struct usage *usages, size_t count, const struct usage *all)
{
	for (size_t first = 0; first < MIN(count, MAX_PROCESSES); first++) {
		struct usage heaviest;
		double max_weight = -1;
		size_t at = first;

		for (size_t i = first; i < count; i++) {
			double weight =
				MAX((double)usages[i].requests / all->requests,
				    (double)moved_sectors(&usages[i]) / MAX(moved_sectors(all), 1));

			if (weight > max_weight) {
				max_weight = weight;
				at = i;
			}
		}
		heaviest = usages[at];
		usages[at] = usages[first];
		usages[first] = heaviest;
	}
}

static json_t *describe_usage(const struct usage *usage, const struct usage *all)
{
	const struct tree_member members[] = {
		{ "process", name_json(usage->process->name) },
		{ "pid", count_json(usage->process->pid) },
		{ "threads", count_json(usage->threads) },
		{ "requests", count_json(usage->requests) },
		{ "share", ratio_json(usage->requests, all->requests) },
		{ "sectors_read", count_json(usage->sectors[OP_READ]) },
		{ "sectors_written", count_json(usage->sectors[OP_WRITE]) },
		{ "sectors_discarded", count_json(usage->sectors[OP_DISCARD]) },
		{ "mean_ns", usage->timed ? count_json(round(usage->latency_ns / usage->timed))
					  : json_null() },
		{ "max_ns", measure_json(usage->max_ns) },
	};

	return tree_object_of(members);
}

static json_t *describe_party(const struct usage *usage, const struct usage *all)
{
	struct party party = party_from_process(usage->process);
	json_t *row = describe_usage(usage, all);

	tree_add(&row, "party", json_string(party_title(&party).text));
	return row;
}

static const struct grouping {
	const char *count_key, *key;
	uint64_t (*group_of)(const struct process *process);
	json_t *(*describe)(const struct usage *usage, const struct usage *all);
} groupings[] = {
	{ "process_count", "processes", group_by_name, describe_usage },
	{ "party_count", "parties", group_by_party, describe_party },
};

static int describe_groups(const struct map *threads, const struct grouping *grouping,
			   json_t *object)
{
	struct usage *usages = calloc(threads->count + 1, sizeof(*usages)), all = { 0 };
	size_t count = 0;
	json_t *rows;

	if (!usages)
		return -ENOMEM;
	for (size_t i = 0; i < threads->capacity; i++) {
		const struct usage *thread = threads->slots[i].value;

		if (thread) {
			usages[count] = *thread;
			usages[count++].group = grouping->group_of(thread->process);
			usage_merge(&all, thread);
		}
	}
	count = merge_groups(usages, count);
	rank(usages, count, &all);
	rows = json_array();
	for (size_t i = 0; i < MIN(count, MAX_PROCESSES); i++)
		tree_append(&rows, grouping->describe(&usages[i], &all));
	free(usages);
	return tree_put_all(object, json_pack("{so so}", grouping->count_key, count_json(count),
					      grouping->key, rows));
}

static int describe_processes(const void *state, const struct device_report *report)
{
	const struct map *threads = &((const struct processes *)state)->threads;
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(groupings); i++)
		result |= describe_groups(threads, &groupings[i], report->object);
	return result;
}

static void processes_free(void *state)
{
	struct processes *processes = state;

	map_free(&processes->threads, free);
}

static int consume(void *state, const struct device_batch *batch)
{
	return device_batch_each(batch, RECORD_REQUEST_ENDED, add_request, state);
}

const struct device_statistic processes_statistic = {
	.state_bytes = sizeof(struct processes),
	.consume = consume,
	.describe = describe_processes,
	.free = processes_free,
};
