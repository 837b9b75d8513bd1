/* What the files of this folder share. */
#pragma once

#include "analyze/party.h"
#include "analyze/views/waits/waits.h"
#include "base/index_array.h"
#include "base/ranking.h"

/* rows.c: a wait as a row of a table, and as JSON with the same keys. */
extern const struct column wait_columns[];
extern const size_t wait_column_count;
int wait_add_row(struct table *table, const struct wait *wait);
json_t *wait_json(const struct wait *wait);

/* Kernel threads also sleep uninterruptibly when they have nothing to do. */
static inline bool wait_is_idle(const struct wait *wait)
{
	return wait->process->is_kernel && wait->reason == REASON_OTHER;
}

/* wording.c */
struct words {
	char text[512];
};

struct words compose(const char *format, ...) PRINTF_LIKE(1, 2);
/* Returns "orders (orders.service)", or a kernel thread's whole name. */
struct words say_thread(const struct process *process);
/* Returns "backup, in /backup, dirtied them." */
struct words say_dirtier(const struct process *process);
/* Returns what follows "waited 3 s": "for commit 11 of the journal". */
struct words say_awaited(const struct wait *wait);
/* Returns a sentence: "During an fsync of app.db, orders waited 3 s for commit 11 of ...". */
struct words say_wait(const struct wait *wait);
/* Returns "a write of 4 KiB to app.db on sda, which spent 3 ms in the queue and ...". */
struct words say_awaited_request(const struct awaited_request *request);

/* totals.c: blocked time by party and reason. Zeroed is empty. */
struct wait_totals {
	struct index_array by_party;
	size_t party_limit; /* one more than the highest index */
};

int wait_totals_add(struct wait_totals *totals, const struct party *party, const struct wait *wait);
/* Returns the rows, with applications before kernel threads and the most blocked first. */
json_t *wait_totals_describe(const struct wait_totals *totals);
void wait_totals_free(struct wait_totals *totals);
#define TOTAL_COLUMN_COUNT 10
extern const struct column total_columns[TOTAL_COLUMN_COUNT];

/* history.c: the recent past, from which a wait is explained as it ends. Zeroed is empty. */
struct past_ring {
	char *items;
	size_t capacity; /* in bytes */
	uint64_t added;
};

struct past_request {
	uint64_t id;
	const struct device *device;
	const struct process *process;
	const char *file;
	int64_t issued_ns, ended_ns;
	uint32_t sectors;
	bool is_write, is_writeback;
};

struct past_note {
	int64_t time_ns;
	enum note_kind kind;
	uint32_t disk;
	char text[240];
};

struct history {
	struct parties parties;
	/* Long waits have their own ring, so that a flood of short ones does not push them out. */
	struct past_ring waits[2];
	struct past_ring requests, notes;
};

int history_add(struct history *history, const struct record *record);
/* Each returns the item that is `age` places before the newest, or NULL. */
const struct wait *history_wait(const struct history *history, size_t ring, uint64_t age);
const struct past_request *history_request(const struct history *history, uint64_t age);
const struct past_note *history_note(const struct history *history, uint64_t age);
void history_free(struct history *history);

#define HISTORY_RECORDS                                                                            \
	(RECORD_BIT(WAIT_ENDED) | RECORD_BIT(REQUEST_ENDED) | RECORD_BIT(KERNEL_NOTE))

/* overlap.c: what a device did for whom while a thread waited. */
#define MAX_NEIGHBOURS 32
#define MAX_NEIGHBOUR_IDS 5

struct neighbour {
	const struct party *party;
	const char *file; /* NULL if unknown, or if the party has too many files to list */
	double weight;    /* its service time, or its sectors */
	uint64_t requests, writes, writebacks, sectors;
	uint64_t ids[MAX_NEIGHBOUR_IDS]; /* the latest ones, the newest first */
};

struct overlap {
	struct neighbour list[MAX_NEIGHBOURS]; /* the heaviest first */
	size_t count;
	double weight;
	uint64_t requests;
	int64_t silence_ns; /* the longest time in which nothing completed */
};

/* Requests, slots of wbt and dirty pages are used up by the bulk of what others send. */
static inline bool wait_is_for_room(const struct wait *wait)
{
	return wait->reason == REASON_NO_TAG || wait->reason == REASON_DIRTY_LIMIT ||
	       wait->limit == LIMIT_WBT;
}

/* This weighs requests by their service time or, if the wait is for room, by their size. */
int overlap_find(struct overlap *overlap, struct history *history, const struct wait *wait,
		 int64_t from_ns, int64_t to_ns);

/* chain.c */
struct explained {
	json_t *json; /* wait_json(), with "summary", "chain" and the culprit's keys */
	const struct party *culprit; /* NULL unless another party caused most of the wait */
	double culprit_bytes_per_second;
};

/* Call this as the wait ends. `json` is NULL without memory. */
struct explained wait_explain(struct history *history, const struct wait *wait);

/* stalls.c: the stretches in which an application was held up. Zeroed is empty. */
struct stalls {
	struct map open; /* by party and kind of wait */
	struct ranking worst;
	struct index_array moved; /* by party */
};

int stalls_add_request(struct stalls *stalls, struct history *history,
		       const struct request *request);
int stalls_add_wait(struct stalls *stalls, struct history *history, const struct party *party,
		    const struct wait *wait);
json_t *stalls_describe(const struct stalls *stalls);
void stalls_free(struct stalls *stalls);
