#include "analyze/track/block/range_index.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_CHAINS 64
#define GROWTH 4

int range_index_init(struct range_index *index)
{
	*index = (struct range_index){ calloc(FIRST_CHAINS, sizeof(*index->chains)),
				       FIRST_CHAINS - 1 };
	return index->chains ? 0 : -ENOMEM;
}

void range_index_free(struct range_index *index)
{
	free(index->chains);
}

void range_index_grow(struct range_index *index)
{
	size_t chains = ((size_t)index->mask + 1) * GROWTH;
	struct range_index larger = { calloc(chains, sizeof(*index->chains)), chains - 1,
				      index->keys };

	if (!larger.chains)
		return;
	for (size_t i = 0; i <= index->mask; i++) {
		for (struct range_node *node = index->chains[i], *next; node; node = next) {
			struct range_node **chain = range_chain(&larger, node->sector);

			next = node->next_in_chain;
			node->next_in_chain = *chain;
			*chain = node;
		}
	}
	free(index->chains);
	*index = larger;
}
