/* Relates one request to the others on its device, and to its own I/O on other layers. */
#include "analyze/views/explain/detail.h"

#include <string.h>

void detail_open(struct request_detail *detail, const struct request *request,
		 const struct surroundings *around)
{
	*detail = (struct request_detail){ .request = *request, .last_merge_ns = TIME_ABSENT };
	detail->request.parts = NULL;
	if (around)
		detail->around = *around;
	for (const struct part *part = request->parts; part; part = part->next) {
		struct member_bio member = { *part, *part->bio };

		member.part.next = NULL;
		member.part.bio = NULL;
		detail->last_merge_ns = MAX(detail->last_merge_ns, part->merged_ns);
		if (detail->member_count < MAX_DETAIL_BIOS)
			detail->members[detail->member_count++] = member;
	}
}

/* The moments of a request; those still to come are INT64_MAX. */
struct lifetime {
	uint64_t id;
	int64_t began_ns, issued_ns, ended_ns;
	bool wants_flush;
	int64_t ready_ns; /* when its preflush, if any, let it go on */
};

static struct lifetime life_of(const struct request *request)
{
	struct lifetime life = { request->id, request_start_ns(request), request->issued_ns,
				 request->ended_ns != TIME_ABSENT ? request->ended_ns : INT64_MAX };

	life.wants_flush = request->categories & (CATEGORY_FLUSH | CATEGORY_FUA);
	life.ready_ns = MAX(life.began_ns, request->preflushed_ns);
	if (life.issued_ns == TIME_ABSENT)
		life.issued_ns = request->device->has_requests ? life.ended_ns : life.began_ns;
	return life;
}

static double competitor_weight(const struct competitor *competitor)
{
	return competitor->while_queued_ns + competitor->while_served_ns;
}

static void competitor_add(struct competitor *sum, const struct competitor *competitor)
{
	sum->ahead += competitor->ahead;
	sum->overtook += competitor->overtook;
	sum->while_queued_ns += competitor->while_queued_ns;
	sum->while_served_ns += competitor->while_served_ns;
}

static struct competitor *find_competitor(struct surroundings *around, const struct party *party)
{
	struct competitor *smallest = around->competitors;

	for (struct competitor *competitor = smallest;
	     competitor < around->competitors + around->competitor_count; competitor++) {
		if (competitor->party == party)
			return competitor;
		if (competitor_weight(competitor) < competitor_weight(smallest))
			smallest = competitor;
	}
	if (around->competitor_count < MAX_COMPETITORS)
		smallest = &around->competitors[around->competitor_count++];
	competitor_add(&around->others, smallest);
	*smallest = (struct competitor){ party };
	return smallest;
}

/* Where no D is traced, a request counts as served all its life. */
static int64_t served_within(const struct request_summary *other, int64_t from_ns, int64_t to_ns)
{
	int64_t served_from_ns =
		other->issued_ns != TIME_ABSENT ? other->issued_ns : other->began_ns;

	if (other->issued_ns == TIME_ABSENT && other->device->has_requests)
		return 0;
	return MAX(MIN(other->ended_ns, to_ns) - MAX(served_from_ns, from_ns), 0);
}

static void count_competitor(struct surroundings *around, const struct lifetime *life,
			     const struct request_summary *other)
{
	bool came_first = other->id < life->id;
	bool went_first = (other->issued_ns != TIME_ABSENT && other->issued_ns < life->issued_ns) ||
			  other->ended_ns < life->ended_ns;
	struct competitor part = {
		.ahead = went_first && came_first,
		.overtook = went_first && !came_first,
		.while_queued_ns = served_within(other, life->ready_ns, life->issued_ns),
		.while_served_ns = served_within(other, life->issued_ns, life->ended_ns),
	};

	if (went_first || competitor_weight(&part))
		competitor_add(find_competitor(around, other->op == OP_FLUSH ? NULL : other->party),
			       &part);
}

static void note_overlap(struct overlapping *overlap, const struct request_summary *other)
{
	const struct request_summary *longest = &overlap->longest;

	if (!overlap->count++ ||
	    other->ended_ns - other->began_ns > longest->ended_ns - longest->began_ns)
		overlap->longest = *other;
}

static void note_completion(struct surroundings *around, const struct lifetime *life,
			    int64_t time_ns)
{
	around->completions++;
	around->silence_ns =
		MAX(around->silence_ns, time_ns - MAX(around->last_completion_ns, life->began_ns));
	around->last_completion_ns = time_ns;
}

static void absorb_neighbour(struct surroundings *around, const struct lifetime *life,
			     const struct request_summary *other)
{
	if (other->kind == SUMMARY_REQUEUE && other->ended_ns <= life->ended_ns)
		note_overlap(&around->overlaps[OVERLAP_REQUEUE], other);
	if (other->kind > SUMMARY_UNFINISHED)
		return;
	if (other->op != OP_FLUSH || !life->wants_flush)
		count_competitor(around, life, other);
	if (other->op == OP_FLUSH || other->op == OP_DISCARD)
		note_overlap(
			&around->overlaps[other->op == OP_FLUSH ? OVERLAP_FLUSH : OVERLAP_DISCARD],
			other);
	if (other->kind == SUMMARY_COMPLETED && other->ended_ns <= life->ended_ns)
		note_completion(around, life, other->ended_ns);
}

static void absorb_own(struct surroundings *around, const struct request_summary *own)
{
	if ((own->kind == SUMMARY_REQUEUE || own->kind == SUMMARY_REISSUE) &&
	    around->retry_step_count < MAX_DETAIL_RETRIES)
		around->retry_steps[around->retry_step_count++] =
			(struct retry_step){ own->ended_ns, own->kind == SUMMARY_REISSUE };
}

/* Drops the summaries that ended before `time_ns`. */
static struct summary_range since(struct summary_range summaries, int64_t time_ns)
{
	const struct request_summary *high = summaries.end;

	while (summaries.first < high) {
		const struct request_summary *middle =
			summaries.first + (high - summaries.first) / 2;

		if (middle->ended_ns < time_ns)
			summaries.first = middle + 1;
		else
			high = middle;
	}
	return summaries;
}

void surroundings_absorb(struct surroundings *around, const struct request *request,
			 struct summary_range summaries)
{
	struct lifetime life = life_of(request);

	summaries = since(summaries, life.began_ns);
	for (const struct request_summary *other = summaries.first; other < summaries.end;
	     other++) {
		if (other->id == life.id)
			absorb_own(around, other);
		else if (other->device == request->device && other->began_ns < life.ended_ns &&
			 other->ended_ns > life.began_ns)
			absorb_neighbour(around, &life, other);
	}
}

/* The requests that ended last come first, since the upper request waited for them. */
static void add_lower(struct request_detail *detail, struct summary_range summaries, uint64_t id,
		      int level)
{
	for (const struct request_summary *lower = summaries.end;
	     lower > summaries.first && detail->layer_count < MAX_DETAIL_LAYERS;) {
		lower--;
		if (lower->upper_id != id)
			continue;
		detail->layers[detail->layer_count++] = (struct stack_layer){ *lower, level };
		add_lower(detail, summaries, lower->id, level + 1);
	}
}

/* Returns the lowest request of the branch that ended last. */
static const struct request_summary *decisive_lower(const struct request_detail *detail)
{
	const struct stack_layer *lowest = NULL;

	for (const struct stack_layer *layer = detail->layers;
	     layer < detail->layers + detail->layer_count; layer++) {
		if (lowest && layer->level <= lowest->level)
			break;
		if (layer->level > 0)
			lowest = layer;
	}
	return lowest ? &lowest->summary : NULL;
}

/* A summary lacks the moments between, but has all that relates a request to its neighbours. */
static struct request request_from(const struct request_summary *summary)
{
	int64_t total_ns = summary->ended_ns - summary->began_ns;
	bool is_split = summary->queue_ns != TIME_ABSENT && summary->service_ns != TIME_ABSENT;

	return (struct request){
		.id = summary->id,
		.device = summary->device,
		.sectors = summary->sectors,
		.op = summary->op,
		.outcome = summary->kind == SUMMARY_UNFINISHED ? OUTCOME_UNFINISHED
							       : OUTCOME_COMPLETED,
		.stage = summary->issued_ns != TIME_ABSENT ? STAGE_IN_DEVICE : STAGE_WAITING,
		.queued_ns = summary->began_ns,
		.first_event_ns = summary->began_ns,
		.allocated_ns = TIME_ABSENT,
		.preflushed_ns = TIME_ABSENT,
		.issued_ns = summary->issued_ns,
		.last_issued_ns = summary->issued_ns,
		.data_done_ns = summary->ended_ns,
		.ended_ns = summary->ended_ns,
		.total_ns = total_ns,
		.queue_ns = summary->queue_ns,
		.service_ns = summary->service_ns,
		.flush_ns =
			is_split ? total_ns - summary->queue_ns - summary->service_ns : TIME_ABSENT,
	};
}

bool detail_waited_below(const struct request_detail *detail)
{
	return detail->lower.id && !detail->request.device->has_requests &&
	       detail->lower.total_ns >= request_waited(&detail->request) / 2;
}

struct request_detail detail_of_lower(const struct request_detail *detail)
{
	struct request_detail lower = *detail;

	lower.request = detail->lower;
	lower.around = detail->around_lower;
	lower.around.is_partial = detail->around.is_partial;
	lower.lower.id = 0;
	return lower;
}

void detail_look_below(struct request_detail *detail, struct summary_range summaries)
{
	struct summary_range within = since(summaries, request_start_ns(&detail->request));
	const struct request_summary *lower;

	within.end = since(within, detail->request.ended_ns + 1).first;
	add_lower(detail, within, detail->request.id, 1);
	lower = decisive_lower(detail);
	if (lower) {
		detail->lower = request_from(lower);
		surroundings_absorb(&detail->around_lower, &detail->lower, summaries);
	}
	detail->has_looked_below = true;
}

void detail_look_above(struct request_detail *detail, struct summary_range summaries)
{
	const struct stack_layer *top = detail->layers;
	bool has_upper = detail->layer_count && top->level < 0;
	uint64_t id = has_upper ? top->summary.upper_id : detail->request.origin.upper_id;
	int level = has_upper ? top->level : 0;

	for (const struct request_summary *upper = summaries.first; id && upper < summaries.end;
	     upper++) {
		if (upper->id != id || upper->kind > SUMMARY_UNFINISHED)
			continue;
		detail->layer_count = MIN(detail->layer_count + 1, MAX_DETAIL_LAYERS);
		memmove(detail->layers + 1, top, (detail->layer_count - 1) * sizeof(*top));
		detail->layers[0] = (struct stack_layer){ *upper, --level };
		id = upper->upper_id;
	}
}

static double queue_time(const struct request *request)
{
	if (request->outcome == OUTCOME_COMPLETED)
		return MAX(request->queue_ns, 0);
	return life_of(request).issued_ns - request_start_ns(request);
}

double detail_wait_behind(const struct request_detail *detail, const struct competitor *competitor)
{
	const struct surroundings *around = &detail->around;
	double served_ns = around->others.while_queued_ns;

	for (size_t i = 0; i < around->competitor_count; i++)
		served_ns += around->competitors[i].while_queued_ns;
	if (!served_ns)
		return 0;
	return competitor->while_queued_ns * MIN(queue_time(&detail->request) / served_ns, 1);
}

int64_t detail_silence(const struct request_detail *detail)
{
	const struct surroundings *around = &detail->around;
	int64_t last_ns = MAX(around->last_completion_ns, request_start_ns(&detail->request));

	return MAX(around->silence_ns, detail->request.ended_ns - last_ns);
}
