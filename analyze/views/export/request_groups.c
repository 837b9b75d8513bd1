#include "analyze/views/export/request_groups.h"

#include <stdlib.h>

#include "base/array.h"

/* Each id has a node, and a group is a tree of them. A retired node's events go to its parent. */
struct group_node {
	struct group_node *parent;
	uint32_t references; /* its id, its children and those that need it */
	bool kept;
	bool only_remapped; /* it has no event but A so far */
	uint64_t *places;   /* of its events in the spool */
	size_t place_count, place_capacity;
	struct group_node **needs;
	size_t need_count, need_capacity;
	struct group_node *next_unused, *next_of_all;
};

void request_groups_free(struct request_groups *groups)
{
	for (struct group_node *node = groups->all, *next; node; node = next) {
		next = node->next_of_all;
		free(node->places);
		free(node->needs);
		free(node);
	}
	map_free(&groups->by_id, NULL);
}

/* A reused node keeps its arrays, so that the steady state allocates nothing. */
static struct group_node *take_unused(struct request_groups *groups)
{
	struct group_node *node = groups->unused;

	if (node) {
		groups->unused = node->next_unused;
		return node;
	}
	node = calloc(1, sizeof(*node));
	if (node) {
		node->next_of_all = groups->all;
		groups->all = node;
	}
	return node;
}

static struct group_node *node_of(struct request_groups *groups, uint64_t id)
{
	struct group_node *node = map_get(&groups->by_id, id);

	if (node)
		return node;
	node = take_unused(groups);
	if (!node || map_put(&groups->by_id, id, node))
		return NULL;
	node->parent = NULL;
	node->references = 1;
	node->kept = node->only_remapped = false;
	node->place_count = node->need_count = 0;
	return node;
}

static int add_place(struct group_node *node, uint64_t place)
{
	if (array_reserve(node->places, node->place_capacity, node->place_count + 1))
		return -ENOMEM;
	node->places[node->place_count++] = place;
	return 0;
}

static int add_need(struct group_node *node, struct group_node *needed)
{
	if (array_reserve(node->needs, node->need_capacity, node->need_count + 1))
		return -ENOMEM;
	node->needs[node->need_count++] = needed;
	return 0;
}

/* A remap to an untraced device never ends as a request, so the oldest such id is retired here. */
static int add_pending_remap(struct request_groups *groups, uint64_t id)
{
	uint64_t *slot = &groups->remapped[groups->remap_count++ % MAX_PENDING_REMAPS];
	const struct group_node *oldest = map_get(&groups->by_id, *slot);
	int result = oldest && oldest->only_remapped ? request_groups_retire(groups, *slot) : 0;

	*slot = id;
	return result;
}

int request_groups_add_event(struct request_groups *groups, uint64_t id, const struct event *event)
{
	struct group_node *node = node_of(groups, id);
	bool is_remap = event->kind == EVENT_REMAP;
	uint64_t place;
	int result = node ? spool_add(groups->spool, event, FATE_UNDECIDED, &place) : -ENOMEM;

	if (!result && is_remap && !node->place_count)
		result = add_pending_remap(groups, id);
	if (result)
		return result;
	node->only_remapped = is_remap && (node->only_remapped || !node->place_count);
	return add_place(node, place);
}

static struct group_node *root_of(struct group_node *node)
{
	while (node && node->parent)
		node = node->parent;
	return node;
}

int request_groups_join(struct request_groups *groups, uint64_t id, uint64_t other_id)
{
	struct group_node *larger = root_of(node_of(groups, id));
	struct group_node *smaller = root_of(node_of(groups, other_id));

	if (!larger || !smaller)
		return -ENOMEM;
	if (larger->place_count < smaller->place_count) {
		struct group_node *swapped = larger;

		larger = smaller;
		smaller = swapped;
	}
	if (larger != smaller) {
		smaller->parent = larger;
		larger->references++;
	}
	return 0;
}

int request_groups_need(struct request_groups *groups, uint64_t id, uint64_t needed_id)
{
	struct group_node *node = node_of(groups, id), *needed = node_of(groups, needed_id);

	if (!node || !needed || add_need(node, needed))
		return -ENOMEM;
	needed->references++;
	return 0;
}

int request_groups_keep(struct request_groups *groups, uint64_t id)
{
	struct group_node *node = node_of(groups, id);

	if (!node)
		return -ENOMEM;
	node->kept = true;
	return 0;
}

static int move_to_parent(const struct group_node *node)
{
	int result = 0;

	node->parent->kept |= node->kept;
	for (size_t i = 0; i < node->place_count && !result; i++)
		result = add_place(node->parent, node->places[i]);
	for (size_t i = 0; i < node->need_count && !result; i++)
		result = add_need(node->parent, node->needs[i]);
	return result;
}

static int unreference(struct request_groups *groups, struct group_node *node);

static int decide(struct request_groups *groups, const struct group_node *node)
{
	int result = 0;

	for (size_t i = 0; i < node->place_count && !result; i++)
		result = spool_decide(groups->spool, node->places[i], node->kept);
	for (size_t i = 0; i < node->need_count && !result; i++) {
		node->needs[i]->kept |= node->kept;
		result = unreference(groups, node->needs[i]);
	}
	return result;
}

static int unreference(struct request_groups *groups, struct group_node *node)
{
	int result = 0;

	for (; node && !result && !--node->references; node = node->parent) {
		result = node->parent ? move_to_parent(node) : decide(groups, node);
		node->next_unused = groups->unused;
		groups->unused = node;
	}
	return result;
}

int request_groups_retire(struct request_groups *groups, uint64_t id)
{
	return unreference(groups, map_remove(&groups->by_id, id));
}
