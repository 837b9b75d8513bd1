/* Lists the programs that wrote most by /proc/PID/io, where the trace shows only a kworker. */
#include <stdlib.h>

#include "analyze/views/report/sections.h"
#include "analyze/views/top/top.h"
#include "base/ranking.h"
#include "formats/context/samples.h"
#include "render/tree.h"

#define MAX_DIRTIERS 5

struct dirtier {
	struct process_group group;
	double written_bytes, cancelled_bytes;
};

struct dirtiers {
	const struct filter *filter;
	struct process_groups groups;
};

static int add_sample(void *arg, const struct sample *sample, double share)
{
	struct dirtiers *dirtiers = arg;

	for (size_t i = 0; i < sample->thread_count; i++) {
		const struct thread_io *io = &sample->threads[i];
		struct dirtier *dirtier;
		struct process thread;

		if (!io->counters[IO_WRITE_BYTES] && !io->counters[IO_CANCELLED_WRITE_BYTES])
			continue;
		thread = process_from_samples(dirtiers->groups.meta, io->pid, sample->from_ns);
		if (!filter_selects_process(dirtiers->filter, &thread))
			continue;
		dirtier = process_groups_find(&dirtiers->groups, &thread, sample->from_ns);
		if (!dirtier)
			return -ENOMEM;
		dirtier->written_bytes += share * (double)io->counters[IO_WRITE_BYTES];
		dirtier->cancelled_bytes += share * (double)io->counters[IO_CANCELLED_WRITE_BYTES];
	}
	return 0;
}

static json_t *list_heaviest(const struct map *records)
{
	struct ranking ranking = { MAX_DIRTIERS, sizeof(struct dirtier) };
	json_t *rows = json_array();

	for (size_t i = 0; i < records->capacity; i++) {
		const struct dirtier *dirtier = records->slots[i].value;
		int64_t bytes = dirtier ? whole_count(dirtier->written_bytes) : 0;
		struct dirtier *place;

		if (!bytes || !ranking_admits(&ranking, bytes))
			continue;
		place = ranking_add(&ranking, bytes);
		if (place)
			*place = *dirtier;
		else
			tree_append(&rows, NULL);
	}
	ranking_sort(&ranking);
	for (size_t i = 0; i < ranking.count; i++) {
		const struct dirtier *dirtier = ranking.places[i].item;

		tree_append(&rows,
			    json_pack("{so sI sI}", "process", name_json(dirtier->group.name),
				      "write_bytes", (json_int_t)ranking_score(&ranking, i),
				      "cancelled_write_bytes",
				      (json_int_t)whole_count(dirtier->cancelled_bytes)));
	}
	ranking_free(&ranking);
	return rows;
}

static int describe_dirtiers(const void *state, struct report_document *document)
{
	const struct trace_info *info = document->info;
	struct dirtiers dirtiers = { &info->filter,
				     { GROUP_BY_NAME, info->meta, sizeof(struct dirtier) } };
	struct period window = period_of_window(info);
	struct samples *samples = samples_open(info->meta, SAMPLE_WITH_THREADS);
	int result = samples_visit(samples, window.from_clock_ns, window.to_clock_ns, add_sample,
				   &dirtiers);

	(void)state;
	result = result
			 ?: tree_put(document->root, "dirtiers",
				     samples ? list_heaviest(&dirtiers.groups.records)
					     : json_null());
	process_groups_free(&dirtiers.groups, free);
	samples_free(samples);
	return result;
}

const struct section dirtiers_section = { .describe = describe_dirtiers };
