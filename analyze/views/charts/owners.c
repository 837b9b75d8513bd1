#include "analyze/views/charts/owners.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

static int find_or_add(struct owners *owners, const struct process *process, enum op op)
{
	/* A process with no name yet may get one later, so it shares with no other. */
	uint64_t key =
		(process->name[0] ? hash_string(process->name) : process->index) * OP_COUNT + op;
	uint16_t *known = map_get(&owners->by_name, key);
	size_t number = owners->count + 1;

	if (known)
		return *known;
	if (number == OWNER_OTHER)
		return OWNER_OTHER;
	known = malloc(sizeof(*known));
	if (!known || array_reserve(owners->list, owners->capacity, number + 1) ||
	    map_put(&owners->by_name, key, known)) {
		free(known);
		return -ENOMEM;
	}
	owners->list[number] = (struct owner){ process, op };
	owners->count = *known = number;
	return *known;
}

int owners_enrol(struct owners *owners, const struct process *process, enum op op)
{
	int number;

	if (array_reserve(owners->by_process, owners->process_capacity, process->index + 1))
		return -ENOMEM;
	number = find_or_add(owners, process, op);
	if (number > 0)
		owners->by_process[process->index].numbers[op] = number;
	return number;
}

void owners_free(struct owners *owners)
{
	free(owners->list);
	free(owners->by_process);
	map_free(&owners->by_name, free);
}
