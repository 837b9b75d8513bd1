/* Circular doubly linked lists whose links are embedded in their members. */
#pragma once

#include <stdbool.h>

struct list {
	struct list *next, *previous;
};

static inline void list_init(struct list *list)
{
	list->next = list->previous = list;
}

static inline bool list_is_empty(const struct list *list)
{
	return list->next == list;
}

/* To append, insert before the list's head. */
static inline void list_insert_before(struct list *place, struct list *link)
{
	link->next = place;
	link->previous = place->previous;
	place->previous->next = link;
	place->previous = link;
}

static inline void list_remove(struct list *link)
{
	link->previous->next = link->next;
	link->next->previous = link->previous;
}

#define list_for_each(link, head)                                                                  \
	for (struct list * (link) = (head)->next; (link) != (head); (link) = (link)->next)
