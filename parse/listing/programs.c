#include "parse/listing/summary.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"

struct program_summary {
	const struct listing_program *first;
	bool shared; /* by several pids of one name */
	struct listing_tally tally;
	uint64_t longest_wait_us[WAIT_KINDS][2];
};

void listing_programs_free(struct listing_programs *programs)
{
	for (size_t i = 0; i < programs->summary_count; i++)
		free(programs->summaries[i]);
	free(programs->summaries);
	map_free(&programs->summaries_by_name, NULL);
	map_free(&programs->by_pid, free);
}

static void set_name(struct listing_program *program, const char *name, size_t length)
{
	text_sanitize(program->name, sizeof(program->name), name, strnlen(name, length));
	program->ending.length = sprintf(program->ending.text, "[%s]\n", program->name);
}

int programs_add(struct listing_programs *programs, uint32_t pid, struct listing_program **added)
{
	struct listing_program *program;

	if (programs->by_pid.count >= MAX_PROGRAMS)
		return -E2BIG;
	program = map_get_or_add(&programs->by_pid, pid, sizeof(*program));
	if (!program)
		return -ENOMEM;
	program->pid = pid;
	program->pid_column.length = sprintf(program->pid_column.text, "%5" PRIu32 " ", pid);
	set_name(program, "(null)", sizeof("(null)"));
	*added = program;
	return 0;
}

int programs_name(struct listing_programs *programs, uint32_t pid, const void *name, size_t length)
{
	struct listing_program *program;
	int result = programs_get(programs, pid, &program);

	if (result || program->named)
		return result;
	set_name(program, length ? name : "", length);
	program->named = true;
	return 0;
}

static struct program_summary *find_summary(const struct listing_programs *programs,
					    const struct listing_program *program)
{
	struct program_summary *summary;

	if (!programs->by_name || !program->named)
		return program->summary;
	summary = map_get(&programs->summaries_by_name, hash_string(program->name));
	if (summary && summary->first != program)
		summary->shared = true;
	return summary;
}

static int add_summary(struct listing_programs *programs, struct listing_program *program)
{
	if (array_reserve(programs->summaries, programs->summary_capacity,
			  programs->summary_count + 1))
		return -ENOMEM;
	program->summary = calloc(1, sizeof(*program->summary));
	if (!program->summary)
		return -ENOMEM;
	programs->summaries[programs->summary_count++] = program->summary;
	program->summary->first = program;
	if (!program->named)
		set_name(program, "unknown", sizeof("unknown"));
	program->named = true;
	return map_put(&programs->summaries_by_name, hash_string(program->name), program->summary);
}

int programs_count(struct listing_programs *programs, struct listing_program *program,
		   enum tally_kind kind, const struct event *event)
{
	struct program_summary *summary = find_summary(programs, program);

	if (!summary) {
		if (add_summary(programs, program))
			return -ENOMEM;
		summary = program->summary;
	}
	tally_add(&summary->tally, kind, event);
	return 0;
}

void programs_note_wait(struct listing_programs *programs, uint32_t pid, enum listing_wait wait,
			bool write, uint64_t wait_ns)
{
	const struct listing_program *program = map_get(&programs->by_pid, pid);
	struct program_summary *summary = program ? find_summary(programs, program) : NULL;

	if (summary)
		summary->longest_wait_us[wait][write] =
			MAX(summary->longest_wait_us[wait][write], wait_ns / NS_PER_US);
}

static uint64_t weigh(const struct tally_amount *amount, char order)
{
	return islower(order) ? amount->count : amount->kib * 1024 + amount->odd_bytes;
}

static uint64_t sort_key(const struct program_summary *summary, char order)
{
	int letter = toupper(order);
	const struct tally_amount *amounts =
		summary->tally.amounts[0][letter == 'C' ? TALLY_COMPLETED : TALLY_QUEUED];

	if (letter == 'N')
		return 0;
	return (letter == 'W' ? 0 : weigh(&amounts[0], order)) +
	       (letter == 'R' ? 0 : weigh(&amounts[1], order));
}

static int compare_summaries(const void *left, const void *right, void *order)
{
	const struct program_summary *a = *(struct program_summary *const *)left;
	const struct program_summary *b = *(struct program_summary *const *)right;
	uint64_t a_key = sort_key(a, *(char *)order), b_key = sort_key(b, *(char *)order);
	int by_name = strverscmp(a->first->name, b->first->name);

	if (a_key != b_key)
		return a_key > b_key ? -1 : 1;
	if (by_name)
		return by_name;
	return (a->first->pid > b->first->pid) - (a->first->pid < b->first->pid);
}

static void print_summary(struct output *output, const struct program_summary *summary)
{
	static const char *const labels[WAIT_KINDS] = { "Allocation wait:", "Dispatch wait:",
							"Completion wait:" };

	output_printf(output, "%s (%" PRIu32 "%s)\n", summary->first->name, summary->first->pid,
		      summary->shared ? ", ..." : "");
	tally_print(output, &summary->tally, NULL);
	for (int wait = 0; wait < WAIT_KINDS; wait++)
		tally_print_pair(output, labels[wait], summary->longest_wait_us[wait][0],
				 labels[wait], summary->longest_wait_us[wait][1]);
}

void programs_print(struct listing_programs *programs, struct output *output, char order)
{
	if (programs->summary_count)
		qsort_r(programs->summaries, programs->summary_count, sizeof(*programs->summaries),
			compare_summaries, &order);
	for (size_t i = 0; i < programs->summary_count; i++)
		print_summary(output, programs->summaries[i]);
	output_string(output, "\n");
}
