/* Adds up where each party's blocked time went. */
#include <stdlib.h>

#include "analyze/views/waits/internal.h"

struct party_total {
	const struct party *party;
	bool is_kernel;
	int64_t total_ns;
	struct reason_total {
		uint64_t count, slowest_id;
		int64_t total_ns, max_ns;
	} reasons[REASON_COUNT];
};

/* clang-format off */
const struct column total_columns[TOTAL_COLUMN_COUNT] = {
	{ "title", "WHO", TYPE_TEXT, 30, "The party, as people read it" },
	{ "process", NULL, TYPE_TEXT, 0, "The program's name" },
	{ "cgroup", NULL, TYPE_TEXT, 0, "Its cgroup; null if unknown" },
	{ "command", NULL, TYPE_TEXT, 0, "Its role; null if it has none" },
	{ "reason", "REASON", TYPE_TEXT, 11, "What it waited for" },
	{ "count", "WAITS", TYPE_COUNT, 9, "How often" },
	{ "total_ns", "BLOCKED", TYPE_DURATION, 8, "The sum over its threads" },
	{ "share", "SHARE", TYPE_SHARE, 6, "Of all its blocked time" },
	{ "max_ns", "LONGEST", TYPE_DURATION, 8, "The longest wait" },
	{ "slowest_id", "ITS ID", TYPE_INTEGER, 8, "That wait's ID" },
};
/* clang-format on */

static int64_t add_capped(int64_t sum, int64_t more)
{
	return sum + MIN(more, INT64_MAX - sum);
}

int wait_totals_add(struct wait_totals *totals, const struct party *party, const struct wait *wait)
{
	struct party_total *total =
		index_array_get(&totals->by_party, party->index, sizeof(*total));
	struct reason_total *reason;

	if (!total)
		return -ENOMEM;
	totals->party_limit = MAX(totals->party_limit, (size_t)party->index + 1);
	total->party = party;
	total->is_kernel = wait->process->is_kernel;
	total->total_ns = add_capped(total->total_ns, wait->duration_ns);
	reason = &total->reasons[wait->reason];
	reason->total_ns = add_capped(reason->total_ns, wait->duration_ns);
	if (!reason->count++ || wait->duration_ns > reason->max_ns) {
		reason->max_ns = wait->duration_ns;
		reason->slowest_id = wait->id;
	}
	return 0;
}

struct row {
	const struct party_total *party;
	enum wait_reason reason;
};

static int by_importance(const void *first, const void *second)
{
	const struct row *one = first, *other = second;

	return COMPARE(one->party->is_kernel, other->party->is_kernel)
		       ?: COMPARE(other->party->total_ns, one->party->total_ns)
		       ?: COMPARE(one->party->party->index, other->party->party->index)
		       ?: COMPARE(other->party->reasons[other->reason].total_ns,
				  one->party->reasons[one->reason].total_ns)
		       ?: COMPARE(one->reason, other->reason);
}

static json_t *describe_row(const struct row *row)
{
	const struct party *party = row->party->party;
	const struct reason_total *total = &row->party->reasons[row->reason];
	const struct tree_member members[] = {
		{ "title", json_string(party_title(party).text) },
		{ "process", json_string(party->name) },
		{ "cgroup", name_json(party->cgroup) },
		{ "command", name_json(party->command) },
		{ "is_kernel", json_boolean(row->party->is_kernel) },
		{ "reason", json_string(reason_names[row->reason]) },
		{ "count", count_json(total->count) },
		{ "total_ns", measure_json(total->total_ns) },
		{ "share", ratio_json(total->total_ns, row->party->total_ns) },
		{ "max_ns", measure_json(total->max_ns) },
		{ "slowest_id", count_json(total->slowest_id) },
	};

	return tree_object_of(members);
}

json_t *wait_totals_describe(const struct wait_totals *totals)
{
	struct row *rows = calloc(totals->party_limit * REASON_COUNT + 1, sizeof(*rows));
	json_t *array = rows ? json_array() : NULL;
	size_t count = 0;

	for (size_t i = 0; array && i < totals->party_limit; i++) {
		const struct party_total *party = index_array_find(&totals->by_party, i);

		for (int reason = 0; party && reason < REASON_COUNT; reason++)
			if (party->reasons[reason].count)
				rows[count++] = (struct row){ party, reason };
	}
	if (count)
		qsort(rows, count, sizeof(*rows), by_importance);
	for (size_t i = 0; i < count; i++)
		tree_append(&array, describe_row(&rows[i]));
	free(rows);
	return array;
}

void wait_totals_free(struct wait_totals *totals)
{
	index_array_free(&totals->by_party, NULL);
}
