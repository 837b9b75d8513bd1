/*
 * Finds what is in flight at a sector. Nodes with equal keys share one place in the hash chain and
 * queue behind it, oldest first, so that any number of them costs no more than one.
 */
#pragma once

#include <stdint.h>

#include "base/list.h"
#include "base/map.h"
#include "base/util.h"

struct range_node {
	struct range_node *next_in_chain; /* valid only in the oldest node of a key */
	struct list same_range;
	uint64_t sector;
	uint32_t sectors;
	uint32_t kind; /* one bit, so that a search can accept several; 0 while not indexed */
};

struct range_index {
	struct range_node **chains;
	uint32_t mask;
	uint32_t keys;
};

int range_index_init(struct range_index *index);
void range_index_free(struct range_index *index);
/* Without memory, this only leaves the chains longer. */
void range_index_grow(struct range_index *index);

static inline struct range_node **range_chain(const struct range_index *index, uint64_t sector)
{
	return &index->chains[hash_u64(sector) & index->mask];
}

/* Returns the link to the oldest node with this key, or the NULL link that ends its chain. */
static inline struct range_node **range_link(const struct range_index *index, uint64_t sector,
					     uint32_t sectors, uint32_t kinds)
{
	struct range_node **link = range_chain(index, sector);

	while (*link && ((*link)->sector != sector || (*link)->sectors != sectors ||
			 !((*link)->kind & kinds)))
		link = &(*link)->next_in_chain;
	return link;
}

static inline struct range_node *range_find(const struct range_index *index, uint64_t sector,
					    uint32_t sectors, uint32_t kinds)
{
	return *range_link(index, sector, sectors, kinds);
}

/* Walks the oldest node of each key at `sector`, whatever its length. Pass NULL for the first. */
static inline struct range_node *range_next_at(const struct range_index *index,
					       const struct range_node *after, uint64_t sector,
					       uint32_t kinds)
{
	struct range_node *node = after ? after->next_in_chain : *range_chain(index, sector);

	while (node && (node->sector != sector || !(node->kind & kinds)))
		node = node->next_in_chain;
	return node;
}

static inline struct range_node *range_node_of(const struct list *link)
{
	return container_of(link, struct range_node, same_range);
}

static inline void range_add(struct range_index *index, struct range_node *node, uint64_t sector,
			     uint32_t sectors, uint32_t kind)
{
	struct range_node **link = range_link(index, sector, sectors, kind);

	node->sector = sector;
	node->sectors = sectors;
	node->kind = kind;
	if (*link) {
		list_insert_before(&(*link)->same_range, &node->same_range);
		return;
	}
	list_init(&node->same_range);
	node->next_in_chain = NULL;
	*link = node;
	/* Sparse chains are worth their memory: each collision is a mispredicted branch. */
	if (unlikely(++index->keys > index->mask / 4))
		range_index_grow(index);
}

static inline void range_remove(struct range_index *index, struct range_node *node)
{
	struct range_node **link = range_link(index, node->sector, node->sectors, node->kind);

	node->kind = 0;
	if (list_is_empty(&node->same_range)) {
		*link = node->next_in_chain;
		index->keys--;
		return;
	}
	if (*link == node) {
		*link = range_node_of(node->same_range.next);
		(*link)->next_in_chain = node->next_in_chain;
	}
	list_remove(&node->same_range);
}

/* Gives the node a new key, and makes it the newest with that key. */
static inline __attribute__((always_inline)) void range_move(struct range_index *index,
							     struct range_node *node,
							     uint64_t sector, uint32_t sectors,
							     uint32_t kind)
{
	bool stays_alone = node->sector == sector && *range_chain(index, sector) == node &&
			   !node->next_in_chain && list_is_empty(&node->same_range);

	if (likely(stays_alone)) {
		node->sectors = sectors;
		node->kind = kind;
		return;
	}
	range_remove(index, node);
	range_add(index, node, sector, sectors, kind);
}
