/* Reads a capture, however it is named and stored, as one stream of events in time order. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/warnings.h"
#include "base/workers.h"
#include "formats/event.h"

struct trace;

/* What `iocap -o -` writes has the capture's other files attached. */
enum attachment_use {
	ATTACHMENTS_DROPPED,
	ATTACHMENTS_WHOLE, /* a pipe is read to its end before the first event is handed on */
	/* From a pipe, events come at once, with the meta file and the side stream only. */
	ATTACHMENTS_STREAMED,
};

/* Everything pointed to must outlive the trace. */
struct trace_options {
	const char *const *names; /* base names, files of a set, folders, merged files or "-" */
	size_t name_count;
	const char *directory; /* where relative names are looked for; may be NULL */
	/* As blkparse does, pass on a merged file's repeats, and order its ties by sequence. */
	bool keep_duplicates;
	/* May be NULL. They unpack files and, if `prefetch` is set, read them too. */
	struct workers *workers;
	/* Files may be read ahead. Their warnings then come at the end, even with no workers. */
	bool prefetch;
	/* The caller keeps so many of the workers busy by itself. */
	unsigned busy_workers;
	/* Merge in the capture's side stream, if it has one: see formats/events/side_event.h. */
	bool side_events;
	enum attachment_use attachments;
	struct warnings *warnings;
	/* May be NULL. Once it is set, a read that would wait ends the trace instead. */
	const volatile sig_atomic_t *stop;
};

int trace_open(struct trace **trace, const struct trace_options *options, struct error *error);
void trace_free(struct trace *trace);

/*
 * Points `events` at the next batch and returns its size, 0 at the end, or a negative errno.
 * The batch and its payloads last until the next call. A live trace gives short batches rather
 * than hold an event for a second. Time can step back where the input itself is out of order.
 */
int trace_read(struct trace *trace, const struct event **events, struct error *error);

/* Tells whether `side_events` found a side stream. */
bool trace_has_side_stream(const struct trace *trace);
/* Tells whether it comes from a pipe, so that output should be flushed after each batch. */
bool trace_is_live(const struct trace *trace);
/* Returns the share read so far, from 0 to 1, or a negative number if the size is unknown. */
double trace_progress(const struct trace *trace);

struct trace_file {
	const char *path; /* NULL for standard input */
	/* "sda" for dir/sda.blktrace.0: one pointer for a whole set. NULL outside a set. */
	const char *set;
};

/* The files include empty ones. Sets come in the order named, and their files by CPU. */
size_t trace_file_count(const struct trace *trace);
const struct trace_file *trace_file(const struct trace *trace, size_t index);
/* Returns the first set's path without a suffix ("dir/trace" for dir/trace.meta.json), or NULL. */
const char *trace_base_path(const struct trace *trace);
/*
 * Returns a path at which the attached file with this suffix can be opened, or NULL, and sets its
 * name for messages. Both last as long as the trace.
 */
const char *trace_attachment(const struct trace *trace, const char *suffix, const char **name);
/* Gets a hash of the files' content. Returns false for a pipe, which cannot be read twice. */
bool trace_fingerprint(const struct trace *trace, uint64_t *fingerprint);
/* Returns a name such as "sda" if the input or the name of a file tells it, and otherwise NULL. */
const char *trace_device_name(const struct trace *trace, uint32_t device);

/*
 * Fails if writing to `path`, or to standard output if that is NULL or "-", would replace or add to
 * a capture that is being read. That includes its side files, and those of `context_name` (may be
 * NULL), under any name. Every command calls this for each of its outputs.
 */
int trace_guard_output(const struct trace *trace, const char *context_name, const char *path,
		       struct error *error);
/* Does the same for an input that is no trace, such as a saved report. "-" is standard input. */
int file_guard_output(const char *input_path, const char *path, struct error *error);
