#include "analyze/views/findings/evidence/programs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

bool program_is_kernel_worker(const struct process *process)
{
	return strncmp(process->name, "kworker/", strlen("kworker/")) == 0;
}

static const char *program_name(const struct process *process)
{
	return program_is_kernel_worker(process) ? "kworker" : process->name;
}

const struct process *programs_enter(struct programs *programs, const struct process *process)
{
	uint64_t key;
	const struct process *first;

	/* A nameless process is not cached, because the trace may yet give its name. */
	if (!process->name[0])
		return process;
	if (array_reserve(programs->by_index, programs->capacity, (size_t)process->index + 1))
		return NULL;
	key = hash_string(program_name(process));
	first = map_get(&programs->by_name, key);
	if (!first && map_put(&programs->by_name, key, (void *)process))
		return NULL;
	programs->by_index[process->index] = first ? first : process;
	return programs->by_index[process->index];
}

void programs_free(struct programs *programs)
{
	free(programs->by_index);
	map_free(&programs->by_name, NULL);
	*programs = (struct programs){ 0 };
}

struct label program_title(const struct process *process)
{
	struct label label = { "(unknown)" };

	if (process->name[0])
		snprintf(label.text, sizeof(label.text), "%s", program_name(process));
	else if (process->pid)
		snprintf(label.text, sizeof(label.text), "pid %" PRIu32, process->pid);
	return label;
}
