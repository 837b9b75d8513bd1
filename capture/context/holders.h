/* Walks the processes' descriptors and mappings, and records who holds which file. */
#pragma once

#include "capture/context/file_table.h"

/* Of one process in one round, so that it cannot keep the others waiting. */
#define DESCRIPTORS_IN_A_TURN 2048

struct holders;

/* The table and the journal must outlive it. */
struct holders *holders_create(int root, struct file_table *table, struct journal *journal);
void holders_free(struct holders *holders);

/*
 * One round over the processes that are new or have done I/O. After each it calls `carry_on`, as
 * file_table_revisit() does. Returns true if some process has descriptors left for the next round.
 */
bool holders_scan(struct holders *holders, int64_t now_ns, bool (*carry_on)(void *arg), void *arg);

/* For a new page of the journal: the next round records every holder again. */
void holders_forget(struct holders *holders);
