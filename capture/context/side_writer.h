/*
 * A side writer appends JSON records to a side file, so that a kill loses only the latest. For a
 * flight recorder it keeps two segments in memory instead, and drops the older when the newer
 * fills. One thread or child process writes; the capture's main thread may copy meanwhile.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct side_writer;

/* Takes the descriptor, even on failure. Each returns NULL if memory runs out. */
struct side_writer *side_writer_create(int fd);
struct side_writer *side_writer_create_in_memory(size_t segment_bytes);
void side_writer_free(struct side_writer *writer);

/* Takes the reference. A NULL record, as from a failed json_pack(), counts as a lack of memory. */
void side_writer_add(struct side_writer *writer, json_t *record);
/* Writes out what was added. After a failure nothing more is written. */
void side_writer_write(struct side_writer *writer);
/* Does the same, at the end of a round of sampling. */
void side_writer_flush(struct side_writer *writer);
/* Returns 0, or the negative errno of the first failure. */
int side_writer_failure(const struct side_writer *writer);

/*
 * Returns true if it began a new segment. The caller must then repeat, before its next flush, all
 * that later records rely on. That repetition does not count towards the segment's size.
 */
bool side_writer_rotate(struct side_writer *writer);
/* Appends the whole lines that are in memory to `target`. Returns 0 or a negative errno. */
int side_writer_copy(const struct side_writer *writer, struct side_writer *target);

bool side_writer_uses_descriptor(const struct side_writer *writer, int fd);
