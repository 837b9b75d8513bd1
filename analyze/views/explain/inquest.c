#include "analyze/views/explain/inquest.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/views/explain/medians.h"
#include "analyze/views/files/request_file.h"
#include "analyze/views/findings/evidence/programs.h"
#include "base/ranking.h"
#include "base/record_map.h"

#define LOG_LENGTH 65536
#define SPARE_SUSPECTS 32 /* on each device, beyond the number of dossiers wanted */

/* A request in flight that has outlived some passages. */
struct suspect {
	struct surroundings around;
	uint64_t round; /* the latest in which it was still among the oldest */
};

struct inquest {
	struct analysis *analysis;
	uint64_t asked_id;
	uint64_t id; /* the same, or the request that it was merged into */
	struct ranking dossiers;
	struct map suspects; /* by id */
	struct programs programs;
	struct medians medians;
	uint64_t round;
	int64_t forgotten_ns; /* when the last dropped passage ended */
	size_t logged;
	struct passage log[LOG_LENGTH];
};

static struct dossier *dossier_at(const struct inquest *inquest, size_t index)
{
	return inquest->dossiers.places[index].item;
}

static bool is_wanted(const struct inquest *inquest, const struct request *request)
{
	if (inquest->id)
		return request->id == inquest->id;
	return filter_selects_request(&inquest->analysis->filter, request);
}

static bool may_be_wanted(const struct inquest *inquest, const struct request *request)
{
	if (inquest->id)
		return request->id == inquest->id;
	return filter_selects_io(&inquest->analysis->filter, request->device, &request->origin,
				 request->process, request->op);
}

static void show_to_dossiers(struct inquest *inquest, struct passages leaving)
{
	struct passages all = { inquest->log, inquest->log + inquest->logged };
	int64_t earliest_ns = INT64_MAX;

	for (const struct passage *passage = leaving.first; passage < leaving.end; passage++)
		earliest_ns = MIN(earliest_ns, passage->began_ns);
	for (size_t i = 0; i < inquest->dossiers.count; i++) {
		struct dossier *dossier = dossier_at(inquest, i);

		if (!dossier->has_looked_below)
			dossier_look_below(dossier, all);
		if (dossier->request.ended_ns < earliest_ns)
			continue;
		surroundings_absorb(&dossier->around, &dossier->request, leaving);
		dossier_look_above(dossier, leaving);
	}
}

static int show_to_suspects(struct inquest *inquest, const struct device *device,
			    struct passages leaving)
{
	size_t room = inquest->dossiers.limit + SPARE_SUSPECTS;

	for (const struct request *request = tracker_oldest(device);
	     request && room && request_began(request) <= leaving.end[-1].ended_ns;
	     request = tracker_next_oldest(request)) {
		struct suspect *suspect;

		if (!may_be_wanted(inquest, request))
			continue;
		suspect = map_get_or_add(&inquest->suspects, request->id, sizeof(*suspect));
		if (!suspect)
			return -ENOMEM;
		if (!suspect->round)
			suspect->around.is_partial = request_began(request) < inquest->forgotten_ns;
		suspect->round = inquest->round;
		surroundings_absorb(&suspect->around, request, leaving);
		room--;
	}
	return 0;
}

static bool is_still_suspect(void *inquest, void *suspect)
{
	return ((struct suspect *)suspect)->round == ((struct inquest *)inquest)->round;
}

static int drop_older_half(struct inquest *inquest)
{
	const struct tracker *tracker = inquest->analysis->tracker;
	struct passages leaving = { inquest->log, inquest->log + LOG_LENGTH / 2 };

	inquest->round++;
	show_to_dossiers(inquest, leaving);
	for (size_t i = 0; i < tracker_device_count(tracker); i++)
		if (show_to_suspects(inquest, tracker_device(tracker, i), leaving))
			return -ENOMEM;
	map_sweep(&inquest->suspects, is_still_suspect, free, inquest);
	inquest->forgotten_ns = leaving.end[-1].ended_ns;
	inquest->logged -= LOG_LENGTH / 2;
	memcpy(inquest->log, leaving.end, inquest->logged * sizeof(*inquest->log));
	return 0;
}

static int log_passage(struct inquest *inquest, const struct request *request,
		       enum passage_kind kind, uint64_t upper_id)
{
	const struct process *program = program_of(&inquest->programs, request->process);

	if (!program || (inquest->logged == LOG_LENGTH && drop_older_half(inquest)))
		return -ENOMEM;
	inquest->log[inquest->logged++] = (struct passage){
		.id = request->id,
		.upper_id = upper_id,
		.sector = request->sector,
		.began_ns = request_began(request),
		.ended_ns = tracker_totals(inquest->analysis->tracker)->duration_ns,
		.issued_ns = request->last_issued_ns,
		.queue_ns = request->queue_ns,
		.service_ns = request->service_ns,
		.device = request->device,
		.program = program,
		.sectors = request->sectors,
		.op = request->op,
		.kind = kind,
	};
	return 0;
}

static int log_ending(struct inquest *inquest, const struct request *request)
{
	uint64_t upper_id = request->origin.upper_id;

	if (log_passage(inquest, request,
			request->outcome == OUTCOME_COMPLETED ? PASSAGE_COMPLETED
							      : PASSAGE_UNFINISHED,
			upper_id))
		return -ENOMEM;
	for (const struct part *part = request->parts; part; part = part->next) {
		uint64_t next_id = part->bio->origin.upper_id;

		if (next_id != upper_id && next_id != request->origin.upper_id &&
		    log_passage(inquest, request, PASSAGE_LINK, next_id))
			return -ENOMEM;
		upper_id = next_id;
	}
	return 0;
}

static int consider(struct inquest *inquest, const struct request *request,
		    const struct process *program)
{
	int64_t waited_ns = request_waited(request);
	const struct suspect *suspect;
	struct dossier *dossier;

	if (!ranking_admits(&inquest->dossiers, waited_ns) || !is_wanted(inquest, request) ||
	    (waited_ns == TIME_ABSENT && !inquest->id))
		return 0;
	dossier = ranking_add(&inquest->dossiers, waited_ns);
	if (!dossier)
		return -ENOMEM;
	suspect = map_get(&inquest->suspects, request->id);
	dossier_open(dossier, request, suspect ? &suspect->around : NULL);
	if (!suspect)
		dossier->around.is_partial = request_began(request) < inquest->forgotten_ns;
	dossier->asked_id = inquest->asked_id != inquest->id ? inquest->asked_id : 0;
	dossier->file = request_file_path(inquest->analysis, request);
	dossier->program = program;
	return 0;
}

static int request_ended(void *arg, const struct request *request)
{
	struct inquest *inquest = arg;
	const struct process *program = program_of(&inquest->programs, request->process);

	if (!program || medians_add(&inquest->medians, request, program))
		return -ENOMEM;
	/* A lost request's end is unknown, so it is nobody's neighbour. */
	if (request->outcome != OUTCOME_LOST && log_ending(inquest, request))
		return -ENOMEM;
	return consider(inquest, request, program);
}

static int request_requeued(void *inquest, const struct request *request)
{
	return log_passage(inquest, request, PASSAGE_REQUEUE, 0);
}

static int request_issued(void *inquest, const struct request *request)
{
	if (request->issued_ns == request->last_issued_ns)
		return 0;
	return log_passage(inquest, request, PASSAGE_REISSUE, 0);
}

static int request_merged(void *arg, const struct request *absorbed, const struct request *into)
{
	struct inquest *inquest = arg;

	if (absorbed->id == inquest->id)
		inquest->id = into->id;
	return 0;
}

struct inquest *inquest_open(struct analysis *analysis, uint64_t id, size_t slowest)
{
	struct inquest *inquest = calloc(1, sizeof(*inquest));
	struct tracker_listener listener = {
		.arg = inquest,
		.request_issued = request_issued,
		.request_requeued = request_requeued,
		.request_ended = request_ended,
		.request_merged = request_merged,
	};

	if (!inquest || tracker_listen(analysis->tracker, &listener)) {
		free(inquest);
		return NULL;
	}
	inquest->analysis = analysis;
	inquest->asked_id = inquest->id = id;
	inquest->dossiers =
		(struct ranking){ .limit = id ? 1 : slowest, .item_bytes = sizeof(struct dossier) };
	return inquest;
}

size_t inquest_finish(struct inquest *inquest)
{
	show_to_dossiers(inquest,
			 (struct passages){ inquest->log, inquest->log + inquest->logged });
	ranking_sort(&inquest->dossiers);
	for (size_t i = 0; i < inquest->dossiers.count; i++) {
		struct dossier *dossier = dossier_at(inquest, i);

		dossier->median_ns = medians_get(&inquest->medians, &dossier->request, NULL);
		dossier->program_median_ns =
			medians_get(&inquest->medians, &dossier->request, dossier->program);
	}
	return inquest->dossiers.count;
}

const struct dossier *inquest_dossier(const struct inquest *inquest, size_t index)
{
	return dossier_at(inquest, index);
}

void inquest_free(struct inquest *inquest)
{
	if (!inquest)
		return;
	ranking_free(&inquest->dossiers);
	map_free(&inquest->suspects, free);
	programs_free(&inquest->programs);
	medians_free(&inquest->medians);
	free(inquest);
}
