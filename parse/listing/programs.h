/* The name of each pid, and the summary by process that -s adds. */
#pragma once

#include "base/map.h"
#include "parse/listing/tally.h"

#define PROGRAM_ORDERS "NQRWCqrwc"
#define MAX_PROGRAMS (1 << 22) /* the kernel's limit on pids */

enum wait {
	WAIT_ALLOCATION,
	WAIT_DISPATCH,
	WAIT_COMPLETION,
	WAIT_KINDS,
};

struct program {
	struct snippet pid_column; /* "  697 " */
	struct snippet ending;     /* "[name]\n" */
	uint32_t pid;
	bool named;
	char name[PROCESS_NAME_BYTES]; /* sanitized; "(null)" until it is named */
	struct program_summary *summary;
};

/* Set `by_name` and zero the rest. */
struct programs {
	bool by_name;
	struct map by_pid;
	struct map summaries_by_name;
	struct program_summary **summaries;
	size_t summary_count, summary_capacity;
};

void listing_programs_free(struct programs *programs);

int programs_add(struct programs *programs, uint32_t pid, struct program **added);

/* Adds the pid if it is new. Programs last as long as `programs`. -E2BIG past MAX_PROGRAMS. */
static inline int programs_get(struct programs *programs, uint32_t pid, struct program **program)
{
	*program = map_get(&programs->by_pid, pid);
	return likely(*program) ? 0 : programs_add(programs, pid, program);
}

/* As in blkparse, a pid keeps its first name. The bytes are untrusted, and need no terminator. */
int programs_name(struct programs *programs, uint32_t pid, const void *name, size_t length);

/* Counts an event in the program's summary. A program with no name becomes "unknown". */
int programs_count(struct programs *programs, struct program *program, enum tally_kind kind,
		   const struct event *event);
/* Keeps the longest wait of each kind, if the pid has a summary by now. */
void programs_note_wait(struct programs *programs, uint32_t pid, enum wait wait, bool write,
			uint64_t wait_ns);

/* `order` is a letter of PROGRAM_ORDERS. */
void programs_print(struct programs *programs, struct output *output, char order);
