/* `ioparse waits`: blocked time by party and reason, and a row for each wait or for the slowest. */
#include <stdlib.h>

#include "analyze/views/waits/internal.h"

#define MAX_TEXT_TOTALS 30

struct wait_list {
	const struct trace_info *info;
	struct output *output;
	struct wait_list_options options;
	struct parties parties;
	struct wait_totals totals;
	struct ranking slowest; /* of struct wait */
	struct table *table;    /* of the list */
	uint64_t idle_count, uncertain_count;
};

void *wait_list_create(const struct trace_info *info, struct output *output,
		       const struct wait_list_options *options)
{
	struct wait_list *view = malloc(sizeof(*view));

	if (view)
		*view = (struct wait_list){ info, output, *options,
					    .slowest = { options->slowest, sizeof(struct wait) } };
	return view;
}

/* The table opens late, so that a capture without waits gets only the message about that. */
static int add_row(struct wait_list *view, const struct wait *wait)
{
	if (!view->table)
		view->table = table_open(
			view->output,
			&(struct table_options){ view->options.format, "waits", wait_columns,
						 wait_column_count, .fit = view->options.slowest,
						 .zero_of_day_ns = info_zero_of_day(view->info),
						 .constants = view->options.constants });
	if (!view->table)
		return -ENOMEM;
	return wait ? wait_add_row(view->table, wait) : 0;
}

static bool is_selected(const struct wait_list *view, const struct wait *wait)
{
	return wait->duration_ns >= view->options.min_duration_ns &&
	       (!view->options.reasons || view->options.reasons & 1u << wait->reason) &&
	       filter_selects_wait(&view->info->filter, wait);
}

/* Idle kernel threads would top every ranking, so they are there only if the user asks for them. */
static bool hides_idle(const struct wait_list *view)
{
	return (view->options.slowest || view->options.with_totals) && !view->options.reasons &&
	       !view->info->filter.names.count && !view->info->filter.pid_count;
}

static int add_wait(struct wait_list *view, const struct wait *wait)
{
	const struct party *party;
	struct wait *place;

	if (!is_selected(view, wait))
		return 0;
	if (wait_is_idle(wait) && hides_idle(view)) {
		view->idle_count++;
		return 0;
	}
	view->uncertain_count += wait->certain_ns < wait->duration_ns;
	if (view->options.with_totals && (!(party = party_of(&view->parties, wait->process)) ||
					  wait_totals_add(&view->totals, party, wait)))
		return -ENOMEM;
	if (!view->options.slowest)
		return view->options.with_list ? add_row(view, wait) : 0;
	if (likely(!ranking_admits(&view->slowest, wait->duration_ns)))
		return 0;
	place = ranking_add(&view->slowest, wait->duration_ns);
	if (!place)
		return -ENOMEM;
	*place = *wait;
	return 0;
}

static int consume(void *view, const struct batch *batch)
{
	int result = 0;

	for (size_t i = 0; !result && i < batch->count; i++)
		if (batch->records[i].kind == RECORD_WAIT_ENDED)
			result = add_wait(view, batch->records[i].wait);
	return result;
}

static int add_notes(const struct wait_list *view, struct table *table)
{
	int result = 0;

	if (view->idle_count)
		result = table_note(
			table,
			"Kernel threads slept %s more times, perhaps idle; --reason other "
			"shows that.",
			format_count(view->idle_count).text);
	if (!result && view->uncertain_count)
		result = table_note(table,
				    "Events were lost during %s waits, which may look too long.",
				    format_count(view->uncertain_count).text);
	return result ?: table_finish(table, view->info->warnings);
}

static int write_totals(struct wait_list *view)
{
	bool is_alone = !view->options.with_list;
	json_t *rows = wait_totals_describe(&view->totals);
	size_t count = json_array_size(rows),
	       shown = is_alone ? count : MIN(count, MAX_TEXT_TOTALS);
	struct table *table = table_open(
		view->output, &(struct table_options){ view->options.format, "totals",
						       total_columns, TOTAL_COLUMN_COUNT, true });
	int result = rows && table ? 0 : -ENOMEM;

	for (size_t i = 0; !result && i < shown; i++) {
		struct value values[TOTAL_COLUMN_COUNT];

		for (size_t column = 0; column < TOTAL_COLUMN_COUNT; column++)
			values[column] =
				column_value(&total_columns[column], json_array_get(rows, i));
		result = table_add(table, values);
	}
	if (!result && count > shown)
		result = table_note(table, "--totals shows %zu more rows.", count - shown);
	if (!result)
		result = is_alone ? add_notes(view, table) : table_finish(table, NULL);
	table_free(table);
	json_decref(rows);
	return result;
}

static int write_list(struct wait_list *view)
{
	int result = add_row(view, NULL);

	ranking_sort(&view->slowest);
	for (size_t i = 0; !result && i < view->slowest.count; i++)
		result = add_row(view, view->slowest.places[i].item);
	if (!result && view->options.with_totals && view->slowest.count)
		result = table_note(
			view->table,
			"`ioparse explain TRACE --wait ID` says why a wait took so long.");
	return result ?: add_notes(view, view->table);
}

static int finish(void *arg)
{
	struct wait_list *view = arg;
	int result = 0;

	/* A fleet's table is there even if it is empty, so that every query runs. */
	if (!view->info->totals->has_waits && view->options.format != FORMAT_PARQUET)
		return -ENODATA;
	if (view->options.with_totals)
		result = write_totals(view);
	if (view->options.with_totals && view->options.with_list)
		output_string(view->output, "\nThe slowest waits:\n");
	return result || !view->options.with_list ? result : write_list(view);
}

static void list_free(void *arg)
{
	struct wait_list *view = arg;

	table_free(view->table);
	ranking_free(&view->slowest);
	wait_totals_free(&view->totals);
	parties_free(&view->parties);
	free(view);
}

const struct view_type wait_list_view = { { RECORD_BIT(WAIT_ENDED), consume }, finish, list_free };
