/* One file of a trace on its way from bytes to events, and the interfaces along that way. */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "base/warnings.h"
#include "formats/event.h"
#include "formats/stream/stream.h"

#define CPU_LIMIT 8192 /* the kernel's own */
#define BATCH_EVENTS 1024

/*
 * blkparse takes time zero from the first event that reaches it through a pipe. Earlier events that
 * arrive later wrap around, in its text and its dump. Readers give them their predecessor's time.
 */
#define MAX_WRAP_NS (3600 * NS_PER_S)

static inline bool time_has_wrapped(uint64_t time_ns)
{
	return time_ns > UINT64_MAX - MAX_WRAP_NS;
}

/* Anything that yields events: a reader, or a stage that owns another source and works on it. */
struct source {
	/* As trace_read(), at most BATCH_EVENTS at a time, but gives -EAGAIN rather than wait. */
	int (*read)(struct source *source, const struct event **events, struct error *error);
	void (*close)(struct source *source);
};

static inline void source_free(struct source *source)
{
	if (source)
		source->close(source);
}

struct input {
	const char *name; /* as messages call it */
	struct warnings *warnings;
	struct waiting *waiting;
	size_t buffer_bytes; /* its share of memory, which is small when files are many */
	struct file_stream *file;
	struct stream *stream; /* the content, unpacked; owns `file` */
	uint32_t first_device; /* that of the first event read, for readers that tell */
	struct event first_io; /* likewise the first with a sector, or zeroed; has no payload */
};

struct reader {
	/* Whether content that starts with these bytes is in this format. More may follow. */
	bool (*recognises)(const uint8_t *bytes, size_t length);
	/* The input outlives the source. */
	int (*open)(struct source **source, struct input *input, struct error *error);
	/* May be NULL. Fails if content that no reader recognised is nearly this format. */
	int (*explain)(const struct input *input, struct error *error);
	/* A single file may hold each CPU's events in chunks rather than in time order. */
	bool may_be_chunked;
};

extern const struct reader blktrace_reader, text_reader, tracedat_reader;

/* The `buffer_bytes` of each of so many inputs that are read at once. */
size_t input_buffer_share(size_t input_count);

/*
 * Opens `path`, or standard input if that is NULL, and finds its reader. The fields before `file`
 * must be set. An empty file gives no reader, and content that is no trace gives -EMEDIUMTYPE.
 * Whatever the result, the input must be closed.
 */
int input_open(struct input *input, const char *path, const struct reader **reader,
	       struct error *error);
void input_free(struct input *input);
/* Sets `first_io`. */
void input_note_batch(struct input *input, const struct event *events, size_t count);
/* Warns, unless `count` is 0, that the times of so many events had wrapped. */
void input_report_wraps(const struct input *input, uint64_t count);
