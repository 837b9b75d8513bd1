/*
 * Findings name programs, not threads, so that a database's hundred backends are one victim. A
 * program is all the processes of one name, and is represented by the first of them.
 */
#pragma once

#include "analyze/track/records.h"
#include "base/map.h"
#include "base/units.h"
#include "base/util.h"

/* Zeroed is empty. */
struct programs {
	const struct process **by_index;
	size_t capacity;
	struct map by_name;
};

const struct process *programs_enter(struct programs *programs, const struct process *process);

/* Returns the process that represents this one's program, or NULL without memory. */
static inline const struct process *program_of(struct programs *programs,
					       const struct process *process)
{
	if (likely(process->index < programs->capacity && programs->by_index[process->index]))
		return programs->by_index[process->index];
	return programs_enter(programs, process);
}

void programs_free(struct programs *programs);

static inline bool process_is_known(const struct process *process)
{
	return process->pid || process->name[0];
}

/* "rsync"; "kworker" for any of the kernel's workers; "pid 42" or "(unknown)" if it has no name. */
struct label program_title(const struct process *process);
bool program_is_kernel_worker(const struct process *process);

/* A Boyer-Moore vote for the program that has most of some weight. Zeroed is empty. */
struct majority {
	const struct process *program;
	uint64_t lead; /* at most its true weight */
};

static inline void majority_vote(struct majority *majority, const struct process *program,
				 uint64_t weight)
{
	if (program == majority->program)
		majority->lead += weight;
	else if (weight <= majority->lead)
		majority->lead -= weight;
	else
		*majority = (struct majority){ program, weight - majority->lead };
}

/* The program that surely has over half of `total`, or NULL. */
static inline const struct process *majority_winner(const struct majority *majority, double total)
{
	const struct process *program = majority->program;

	return majority->lead > total / 2 && process_is_known(program) ? program : NULL;
}
