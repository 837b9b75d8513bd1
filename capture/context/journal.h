/*
 * Where a sampler's records go: appended to a side file, so that a kill loses only the latest, or
 * for a flight recorder kept in two pages of memory, of which the older is dropped when the newer
 * fills. One thread or child process writes; the capture's main thread may copy meanwhile.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct journal;

/* Takes the descriptor, even on failure. NULL without memory. */
struct journal *journal_create(int fd);
struct journal *journal_create_in_memory(size_t page_bytes);
void journal_free(struct journal *journal);

/* Takes the reference. A NULL record, as from a failed json_pack(), counts as a lack of memory. */
void journal_add(struct journal *journal, json_t *record);
/* Writes out what was added. After a failure nothing more is written. */
void journal_write(struct journal *journal);
/* The same, at the end of a round of sampling. */
void journal_flush(struct journal *journal);
/* 0, or the negative errno of the first failure. */
int journal_failure(const struct journal *journal);

/*
 * Returns true if it began a new page. The writer must then repeat, before its next flush, all that
 * later records rely on. That repetition does not count towards the page's size.
 */
bool journal_turn_page(struct journal *journal);
/* Appends the whole lines that are in memory to `target`. Returns 0 or a negative errno. */
int journal_copy(const struct journal *journal, struct journal *target);

bool journal_uses_descriptor(const struct journal *journal, int fd);
