#include "analyze/views/export/families.h"

#include <stdlib.h>

#include "base/array.h"

/* One id's part of a family. The parts form a tree, and each hands what it has up as it goes. */
struct family {
	struct family *parent;
	uint32_t references; /* its id, its children and those that need it */
	bool kept;
	bool only_remapped; /* it has no event but A so far */
	uint64_t *places;   /* of its events in the spool */
	size_t place_count, place_capacity;
	struct family **needs;
	size_t need_count, need_capacity;
	struct family *next_unused, *next_of_all;
};

void families_free(struct families *families)
{
	for (struct family *family = families->all, *next; family; family = next) {
		next = family->next_of_all;
		free(family->places);
		free(family->needs);
		free(family);
	}
	map_free(&families->by_id, NULL);
}

/* A reused one keeps its arrays, so that the steady state allocates nothing. */
static struct family *take_unused(struct families *families)
{
	struct family *family = families->unused;

	if (family) {
		families->unused = family->next_unused;
		return family;
	}
	family = calloc(1, sizeof(*family));
	if (family) {
		family->next_of_all = families->all;
		families->all = family;
	}
	return family;
}

static struct family *family_of(struct families *families, uint64_t id)
{
	struct family *family = map_get(&families->by_id, id);

	if (family)
		return family;
	family = take_unused(families);
	if (!family || map_put(&families->by_id, id, family))
		return NULL;
	family->parent = NULL;
	family->references = 1;
	family->kept = family->only_remapped = false;
	family->place_count = family->need_count = 0;
	return family;
}

static int add_place(struct family *family, uint64_t place)
{
	if (array_reserve(family->places, family->place_capacity, family->place_count + 1))
		return -ENOMEM;
	family->places[family->place_count++] = place;
	return 0;
}

static int add_need(struct family *family, struct family *needed)
{
	if (array_reserve(family->needs, family->need_capacity, family->need_count + 1))
		return -ENOMEM;
	family->needs[family->need_count++] = needed;
	return 0;
}

/* The tracker says nothing of a remap that no traced device takes up, so old ones are let go. */
static int await_arrival(struct families *families, uint64_t id)
{
	uint64_t *slot = &families->remapped[families->remap_count++ % MAX_AWAITED_REMAPS];
	const struct family *oldest = map_get(&families->by_id, *slot);
	int result = oldest && oldest->only_remapped ? families_retire(families, *slot) : 0;

	*slot = id;
	return result;
}

int families_add_event(struct families *families, uint64_t id, const struct event *event)
{
	struct family *family = family_of(families, id);
	bool is_remap = event->kind == EVENT_REMAP;
	uint64_t place;
	int result = family ? spool_add(families->spool, event, FATE_UNDECIDED, &place) : -ENOMEM;

	if (!result && is_remap && !family->place_count)
		result = await_arrival(families, id);
	if (result)
		return result;
	family->only_remapped = is_remap && (family->only_remapped || !family->place_count);
	return add_place(family, place);
}

static struct family *root_of(struct family *family)
{
	while (family && family->parent)
		family = family->parent;
	return family;
}

int families_join(struct families *families, uint64_t id, uint64_t other_id)
{
	struct family *larger = root_of(family_of(families, id));
	struct family *smaller = root_of(family_of(families, other_id));

	if (!larger || !smaller)
		return -ENOMEM;
	if (larger->place_count < smaller->place_count) {
		struct family *swapped = larger;

		larger = smaller;
		smaller = swapped;
	}
	if (larger != smaller) {
		smaller->parent = larger;
		larger->references++;
	}
	return 0;
}

int families_need(struct families *families, uint64_t id, uint64_t needed_id)
{
	struct family *family = family_of(families, id), *needed = family_of(families, needed_id);

	if (!family || !needed || add_need(family, needed))
		return -ENOMEM;
	needed->references++;
	return 0;
}

int families_keep(struct families *families, uint64_t id)
{
	struct family *family = family_of(families, id);

	if (!family)
		return -ENOMEM;
	family->kept = true;
	return 0;
}

static int hand_up(const struct family *family)
{
	int result = 0;

	family->parent->kept |= family->kept;
	for (size_t i = 0; i < family->place_count && !result; i++)
		result = add_place(family->parent, family->places[i]);
	for (size_t i = 0; i < family->need_count && !result; i++)
		result = add_need(family->parent, family->needs[i]);
	return result;
}

static int release(struct families *families, struct family *family);

static int decide(struct families *families, const struct family *family)
{
	int result = 0;

	for (size_t i = 0; i < family->place_count && !result; i++)
		result = spool_decide(families->spool, family->places[i], family->kept);
	for (size_t i = 0; i < family->need_count && !result; i++) {
		family->needs[i]->kept |= family->kept;
		result = release(families, family->needs[i]);
	}
	return result;
}

static int release(struct families *families, struct family *family)
{
	int result = 0;

	for (; family && !result && !--family->references; family = family->parent) {
		result = family->parent ? hand_up(family) : decide(families, family);
		family->next_unused = families->unused;
		families->unused = family;
	}
	return result;
}

int families_retire(struct families *families, uint64_t id)
{
	return release(families, map_remove(&families->by_id, id));
}
