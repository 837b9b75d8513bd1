/* The rows of parties, files and waits, with the figures of `top`, `files` and `waits`. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyze/views/findings/wording.h"
#include "analyze/views/live/internal.h"

static struct value bytes_a_second(const struct period *period, double bytes)
{
	double rate = period_rate(period, bytes, NS_PER_S);

	return isfinite(rate) ? value_integer(whole(rate)) : VALUE_NULL;
}

/* A narrow screen leaves out the later columns. */
/* clang-format off */
#define RATE_COLUMNS(X, tally) \
	X(bytes_a_second(period, (double)(tally)->bytes[OP_READ]), NULL, "READ/s", TYPE_BYTES, 8) \
	X(bytes_a_second(period, (double)(tally)->bytes[OP_WRITE]), NULL, "WRITE/s", TYPE_BYTES, \
	  8) \
	X(value_real(period_rate(period, (double)io_tally_requests(tally), NS_PER_S)), NULL, \
	  "IOPS", TYPE_PER_SECOND, 7)

#define LATENCY_COLUMNS(X, tally) \
	X(value_measure(histogram_mean(&(tally)->latency)), NULL, "MEAN", TYPE_DURATION, 7) \
	X(value_measure(histogram_percentile(&(tally)->latency, 99)), NULL, "P99", TYPE_DURATION, \
	  7) \
	X(value_measure(histogram_percentile(&(tally)->latency, 100)), NULL, "MAX", TYPE_DURATION, \
	  7)

#define PARTY_COLUMNS(X) \
	X(value_text(title.text), NULL, "WHO", TYPE_TEXT, 0) \
	X(value_real(usage->wait_ns < 0 ? NAN : period_rate(period, (double)usage->wait_ns, 1)), \
	  NULL, "IO%", TYPE_SHARE, 6) \
	RATE_COLUMNS(X, &usage->tally) \
	X(value_real(usage->device_share), NULL, "DEV%", TYPE_SHARE, 6) \
	LATENCY_COLUMNS(X, &usage->tally) \
	X(usage->sampled ? bytes_a_second(period, usage->counters[IO_WRITE_BYTES]) : VALUE_NULL, \
	  NULL, "DIRTIED/s", TYPE_BYTES, 10) \
	X(value_real(usage->sequential_share), NULL, "SEQ%", TYPE_SHARE, 6) \
	X(value_integer(usage->threads), NULL, "THREADS", TYPE_COUNT, 8)

#define FILE_COLUMNS(X) \
	X(value_text(title), NULL, "FILE", TYPE_TEXT, 0) \
	X(bytes_a_second(period, io_tally_score(tally, ORDER_BYTES)), NULL, "TOTAL/s", TYPE_BYTES, \
	  8) \
	RATE_COLUMNS(X, tally) \
	LATENCY_COLUMNS(X, tally)
/* clang-format on */

static const struct column party_columns[] = { PARTY_COLUMNS(COLUMN_OF) };
static const struct column file_columns[] = { FILE_COLUMNS(COLUMN_OF) };
/* The keys are those of wait_totals_describe(). */
static const struct column waiter_columns[] = {
	{ "title", "WHO", TYPE_TEXT, 0 },           { "reason", "REASON", TYPE_TEXT, 11 },
	{ "total_ns", "WAITED", TYPE_DURATION, 8 }, { "count", "WAITS", TYPE_COUNT, 8 },
	{ "max_ns", "LONGEST", TYPE_DURATION, 8 },
};

const struct live_table empty_party_table = { party_columns, ARRAY_SIZE(party_columns), 1 };
const struct live_table empty_file_table = { file_columns, ARRAY_SIZE(file_columns), 1 };
const struct live_table empty_wait_table = { waiter_columns, ARRAY_SIZE(waiter_columns), 2 };

/* On a busy machine the side stream can begin many seconds after the block events. */
static bool awaits_side_stream(const struct live_panes *panes)
{
	const json_t *word;
	size_t i;

	if (!panes->options->is_pipe || panes->info->totals->has_waits)
		return false;
	json_array_foreach(tree_find(meta_document(panes->info->meta), "command_line"), i, word)
		if (!strcmp(json_string_value(word) ?: "", "--waits"))
			return true;
	return false;
}

/* Parties */

static struct phrase title_of(const struct process_group *group, enum grouping grouping)
{
	struct party party = { .cgroup = group->cgroup, .command = group->command };

	if (grouping == GROUP_BY_USER)
		return say("%s", group->user ?: "(unknown)");
	if (grouping == GROUP_BY_CGROUP)
		return say("%s", group->cgroup ? cgroup_title(group->cgroup).text : "(unknown)");
	snprintf(party.name, sizeof(party.name), "%s", group->name ?: "(unknown)");
	if (group->pid == NO_PID)
		return say("%s", party_title(&party).text);
	return say("%" PRId64 " %s", group->pid, party_title(&party).text);
}

static int describe_parties(struct live_panes *panes, struct live_table *table,
			    const struct period *period, const struct snapshot *in_flight)
{
	struct process_usage *rows;
	size_t count = 0;
	int result = process_accounts_close(&panes->processes, period, in_flight);

	if (result)
		return result;
	rows = process_accounts_snapshot(&panes->processes, ORDER_WAIT, &count);
	for (size_t i = 0; i < count && !result; i++) {
		const struct process_usage *usage = &rows[i];
		struct phrase title = title_of(&usage->group, panes->options->grouping);

		result = live_table_add(table, (const struct value[]){ PARTY_COLUMNS(VALUE_OF) });
	}
	if (panes->options->is_pipe && !panes->info->totals->has_waits)
		table->note = "Cgroups need --waits. Buffered writes show as a kworker's.";
	else if (!meta_has_samples(panes->info->meta))
		table->note = "Buffered writes show as a kworker's.";
	process_accounts_reset(&panes->processes);
	result = rows ? result : -ENOMEM;
	free(rows);
	return result;
}

/* Files */

struct named_file {
	const char *title;
	struct io_tally tally;
};

static void named_file_free(void *record)
{
	histogram_free(&((struct named_file *)record)->tally.latency);
	free(record);
}

static const char *name_file(const struct request *request)
{
	struct file_usage other = { KIND_UNKNOWN };

	if (request->owner && request->owner->file)
		return request->owner->file;
	if (request->categories & CATEGORY_META)
		other.kind = KIND_METADATA;
	else if (!request->sectors && request->categories & CATEGORY_FLUSH)
		other.kind = KIND_FLUSH;
	return file_usage_title(&other);
}

static int count_named_file(struct live_panes *panes, const struct request *request)
{
	const char *title;
	struct named_file *file;

	if (!io_tally_accepts(&panes->info->filter, request))
		return 0;
	title = name_file(request);
	file = map_get_or_add(&panes->named_files, hash_string(title), sizeof(*file));
	if (!file)
		return -ENOMEM;
	file->title = title;
	file->tally.bytes[request->op] += (uint64_t)request->sectors * SECTOR_BYTES;
	return io_tally_count(&file->tally, request);
}

static int add_file_row(struct live_table *table, const struct period *period, const char *title,
			const struct io_tally *tally)
{
	return live_table_add(table, (const struct value[]){ FILE_COLUMNS(VALUE_OF) });
}

static int compare_named_files(const void *left, const void *right)
{
	const struct named_file *const *a = left, *const *b = right;

	return COMPARE(io_tally_score(&(*b)->tally, ORDER_BYTES),
		       io_tally_score(&(*a)->tally, ORDER_BYTES))
		       ?: strcmp((*a)->title, (*b)->title);
}

static int describe_named_files(struct live_panes *panes, struct live_table *table,
				const struct period *period)
{
	struct named_file **rows = calloc(panes->named_files.count + 1, sizeof(*rows));
	size_t count = 0;
	int result = 0;

	if (!rows)
		return -ENOMEM;
	for (size_t i = 0; i < panes->named_files.capacity; i++)
		if (panes->named_files.slots[i].value)
			rows[count++] = panes->named_files.slots[i].value;
	qsort(rows, count, sizeof(*rows), compare_named_files);
	for (size_t i = 0; i < count && !result; i++)
		result = add_file_row(table, period, rows[i]->title, &rows[i]->tally);
	free(rows);
	map_free(&panes->named_files, named_file_free);
	if (panes->info->totals->has_waits)
		table->note = "Names lack their folders, and direct I/O is in no known file.";
	else if (panes->options->is_pipe)
		table->note = "From a device or a pipe, files need a capture with --waits.";
	else
		table->note = "This capture has no files: record with iocap --files.";
	return result;
}

static int describe_files(struct live_panes *panes, struct live_table *table,
			  const struct period *period)
{
	struct file_usage *rows;
	size_t count = 0;
	int result = 0;

	if (!panes->files.index)
		return describe_named_files(panes, table, period);
	rows = file_accounts_snapshot(&panes->files, &count);
	if (!rows)
		return -ENOMEM;
	for (size_t i = 0; i < count && !result; i++)
		result = add_file_row(table, period, file_usage_title(&rows[i]), &rows[i].tally);
	free(rows);
	file_accounts_reset(&panes->files);
	return result;
}

/* Waits */

static int count_wait(struct live_panes *panes, const struct wait *wait)
{
	const struct party *party;

	if (wait_is_idle(wait) || !filter_selects_wait(&panes->info->filter, wait))
		return 0;
	party = party_of(&panes->waiters, wait->process);
	return party ? wait_totals_add(&panes->waits, party, wait) : -ENOMEM;
}

/* This makes a stuck thread show in every interval. The snapshot may be of a later time. */
static int count_sleepers(struct live_panes *panes, const struct snapshot *in_flight, int64_t to_ns)
{
	for (size_t i = 0; in_flight && i < in_flight->wait_count; i++) {
		struct wait so_far = in_flight->waits[i];

		so_far.duration_ns -= so_far.ended_ns - to_ns;
		so_far.ended_ns = to_ns;
		if (so_far.duration_ns > 0 && count_wait(panes, &so_far))
			return -ENOMEM;
	}
	return 0;
}

static int describe_waits(struct live_panes *panes, struct live_table *table,
			  const struct period *period, const struct snapshot *in_flight)
{
	int result = count_sleepers(panes, in_flight, period->to_ns);
	json_t *rows = wait_totals_describe(&panes->waits);

	result = rows ? result : -ENOMEM;
	for (size_t i = 0; i < json_array_size(rows) && !result; i++) {
		struct value values[ARRAY_SIZE(waiter_columns)];

		for (size_t column = 0; column < ARRAY_SIZE(values); column++)
			values[column] =
				column_value(&waiter_columns[column], json_array_get(rows, i));
		result = live_table_add(table, values);
	}
	json_decref(rows);
	wait_totals_free(&panes->waits);
	panes->waits = (struct wait_totals){ 0 };
	if (!panes->info->totals->has_waits)
		table->note = "This capture has no waits: record with --waits.";
	return result;
}

/* All three */

static int consume_side_stream(struct live_panes *panes, const struct batch *batch)
{
	int result = 0;

	for (size_t i = 0; i < batch->count && !result; i++) {
		const struct record *record = &batch->records[i];

		if (record->kind == RECORD_WAIT_ENDED)
			result = count_wait(panes, record->wait);
		else if (record->kind == RECORD_REQUEST_ENDED && !panes->files.index)
			result = count_named_file(panes, record->request);
	}
	return result;
}

int live_panes_consume(struct live_panes *panes, const struct batch *batch)
{
	int result = process_accounts_consume(&panes->processes, batch);

	if (!result && panes->files.index)
		result = file_accounts_consume(&panes->files, batch);
	if (!result && panes->info->totals->has_waits)
		result = consume_side_stream(panes, batch);
	return result;
}

int live_panes_describe(struct live_panes *panes, struct live_frame *frame,
			const struct period *period, const struct snapshot *in_flight)
{
	int result = describe_parties(panes, &frame->panes[PANE_PARTIES], period, in_flight);

	result = result ?: describe_files(panes, &frame->panes[PANE_FILES], period);
	result = result ?: describe_waits(panes, &frame->panes[PANE_WAITS], period, in_flight);
	for (int pane = 0; pane < PANE_FINDINGS && awaits_side_stream(panes); pane++)
		frame->panes[pane].note = "Waits, files and cgroups have not come from iocap yet.";
	return result;
}

void live_panes_init(struct live_panes *panes, const struct interval_clock *clock)
{
	process_accounts_init(&panes->processes, panes->info, clock, panes->options->grouping);
	panes->files = (struct file_accounts){ panes->info, meta_file_index(panes->info->meta) };
}

void live_panes_free(struct live_panes *panes)
{
	process_accounts_free(&panes->processes);
	file_accounts_free(&panes->files);
	map_free(&panes->named_files, named_file_free);
	wait_totals_free(&panes->waits);
	parties_free(&panes->waiters);
}
