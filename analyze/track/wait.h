/*
 * What the side stream adds to the records: waits, the owners of bios, stacks and the kernel's own
 * notes. docs/waits.md defines them. All strings are sanitized. They last for the whole pass, as
 * stacks and owners do, unless a comment says otherwise.
 */
#pragma once

#include "analyze/track/lifecycle.h"

enum wait_reason {
	REASON_READ,
	REASON_WRITE,
	REASON_FLUSH,
	REASON_JOURNAL,
	REASON_DIRTY_LIMIT,
	REASON_THROTTLED,
	REASON_NO_TAG,
	REASON_SWAP,
	REASON_RECLAIM,
	REASON_LOCK,
	REASON_FROZEN,
	REASON_OTHER,
	REASON_COUNT,
};

/* This says which limit made a thread wait, for REASON_THROTTLED and REASON_RECLAIM. */
enum wait_limit {
	LIMIT_NONE,
	LIMIT_IO_MAX,
	LIMIT_IOCOST,
	LIMIT_IO_LATENCY,
	LIMIT_IO_DEBT, /* iocost or io.latency, which both collect debts in the same place */
	LIMIT_WBT,
	LIMIT_MEMORY_HIGH,
};

/* This says what a stack was doing. */
enum stack_origin {
	ORIGIN_UNKNOWN, /* No stack was recorded. */
	ORIGIN_OTHER,
	ORIGIN_READ,
	ORIGIN_WRITE,
	ORIGIN_PAGE_FAULT,
	ORIGIN_FSYNC,
	ORIGIN_WRITEBACK,
	ORIGIN_JOURNAL,
	ORIGIN_SWAP,
	ORIGIN_DIRECT,
	ORIGIN_DISCARD,
	ORIGIN_RESYNC,
};

/* Each list is in the order of its enum. REASON_COUNT, LIMIT_NONE and ORIGIN_UNKNOWN have NULL. */
extern const char *const reason_names[];
extern const char *const limit_names[];
extern const char *const origin_names[];

struct call_stack {
	uint32_t index; /* dense from 0, for arrays */
	uint32_t depth;
	const char *function; /* the innermost frame that is more than a way to sleep; or NULL */
	uint8_t origin;       /* enum stack_origin */
	/* The rest says what a sleep with this stack waits for. */
	uint8_t reason; /* enum wait_reason */
	uint8_t limit;  /* enum wait_limit */
	bool awaits_io; /* Even if the reason is REASON_OTHER, a request ends the sleep. */
	bool awaits_page;
	bool in_fsync;
	bool syncs_all;       /* It asked for everyone's dirty pages, as sync and umount do. */
	const char *frames[]; /* the innermost first */
};

/* This says whose a bio is. Equal owners are equal pointers. */
struct bio_owner {
	/* This is the dirtier where a kernel thread wrote its pages, and else the submitter. */
	const struct process *process;
	const struct process *submitter; /* It is the true one even if a worker ran the Q. */
	const struct process *dirtier;   /* NULL unless the bio writes a file's pages */
	const char *cgroup;              /* the one that was charged, or NULL */
	const char *file; /* the path if --files recorded it, else the last part of it; or NULL */
	uint64_t inode;   /* 0 for direct I/O, swap and metadata */
	uint32_t disk;    /* Together with this, `inode` names a file. */
};

/* This is what a wait keeps of a request. Beneath dm or md, it is the disk's own request. */
struct awaited_request {
	uint64_t id; /* 0 if there is none */
	const struct device *device;
	const struct device *upper;    /* the device above, or NULL */
	const struct process *process; /* its owner's, or else its own */
	const char *file;              /* may be NULL */
	uint64_t sector;
	int64_t start_ns, ended_ns;
	int64_t queue_ns, service_ns, flush_ns; /* as in struct request */
	int64_t held_from_ns, held_ns;          /* This is how long io.max held it before its Q. */
	uint32_t sectors;
	int16_t error;
	uint8_t op; /* enum op; an empty write that asks for a flush is OP_FLUSH here */
	bool finished;
};

/* A wait is a thread's uninterruptible sleep, from its switch out to its wake-up. */
struct wait {
	uint64_t id; /* from 1, in the order in which waits began; the same on every run */
	const struct process *process;
	/* This is NULL if the wait is unfinished, or if an interrupt ended it. */
	const struct process *waker;
	/* This thread was making the commit that it waited for. It is NULL for any other wait. */
	const struct process *committer;
	const struct call_stack *stack; /* may be NULL */
	const struct device *device;    /* NULL if unknown or not traced */
	const char *file;               /* as in struct bio_owner */
	const struct process *dirtier;  /* of the page that was waited for; or NULL */

	int64_t start_ns, ended_ns; /* If it began before time zero, `start_ns` is 0. */
	int64_t duration_ns;        /* This includes any known time before zero. */
	/* It lasted at least this long. This is less than the duration if events were lost. */
	int64_t certain_ns;
	int64_t fsync_start_ns; /* of the fsync that it is part of, or TIME_ABSENT */
	const char *fsync_file; /* may be NULL */
	uint64_t commit;        /* the commit that it waited for or worked on, or 0 */
	uint64_t dirty_pages;   /* of the whole machine, for a wait at the dirty limit; else 0 */

	struct awaited_request request;
	bool woken_by_request; /* The wake-up came in the interrupt that completed `request`. */
	bool woken_by_interrupt;
	bool began_earlier; /* It began before the capture did. */
	bool finished;
	uint8_t reason; /* enum wait_reason */
	uint8_t limit;  /* enum wait_limit */
};

/* This is the stack with which a bio was queued. */
struct submission {
	uint64_t bio_id; /* as in struct bio */
	const struct device *device;
	struct origin origin;
	const struct process *process;
	const struct call_stack *stack;
	uint32_t sectors;
	uint32_t weight; /* about how many submissions this one stands for */
	uint8_t op;      /* enum op */
};

enum note_kind {
	NOTE_TIMEOUT,
	NOTE_REFUSED,
	NOTE_STATUS,
	NOTE_LOG_LINE,
};

/* This is a driver's trouble with a command, or a line of the kernel's log. */
struct kernel_note {
	enum note_kind kind;
	uint32_t disk; /* the number of the whole disk, which may not be traced; 0 for a message */
	char text[];   /* It lasts only as long as its batch. */
};
