/* Small numbers for what the sector map tells apart: a process name doing one operation. */
#pragma once

#include "analyze/track/block/lifecycle.h"
#include "base/map.h"
#include "base/util.h"

/* Stands for every owner that came after the numbers ran out. */
#define OWNER_OTHER UINT16_MAX

struct owner {
	const struct process *process; /* the first of that name */
	enum op op;
	uint64_t requests;
};

/* Zeroed is empty. */
struct owners {
	struct owner *list; /* by number; the first is unused */
	size_t count;
	size_t capacity;
	struct process_owners {
		uint16_t numbers[OP_DISCARD + 1];
	} * by_process;
	size_t process_capacity;
	struct map by_name;
};

/* For owners_count(). */
int owners_enrol(struct owners *owners, const struct process *process, enum op op);

/* Counts a read, write or discard. Returns its owner's number, from 1, or -ENOMEM. */
static inline int owners_count(struct owners *owners, const struct request *request)
{
	size_t index = request->process->index;
	int number = likely(index < owners->process_capacity)
			     ? owners->by_process[index].numbers[request->op]
			     : 0;

	if (unlikely(!number))
		number = owners_enrol(owners, request->process, request->op);
	if (likely(number > 0 && number != OWNER_OTHER))
		owners->list[number].requests++;
	return number;
}

void owners_free(struct owners *owners);
