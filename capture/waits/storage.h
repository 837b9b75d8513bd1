/* Side events are stored in files, or in a ring from which a flight recorder's dumps are made. */
#pragma once

#include "capture/context/context.h"
#include "capture/output/writer.h"
#include "formats/events/codec.h"

/* This encodes events into NAME.events.N. Its functions return 0 or -ENOMEM, except where said. */
struct side_files;

struct side_files_options {
	const struct context_output *output; /* needed only while they are opened */
	size_t count;
	bool compress;
};

/* The files are written by a thread of their own, through a bounded queue. */
int side_files_open(struct side_files **files, const struct side_files_options *options,
		    struct error *error);
/* SIDE_START and SIDE_END go in every file. */
int side_files_add(struct side_files *files, const struct side_event *event);
void side_files_flush(struct side_files *files);
/* Counts the encoded bytes so far. */
uint64_t side_files_bytes(const struct side_files *files);
/* This tells when they are written, and of any failure. After the last flush, end it. */
struct writer *side_files_writer(struct side_files *files);
void side_files_free(struct side_files *files);

/* The ring keeps the latest events, encoded. One thread adds to it, and another may replay it. */
struct side_ring;

struct side_ring *side_ring_create(uint64_t max_bytes);
int side_ring_add(struct side_ring *ring, const struct side_event *event);
/*
 * Adds the events of that span to the files. Sleeps that began earlier come first, and a part of
 * the span that the ring no longer holds is marked as lost.
 */
int side_ring_replay(struct side_ring *ring, struct side_files *files, uint64_t first_ns,
		     uint64_t until_ns);
void side_ring_free(struct side_ring *ring);
