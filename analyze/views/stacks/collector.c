/* Adds up submissions and waits by party and stack. */
#include <stdlib.h>

#include "analyze/party.h"
#include "analyze/views/stacks/stacks.h"
#include "analyze/views/waits/waits.h"

#define MAX_REPORTED_STACKS 2000

const char *const stack_subject_names[] = { "requests", "waits", NULL };

struct stack_total {
	const struct party *party;
	const struct call_stack *stack; /* may be NULL */
	const char *reason;             /* NULL for submissions */
	uint64_t count;
	double bytes;
	int64_t total_ns;
	size_t order;
};

struct stacks {
	const struct trace_info *info;
	struct parties parties;
	struct map totals[STACKS_OF_WAITS + 1];
	bool is_sampled;
};

static void *create(const struct trace_info *info)
{
	struct stacks *stacks = calloc(1, sizeof(*stacks));

	if (stacks)
		stacks->info = info;
	return stacks;
}

/* A stack can have two reasons, since only the events around it show that io.max was the cause. */
static struct stack_total *find_total(struct stacks *stacks, enum stack_subject subject,
				      const struct process *process, const struct call_stack *stack,
				      enum wait_reason reason)
{
	const struct party *party = party_of(&stacks->parties, process);
	struct map *totals = &stacks->totals[subject];
	struct stack_total *total;

	if (!party)
		return NULL;
	total = map_get_or_add(totals,
			       (uint64_t)party->index << 40 |
				       (uint64_t)(stack ? stack->index + 1 : 0) << 8 | reason,
			       sizeof(*total));
	if (total && !total->party)
		*total = (struct stack_total){ party, stack, reason_names[reason],
					       .order = totals->count };
	return total;
}

static int add_submission(struct stacks *stacks, const struct submission *submission,
			  int64_t time_ns)
{
	const struct filter *filter = &stacks->info->filter;
	struct stack_total *total;

	if (origin_is_counted_above(filter, &submission->origin) ||
	    !filter_selects_time(filter, time_ns) ||
	    !filter_selects_io(filter, submission->device, &submission->origin, submission->process,
			       submission->op))
		return 0;
	total = find_total(stacks, STACKS_OF_REQUESTS, submission->process, submission->stack,
			   REASON_COUNT);
	if (!total)
		return -ENOMEM;
	stacks->is_sampled |= submission->weight > 1;
	total->count += submission->weight;
	total->bytes += (double)submission->weight * submission->sectors * SECTOR_BYTES;
	return 0;
}

static int add_wait(struct stacks *stacks, const struct wait *wait)
{
	struct stack_total *total;

	if (!filter_selects_wait(&stacks->info->filter, wait))
		return 0;
	total = find_total(stacks, STACKS_OF_WAITS, wait->process, wait->stack, wait->reason);
	if (!total)
		return -ENOMEM;
	total->count++;
	total->total_ns += MIN(wait->duration_ns, INT64_MAX - total->total_ns);
	return 0;
}

static int consume(void *arg, const struct batch *batch)
{
	struct stacks *stacks = arg;
	const struct trace_totals *totals = stacks->info->totals;
	int result = 0;

	for (size_t i = 0;
	     (totals->has_waits || totals->has_call_stacks) && !result && i < batch->count; i++) {
		const struct record *record = &batch->records[i];

		if (record->kind == RECORD_SUBMISSION)
			result = add_submission(stacks, record->submission, record->time_ns);
		else if (record->kind == RECORD_WAIT_ENDED)
			result = add_wait(stacks, record->wait);
	}
	return result;
}

static double weight_of(const struct stack_total *total)
{
	return total->reason ? (double)total->total_ns : (double)total->count;
}

static int heaviest_first(const void *first, const void *second)
{
	const struct stack_total *one = first, *other = second;

	return COMPARE(weight_of(other), weight_of(one)) ?: COMPARE(one->order, other->order);
}

static json_t *describe_total(const struct stack_total *total, double whole)
{
	const struct call_stack *stack = total->stack;
	const struct tree_member members[] = {
		{ "title", json_string(party_title(total->party).text) },
		{ "process", json_string(total->party->name) },
		{ "cgroup", name_json(total->party->cgroup) },
		{ "origin", name_json(stack ? origin_names[stack->origin] : NULL) },
		{ "reason", name_json(total->reason) },
		{ "function", name_json(stack ? stack->function : NULL) },
		{ "count", count_json(total->count) },
		{ "bytes", total->reason ? json_null() : count_json(MIN(total->bytes, 9e18)) },
		{ "total_ns", total->reason ? measure_json(total->total_ns) : json_null() },
		{ "share", ratio_json(weight_of(total), whole) },
	};
	json_t *row = tree_object_of(members), *frames = json_array();

	for (size_t i = 0; stack && i < stack->depth; i++)
		tree_append(&frames, json_string(stack->frames[i]));
	tree_add(&row, "stack", frames);
	return row;
}

static json_t *describe_rows(const struct map *totals, size_t max_rows)
{
	struct stack_total *sorted = calloc(totals->count + 1, sizeof(*sorted));
	json_t *rows = sorted ? json_array() : NULL;
	size_t count = 0;
	double whole = 0;

	for (size_t i = 0; rows && i < totals->capacity; i++) {
		if (!totals->slots[i].value)
			continue;
		sorted[count] = *(const struct stack_total *)totals->slots[i].value;
		whole += weight_of(&sorted[count++]);
	}
	if (count)
		qsort(sorted, count, sizeof(*sorted), heaviest_first);
	for (size_t i = 0; i < MIN(count, max_rows); i++)
		tree_append(&rows, describe_total(&sorted[i], whole));
	free(sorted);
	return rows;
}

json_t *stacks_describe(const void *state, enum stack_subject subject)
{
	const struct stacks *stacks = state;

	return json_pack("{si so ss sb so so}", "schema", 1, "name",
			 typed_json(stacks->info->names[0]), "of", stack_subject_names[subject],
			 "is_estimate", subject == STACKS_OF_REQUESTS && stacks->is_sampled,
			 "stacks", describe_rows(&stacks->totals[subject], SIZE_MAX), "warnings",
			 warnings_json(stacks->info->warnings));
}

static int describe(const void *state, struct report_document *document)
{
	const struct stacks *stacks = state;
	const struct trace_totals *totals = stacks->info->totals;
	const bool has[] = { totals->has_call_stacks, totals->has_waits };
	json_t *object = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(has); i++)
		tree_add(&object, stack_subject_names[i],
			 has[i] ? describe_rows(&stacks->totals[i], MAX_REPORTED_STACKS)
				: json_null());
	return tree_put(document->root, "stacks", object);
}

static void stacks_free(void *arg)
{
	struct stacks *stacks = arg;

	for (size_t i = 0; i < ARRAY_SIZE(stacks->totals); i++)
		map_free(&stacks->totals[i], free);
	parties_free(&stacks->parties);
	free(stacks);
}

const struct section stacks_section = {
	.create = create,
	.ops = { .records = RECORD_BIT(SUBMISSION) | RECORD_BIT(WAIT_ENDED), .consume = consume },
	.describe = describe,
	.free = stacks_free,
	.for_charts_only = true,
};
