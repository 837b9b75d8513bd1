#include "analyze/views/explain/dossier.h"

#include <string.h>

void dossier_open(struct dossier *dossier, const struct request *request,
		  const struct surroundings *around)
{
	*dossier = (struct dossier){ .request = *request, .last_merge_ns = TIME_ABSENT };
	dossier->request.parts = NULL;
	if (around)
		dossier->around = *around;
	for (const struct part *part = request->parts; part; part = part->next) {
		struct member member = { *part, *part->bio };

		member.part.next = NULL;
		member.part.bio = NULL;
		dossier->last_merge_ns = MAX(dossier->last_merge_ns, part->merged_ns);
		if (dossier->member_count < DOSSIER_BIOS)
			dossier->members[dossier->member_count++] = member;
	}
}

/* The moments of a request; those still to come are INT64_MAX. */
struct life {
	uint64_t id;
	int64_t began_ns, issued_ns, ended_ns;
	bool wants_flush;
	int64_t ready_ns; /* when its preflush, if any, let it go on */
};

static struct life life_of(const struct request *request)
{
	struct life life = { request->id, request_began(request), request->issued_ns,
			     request->ended_ns != TIME_ABSENT ? request->ended_ns : INT64_MAX };

	life.wants_flush = request->categories & (CATEGORY_FLUSH | CATEGORY_FUA);
	life.ready_ns = MAX(life.began_ns, request->preflushed_ns);
	if (life.issued_ns == TIME_ABSENT)
		life.issued_ns = request->device->has_requests ? life.ended_ns : life.began_ns;
	return life;
}

static double party_weight(const struct party *party)
{
	return party->while_queued_ns + party->while_served_ns;
}

static void party_add(struct party *sum, const struct party *party)
{
	sum->ahead += party->ahead;
	sum->overtook += party->overtook;
	sum->while_queued_ns += party->while_queued_ns;
	sum->while_served_ns += party->while_served_ns;
}

static struct party *find_party(struct surroundings *around, const struct process *program)
{
	struct party *smallest = around->parties;

	for (struct party *party = smallest; party < around->parties + around->party_count;
	     party++) {
		if (party->program == program)
			return party;
		if (party_weight(party) < party_weight(smallest))
			smallest = party;
	}
	if (around->party_count < DOSSIER_PARTIES)
		smallest = &around->parties[around->party_count++];
	party_add(&around->others, smallest);
	*smallest = (struct party){ program };
	return smallest;
}

/* Where no D is traced, a request counts as served all its life. */
static int64_t served_within(const struct passage *other, int64_t from_ns, int64_t to_ns)
{
	int64_t served_from_ns =
		other->issued_ns != TIME_ABSENT ? other->issued_ns : other->began_ns;

	if (other->issued_ns == TIME_ABSENT && other->device->has_requests)
		return 0;
	return MAX(MIN(other->ended_ns, to_ns) - MAX(served_from_ns, from_ns), 0);
}

static void meet(struct surroundings *around, const struct life *life, const struct passage *other)
{
	bool came_first = other->id < life->id;
	bool went_first = (other->issued_ns != TIME_ABSENT && other->issued_ns < life->issued_ns) ||
			  other->ended_ns < life->ended_ns;
	struct party part = {
		.ahead = went_first && came_first,
		.overtook = went_first && !came_first,
		.while_queued_ns = served_within(other, life->ready_ns, life->issued_ns),
		.while_served_ns = served_within(other, life->issued_ns, life->ended_ns),
	};

	if (went_first || party_weight(&part))
		party_add(find_party(around, other->op == OP_FLUSH ? NULL : other->program), &part);
}

static void note_overlap(struct overlap *overlap, const struct passage *other)
{
	const struct passage *longest = &overlap->longest;

	if (!overlap->count++ ||
	    other->ended_ns - other->began_ns > longest->ended_ns - longest->began_ns)
		overlap->longest = *other;
}

static void note_completion(struct surroundings *around, const struct life *life, int64_t time_ns)
{
	around->completions++;
	around->silence_ns =
		MAX(around->silence_ns, time_ns - MAX(around->last_completion_ns, life->began_ns));
	around->last_completion_ns = time_ns;
}

static void absorb_neighbour(struct surroundings *around, const struct life *life,
			     const struct passage *other)
{
	if (other->kind == PASSAGE_REQUEUE && other->ended_ns <= life->ended_ns)
		note_overlap(&around->overlaps[OVERLAP_REQUEUE], other);
	if (other->kind > PASSAGE_UNFINISHED)
		return;
	if (other->op != OP_FLUSH || !life->wants_flush)
		meet(around, life, other);
	if (other->op == OP_FLUSH || other->op == OP_DISCARD)
		note_overlap(
			&around->overlaps[other->op == OP_FLUSH ? OVERLAP_FLUSH : OVERLAP_DISCARD],
			other);
	if (other->kind == PASSAGE_COMPLETED && other->ended_ns <= life->ended_ns)
		note_completion(around, life, other->ended_ns);
}

static void absorb_own(struct surroundings *around, const struct passage *own)
{
	if ((own->kind == PASSAGE_REQUEUE || own->kind == PASSAGE_REISSUE) &&
	    around->retry_step_count < DOSSIER_RETRIES)
		around->retry_steps[around->retry_step_count++] =
			(struct retry_step){ own->ended_ns, own->kind == PASSAGE_REISSUE };
}

/* Leaves out those that ended before `time_ns`. */
static struct passages since(struct passages passages, int64_t time_ns)
{
	const struct passage *high = passages.end;

	while (passages.first < high) {
		const struct passage *middle = passages.first + (high - passages.first) / 2;

		if (middle->ended_ns < time_ns)
			passages.first = middle + 1;
		else
			high = middle;
	}
	return passages;
}

void surroundings_absorb(struct surroundings *around, const struct request *request,
			 struct passages passages)
{
	struct life life = life_of(request);

	passages = since(passages, life.began_ns);
	for (const struct passage *other = passages.first; other < passages.end; other++) {
		if (other->id == life.id)
			absorb_own(around, other);
		else if (other->device == request->device && other->began_ns < life.ended_ns &&
			 other->ended_ns > life.began_ns)
			absorb_neighbour(around, &life, other);
	}
}

/* The last to end come first, for they are the ones that it waited for. */
static void add_lower(struct dossier *dossier, struct passages passages, uint64_t id, int level)
{
	for (const struct passage *lower = passages.end;
	     lower > passages.first && dossier->layer_count < DOSSIER_LAYERS;) {
		lower--;
		if (lower->upper_id != id)
			continue;
		dossier->layers[dossier->layer_count++] = (struct layer){ *lower, level };
		add_lower(dossier, passages, lower->id, level + 1);
	}
}

void dossier_look_below(struct dossier *dossier, struct passages passages)
{
	passages = since(passages, request_began(&dossier->request));
	passages.end = since(passages, dossier->request.ended_ns + 1).first;
	add_lower(dossier, passages, dossier->request.id, 1);
	dossier->has_looked_below = true;
}

void dossier_look_above(struct dossier *dossier, struct passages passages)
{
	const struct layer *top = dossier->layers;
	bool has_upper = dossier->layer_count && top->level < 0;
	uint64_t id = has_upper ? top->passage.upper_id : dossier->request.origin.upper_id;
	int level = has_upper ? top->level : 0;

	for (const struct passage *upper = passages.first; id && upper < passages.end; upper++) {
		if (upper->id != id || upper->kind > PASSAGE_UNFINISHED)
			continue;
		dossier->layer_count = MIN(dossier->layer_count + 1, DOSSIER_LAYERS);
		memmove(dossier->layers + 1, top, (dossier->layer_count - 1) * sizeof(*top));
		dossier->layers[0] = (struct layer){ *upper, --level };
		id = upper->upper_id;
	}
}

static double queue_time(const struct request *request)
{
	if (request->outcome == OUTCOME_COMPLETED)
		return MAX(request->queue_ns, 0);
	return life_of(request).issued_ns - request_began(request);
}

double dossier_wait_behind(const struct dossier *dossier, const struct party *party)
{
	const struct surroundings *around = &dossier->around;
	double served_ns = around->others.while_queued_ns;

	for (size_t i = 0; i < around->party_count; i++)
		served_ns += around->parties[i].while_queued_ns;
	if (!served_ns)
		return 0;
	return party->while_queued_ns * MIN(queue_time(&dossier->request) / served_ns, 1);
}

int64_t dossier_silence(const struct dossier *dossier)
{
	const struct surroundings *around = &dossier->around;
	int64_t last_ns = MAX(around->last_completion_ns, request_began(&dossier->request));

	return MAX(around->silence_ns, dossier->request.ended_ns - last_ns);
}
