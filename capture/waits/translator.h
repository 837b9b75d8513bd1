/* The translator turns the kernel's records, in time order across the CPUs, into side events. */
#pragma once

#include "capture/waits/machine.h"

#define MAX_SOURCE_FIELDS 12
#define MAX_SIDE_SOURCES 48

struct translator;
struct firing;

/* A source is a tracepoint or a probe that the side stream is made from. */
struct side_source {
	const char *system; /* NULL for one of our probes */
	const char *name;
	enum side_feature feature;
	uint8_t kind; /* enum side_kind; 0 if it gives no event of its own */
	void (*translate)(struct translator *translator, struct firing *firing);
	/* A name that begins with '?' is of a field that some kernels lack. */
	const char *fields[MAX_SOURCE_FIELDS];
	const char *filter;
	const char *old_name;
	/* The source is expected only if this exists beneath the root, as a module's folder does.
	 */
	const char *expected_with;
};

/* A NULL name ends the table. */
extern const struct side_source side_sources[];
/* This is the record that a stacktrace trigger writes. */
extern const struct side_source stack_source;

/* These are the kernel's masks for a bio's flags, which only BTF tells. */
struct bio_bits {
	uint32_t sync, meta, ahead, preflush, fua; /* of bi_opf */
	uint32_t was_queued;                       /* of bi_flags */
};

struct translator_options {
	const struct targets *targets; /* must outlive the translator */
	size_t cpu_count;
	size_t long_bytes; /* the kernel's */
	uint32_t stack_sampling;
	bool has_stacks; /* a stack follows each sleep */
	struct bio_bits bio_bits;
	void *arg;
	/* The events' stacks and cgroups last as long as the translator. */
	void (*deliver)(void *arg, const struct side_event *event);
};

struct translator *translator_create(const struct translator_options *options);
void translator_free(struct translator *translator);

/* Takes the text of the source's format file. Returns -EPROTO if it lacks a field that we need. */
int translator_add_source(struct translator *translator, const struct side_source *source,
			  const char *format);

/* Call the first before recording is switched on, and the second once it has been, at `time_ns`. */
void translator_find_sleepers(struct translator *translator);
void translator_report_sleepers(struct translator *translator, uint64_t time_ns);

void translator_feed(struct translator *translator, uint32_t cpu, uint64_t time_ns,
		     const uint8_t *record, size_t length);
/* All records up to this time have been fed. */
void translator_advance(struct translator *translator, uint64_t time_ns);
/* Records of the CPU are missing from the latest time that was given, up to `until_ns`. */
void translator_note_loss(struct translator *translator, uint32_t cpu, uint64_t count,
			  uint64_t until_ns);

/* Tells whether /proc can name threads, which it cannot from within another pid namespace. */
bool translator_has_proc(const struct translator *translator);
