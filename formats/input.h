/* The interfaces between a trace's files, the readers that decode them, and the merge. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/units.h"
#include "base/warnings.h"
#include "base/workers.h"
#include "formats/event.h"
#include "formats/stream/stream.h"

#define CPU_LIMIT 8192 /* the most that a kernel can have */
#define BATCH_EVENTS 1024
/* This much may precede the first event, such as a title, a mail, or damage. */
#define MAX_PROBE_BYTES (1024 * 1024)

/*
 * blkparse takes time zero from the first event that reaches it through a pipe. Earlier events that
 * arrive later wrap around, in its text and its dump. Readers give them their predecessor's time.
 */
#define MAX_WRAP_NS (3600 * NS_PER_S)

static inline bool time_has_wrapped(uint64_t time_ns)
{
	return time_ns > UINT64_MAX - MAX_WRAP_NS;
}

/* A source yields events. It is a reader, or a stage that owns and transforms another source. */
struct source {
	/* Works like trace_read(), but yields at most BATCH_EVENTS, and may give -EAGAIN. */
	int (*read)(struct source *source, const struct event **events, struct error *error);
	void (*free)(struct source *source);
};

static inline void source_free(struct source *source)
{
	if (source)
		source->free(source);
}

#define DEVICE_NAME_BYTES 32
#define MAX_NAMED_DEVICES 16384

/*
 * Some formats name a device and give no number. All inputs of a trace share this list, where the
 * first name is 0,1. Names never move, because one thread may read them while another adds.
 */
struct device_names {
	struct map by_name;
	char names[MAX_NAMED_DEVICES][DEVICE_NAME_BYTES];
};

/* Returns the name's device, or 0 if there are too many. With a NULL list, every name is 0,1. */
uint32_t device_names_add(struct device_names *names, const char *name);

struct input {
	const char *name; /* as messages call it */
	struct warnings *warnings;
	struct pipe_wait *pipe_wait;
	size_t buffer_bytes; /* its share of memory, which is small when files are many */
	struct device_names *device_names; /* may be NULL */
	struct workers *workers;           /* may be NULL; they unpack a compressed file */
	struct file_stream *file;
	struct stream *stream; /* the content, unpacked; owns `file` */
	uint32_t first_device; /* of the first event; only some readers set it */
	struct event first_io; /* the first event with a sector, without its payload */
};

struct reader {
	/* Tells whether content that starts with these bytes is in this format. More may follow. */
	bool (*recognises)(const uint8_t *bytes, size_t length);
	/* The input outlives the source. */
	int (*open)(struct source **source, struct input *input, struct error *error);
	/* May be NULL. Fails and says what is wrong, if the content is nearly this format. */
	int (*explain)(const struct input *input, struct error *error);
	/* A single file may hold each CPU's events in chunks rather than in time order. */
	bool may_be_chunked;
};

/* Returns the `buffer_bytes` for each input when this many are read at once. */
size_t input_buffer_share(size_t input_count);

void input_free(struct input *input);
/* Readers call this with each batch, to set `first_io`. */
void input_note_batch(struct input *input, const struct event *events, size_t count);
/* Warns, unless `count` is 0, that the times of so many events had wrapped. */
void input_report_wraps(const struct input *input, uint64_t count);

/* Merges sources that are each in time order and outlive `*merged`. Ties go as in blkparse. */
int merge_sources(struct source **merged, struct source *const *sources, size_t count);
