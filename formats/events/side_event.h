/*
 * What the kernel tells of threads, files and drivers, beside the block events. `iocap --waits`
 * stores these in the side stream, NAME.events.CPU, which docs/side-stream.md describes.
 */
#pragma once

#include "formats/event.h"

#define MAX_STACK_FRAMES 64
#define MAX_SIDE_TEXT_BYTES 1024 /* with the terminator */

/* The order fixes the codes on disk, so new kinds go at the end. */
enum side_kind {
	/* Each file begins with this. The text says what could not be recorded, and why. */
	SIDE_START = EVENT_FIRST_SIDE_KIND,
	/* Recording stopped. The files of a killed capture lack this. */
	SIDE_END,
	/* Side events are missing from now until `lost.until_ns`. Block events are not affected. */
	SIDE_LOST,

	/* The thread left the CPU for an uninterruptible sleep. */
	SIDE_SLEEP,
	/* The thread ended the SIDE_SLEEP of `wake.pid`. Other wake-ups are not recorded. */
	SIDE_WAKE,

	/*
	 * The thread submitted a bio, which io.max may yet hold back. Its Q follows, perhaps from a
	 * worker. The text is the last part of the file's name, if it has one.
	 */
	SIDE_BIO,
	/* The thread queued a bio. Its Q, with the same pid, is just before or just after. */
	SIDE_SUBMISSION,

	/* These bracket fsync and fdatasync. Without kprobes, XFS and btrfs give no end. */
	SIDE_FSYNC_BEGIN,
	SIDE_FSYNC_END,
	/* jbd2 gives both of these, and btrfs only the end. */
	SIDE_COMMIT_BEGIN,
	SIDE_COMMIT_END,
	/* The thread asked XFS to write its log. `commit.number` is the LSN, or 0 for all of it. */
	SIDE_LOG_FORCE,

	/* A flusher began a pass. The text is the kernel's reason: "background", "sync", ... */
	SIDE_WRITEBACK_PASS,
	/* These bracket a flusher's work on one inode. Only the end has `pages`. */
	SIDE_WRITEBACK_BEGIN,
	SIDE_WRITEBACK_END,
	/* The thread is about to sleep until a page of `file` has been written. */
	SIDE_PAGE_WAIT,
	/* The thread dirtied a clean inode. It may have changed only a time, even by reading. */
	SIDE_DIRTY_INODE,
	/* The thread dirtied a page of `file`. Only pages at multiples of DIRTY_PAGE_STEP show. */
	SIDE_DIRTY_PAGE,
	/* The thread is about to sleep at the limit on dirty pages. */
	SIDE_DIRTY_PAUSE,

	/*
	 * In these four the thread is the one that changed, as it is afterwards. `task.pid` is the
	 * parent of a fork, and whoever made a move. The text of an exec is the program's path.
	 */
	SIDE_FORK,
	SIDE_EXEC,
	SIDE_EXIT,
	SIDE_CGROUP_MOVE,

	/* A SCSI command timed out, was refused by its host, or ended with a result other than 0.
	 */
	SIDE_SCSI_TIMEOUT,
	SIDE_SCSI_REFUSED,
	SIDE_SCSI_RESULT,
	/* An NVMe command ended with a status other than 0, or after retries. */
	SIDE_NVME_STATUS,
	/* The text is a line of the kernel's log. */
	SIDE_KERNEL_MESSAGE,

	SIDE_KIND_LIMIT,
};

#define DIRTY_PAGE_STEP 64

enum side_flag {
	/* It happened in an interrupt. The thread is zeroed, since it was only a bystander. */
	SIDE_IN_INTERRUPT = 1 << 0,
	/* The sleep began before the capture or the dump did. See `sleep.earlier_ns`. */
	SIDE_ALREADY_ASLEEP = 1 << 1,
	/* Events were lost during the sleep, so this wake-up may belong to a later one. */
	SIDE_AFTER_LOSS = 1 << 2,
	/* The bio's device is among those traced, so a Q is to be expected. */
	SIDE_TRACED = 1 << 3,
	/* The bio's first page is a process's own memory: this is direct I/O or swap. */
	SIDE_ANONYMOUS = 1 << 4,
	SIDE_DATASYNC = 1 << 5,
};

/* What a capture recorded. */
enum side_feature {
	FEATURE_SLEEPS = 1 << 0,
	FEATURE_SLEEP_STACKS = 1 << 1,
	FEATURE_SUBMISSION_STACKS = 1 << 2,
	FEATURE_BIOS = 1 << 3,
	FEATURE_FSYNC = 1 << 4,
	FEATURE_JOURNAL = 1 << 5,
	FEATURE_WRITEBACK = 1 << 6,
	FEATURE_TASKS = 1 << 7,
	FEATURE_DRIVERS = 1 << 8,
	FEATURE_MESSAGES = 1 << 9,
};

/* Equal stacks are equal pointers, and so are equal frames. They last as long as the trace. */
struct stack {
	uint32_t index; /* counts from 0 in the order met, for tables kept by stack */
	uint32_t depth;
	const char *frames[]; /* function names, the innermost first; "?" for an unknown one */
};

struct side_thread {
	const char *cgroup; /* "/a/b", or NULL if unknown; lasts and compares as a frame does */
	uint32_t pid;
	uint32_t tgid;                 /* 0 if unknown */
	char name[PROCESS_NAME_BYTES]; /* terminated; empty if unknown */
	bool is_kernel;
};

/*
 * Some tracepoints name only the disk, so match inodes by `disk` and `number`, and by `device` when
 * both have one. On btrfs the disk is always 0. Numbers are reused within milliseconds.
 */
struct side_inode {
	uint64_t number; /* 0 if there is no file */
	uint32_t device; /* the file system's, or 0 if unknown */
	uint32_t disk;   /* the whole disk that holds that device, or 0 */
};

struct side_start {
	uint32_t features;  /* enum side_feature */
	uint32_t missing;   /* those that were asked for, and could not be had in full */
	uint32_t cpu_count; /* how many files the stream has */
};

struct side_lost {
	uint64_t count;    /* 0 if unknown */
	uint64_t until_ns; /* UINT64_MAX if the rest of a file is missing */
};

struct side_sleep {
	const struct stack *stack; /* may be NULL */
	uint64_t earlier_ns;       /* how long it had already slept; 0 if it had not, or unknown */
};

struct side_wake {
	uint32_t pid;
};

/* `device` and `sector` are as the Q has them. An untraced device is given as its whole disk. */
struct side_bio {
	uint64_t sector;
	uint32_t device;
	uint32_t bytes;
	struct side_inode inode; /* of the first page; none for direct I/O, swap and metadata */
	const char *cgroup;      /* the one charged, which for writeback is the inode's; or NULL */
	uint32_t categories;     /* read, write, flush, sync, ahead, meta, discard and FUA */
};

struct side_submission {
	uint64_t sector;
	uint32_t device;
	uint32_t bytes;
	const struct stack *stack;
	uint32_t weight; /* about how many submissions this one stands for */
};

/* The body of the fsync and writeback kinds, of SIDE_PAGE_WAIT and of the two dirtying kinds. */
struct side_file {
	struct side_inode inode; /* a pass has only the disk, and an fsync's end may have nothing */
	const char *cgroup;      /* of writeback; may be NULL */
	uint64_t page;           /* the index of the page waited for or dirtied */
	uint64_t pages;          /* how many were written */
	uint32_t error;          /* of an fsync: an errno, or 0 */
};

struct side_commit {
	uint64_t number;
	uint32_t device, disk; /* as in struct side_inode */
};

struct side_pause {
	uint64_t pause_ns;
	uint64_t dirty_pages, limit_pages;
	const char *cgroup; /* may be NULL */
	uint32_t disk;
};

struct side_task {
	uint32_t pid;
};

struct side_driver {
	uint64_t sector;  /* on the whole disk; known only for SCSI's reads and writes */
	uint32_t bytes;   /* 0 if `sector` is unknown */
	uint32_t disk;    /* 0 if the command was for none */
	uint32_t status;  /* SCSI's result, with the host's byte at bit 16; or NVMe's status */
	uint32_t sense;   /* key << 16 | ASC << 8 | ASCQ, where the kernel gives them */
	uint32_t opcode;  /* SCSI's */
	uint32_t retries; /* NVMe's */
};

struct side_event {
	uint64_t time_ns;
	const char *text; /* never NULL; lasts as long as the event's batch */
	/* Every event describes its thread as it was at that moment. */
	struct side_thread thread;
	uint32_t cpu;
	uint8_t kind;  /* enum side_kind */
	uint8_t flags; /* enum side_flag */
	union {
		struct side_start start;
		struct side_lost lost;
		struct side_sleep sleep;
		struct side_wake wake;
		struct side_bio bio;
		struct side_submission submission;
		struct side_file file;
		struct side_commit commit;
		struct side_pause pause;
		struct side_task task;
		struct side_driver driver;
	};
};

/*
 * In a trace, a side event has its time, CPU, pid and kind where every event has them. Its payload
 * is the whole struct side_event, at any alignment, and then the text.
 */
static inline struct side_event side_event_of(const struct event *event)
{
	struct side_event side;

	memcpy(&side, event->payload, sizeof(side));
	side.text = (const char *)event->payload + sizeof(side);
	return side;
}
