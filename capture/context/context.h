/*
 * The context is what a capture knows beyond its events: the machine and its devices
 * (NAME.meta.json), what each thread read and wrote, and which files were open.
 * docs/context-files.md has the formats. Sampling runs in the background, and no call here waits
 * long for it. Calls must not overlap. Times are on CLOCK_MONOTONIC.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/warnings.h"
#include "formats/context/layout.h"

struct context;

/* Nothing pointed to is needed once context_create() returns. */
struct context_options {
	/* The traced devices are in the kernel's encoding. A partition has its own number. */
	const uint32_t *devices;
	size_t device_count;
	char *const *command_line; /* NULL-terminated */
	bool masked;               /* some kinds of event are left out, so counts may differ */
	bool files;                /* record open files and their extents */
	const char *root;          /* holds proc, sys and etc; NULL for this machine's */
};

/* The output creates the files of one capture. A suffix is what follows the capture's name. */
struct context_output {
	void *arg;
	/* Returns the descriptor of a new, empty file, which the context closes. */
	int (*create)(void *arg, const char *suffix, struct error *error);
	/* Gives the file this content, atomically. */
	int (*replace)(void *arg, const char *suffix, const char *text, size_t length,
		       struct error *error);
};

struct context_losses {
	const uint64_t *by_cpu; /* events lost, indexed by CPU number */
	size_t cpu_count;
};

/* This describes one dump of a flight recorder. */
struct context_dump {
	const char *reason; /* "signal", "latency" or "error" */
	uint64_t first_ns;  /* of its oldest event */
	uint64_t last_ns;
	struct context_losses losses;
};

/*
 * The kernel's counters are read before and after tracing is switched on and off. They bound what
 * the trace should hold.
 */
enum context_moment {
	CONTEXT_BEFORE_ON,
	CONTEXT_AFTER_ON,
	CONTEXT_BEFORE_OFF, /* every event up to its latest mark must be in the trace */
	CONTEXT_AFTER_OFF,
	CONTEXT_MOMENTS,
};

/* Describes the machine. It creates no file. */
int context_create(struct context **context, const struct context_options *options,
		   struct error *error);
void context_free(struct context *context);

/* Reads the clocks and /proc/diskstats, and nothing else. */
void context_mark(struct context *context, enum context_moment moment);

/*
 * Writes the first NAME.meta.json and starts sampling; call it after CONTEXT_AFTER_ON. `output` is
 * copied. If it is NULL, the latest samples are kept in bounded memory for context_dump(). With
 * `files`, this forks a child that keeps none of the caller's descriptors.
 */
int context_start(struct context *context, const struct context_output *output,
		  struct error *error);

/*
 * Takes a last sample and replaces NAME.meta.json; call it after CONTEXT_AFTER_OFF. It warns if
 * sampling failed or did not end within a few seconds. `losses` may be NULL.
 */
int context_finish(struct context *context, const struct context_losses *losses,
		   struct warnings *warnings, struct error *error);

/* Writes all the context files of a dump. Sampling carries on. */
int context_dump(struct context *context, const struct context_output *output,
		 const struct context_dump *dump, struct error *error);
