/*
 * The bios, requests, devices and processes that records are about. docs/definitions.md defines
 * each figure. Times are nanoseconds from time zero, and never step back.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "formats/event.h"

/* This stands for a moment or a span whose events were not recorded. */
#define TIME_ABSENT INT64_C(-1)

static inline int64_t time_between(int64_t from_ns, int64_t to_ns)
{
	return from_ns == TIME_ABSENT || to_ns == TIME_ABSENT ? TIME_ABSENT : to_ns - from_ns;
}

enum op {
	OP_READ,
	OP_WRITE, /* with empty flushes, write-zeroes and zone operations, as in diskstats */
	OP_DISCARD,
	OP_FLUSH,       /* a cache flush that the block layer sent: no bio, only service time */
	OP_PASSTHROUGH, /* in no kernel counter; only service time */
	OP_COUNT,
};

static inline bool op_has_bios(enum op op)
{
	return op <= OP_DISCARD;
}

enum outcome {
	OUTCOME_COMPLETED,  /* with or without an error */
	OUTCOME_UNFINISHED, /* the trace ended first */
	OUTCOME_LOST,       /* its events went missing, or too much was in flight */
};

/* The last thing known to have happened to a request. */
enum stage {
	STAGE_REMAPPED,  /* A: on its way to this device */
	STAGE_SUBMITTED, /* Q: no request yet, and on a bio-based device there never is one */
	STAGE_WAITING,   /* G, I or R: in the queue, or held for a preflush */
	STAGE_IN_DEVICE, /* D */
	STAGE_FLUSHING,  /* its data is written and it awaits its last C */
};

/* Each list is in the order of its enum and ends with NULL. */
extern const char *const op_names[];
extern const char *const outcome_names[];
extern const char *const stage_names[];

/* A thread under one name. After an exec or a reused pid, the same pid has a new record. */
struct process {
	uint32_t pid;
	uint32_t thread_group;             /* 0 if unknown */
	uint32_t index;                    /* dense from 0, for arrays */
	char name[PROCESS_NAME_BYTES + 1]; /* sanitized; empty if the trace has not said */
	/* These come from the capture's samples, and are NULL if unknown. */
	const char *program; /* the name of its process, if it is not the main thread */
	const char *cgroup;
	const char *command; /* the role that its title names: "postgres: checkpointer" */
	bool is_kernel;      /* Only a side stream tells this. */
};

/* `events`, `duration_ns` and `sequence_gaps` are as of the latest snapshot, or the end. */
struct trace_totals {
	uint64_t events;                 /* block events only */
	uint64_t zero_ns;                /* time zero on the trace's own clock */
	int64_t duration_ns;             /* the time of the latest event */
	int64_t wall_zero_ns;            /* time zero in ns since 1970, or TIME_ABSENT */
	uint64_t loss_marks;             /* places where the capture says that it lost events */
	uint64_t events_lost;            /* how many, where the marks say */
	uint64_t sequence_gaps;          /* sequence numbers that are missing */
	bool has_waits, has_call_stacks; /* Each is set once a side stream with them begins. */
};

struct depth {
	uint32_t queued;    /* requests between G and D, or waiting for a flush */
	uint32_t in_device; /* requests between D and C, device flushes included */
};

/* These counts are as of the latest snapshot, or the end. Orphans are counted only at the end. */
struct device_tally {
	uint64_t events[BLOCK_EVENT_KINDS]; /* by enum event_kind */
	uint64_t orphans;                   /* events that matched nothing */
	uint64_t orphans_at_start; /* those of them that belong to I/O older than the trace */
	uint64_t reordered;        /* events that came after their request's C: clock skew */
	uint64_t lost;             /* requests judged lost */
	uint64_t pushed_out;       /* those dropped because too much was in flight */
	uint64_t unfinished;
};

struct device {
	uint32_t number;
	uint32_t index;       /* dense from 0, for arrays */
	char label[16];       /* "8,0" */
	char name[48];        /* "sda", sanitized; empty if unknown */
	char kernel_name[32]; /* "dm-0" where `name` is "vg-root"; sanitized; empty if unknown */
	bool has_requests;    /* some event was a request's, not a bio's */
	const struct device *disk; /* if this is a partition that a remap has shown; or NULL */
	/* A disk lists its partitions through these. */
	const struct device *first_partition, *next_partition;
	/*
	 * This has a bit for each kind of block event that the trace records for the device. Some
	 * are known without an event: under multipath another device's event stands in, and a disk
	 * that hung in a capture with no mask would have shown its C.
	 */
	uint32_t seen_kinds;
	struct device_tally tally;
	bool lacks_remaps; /* Its I/O reaches the traced devices beneath with no A. */

	/* The rest comes from the capture's meta file, and is 0 without one. */
	uint32_t holder; /* the number of a traced volume that is made of it */
	/* It is a loop device on a traced disk, which has other users too. */
	bool is_counted_beneath;
	uint64_t in_flight_at_end; /* as the kernel counted */
};

struct trace_devices {
	const struct device *const *list; /* by index */
	size_t count;
};

static inline bool device_saw(const struct device *device, enum event_kind kind)
{
	return device->seen_kinds >> kind & 1;
}

/* A partition or an untraced volume is not traced: it appears only in remaps. */
static inline bool device_is_traced(const struct device *device)
{
	return device_saw(device, EVENT_QUEUE) || device_saw(device, EVENT_ISSUE) ||
	       device_saw(device, EVENT_COMPLETE);
}

/* On dm, md or zram, each bio or piece of one counts as a request with only a total time. */
static inline bool device_is_bio_based(const struct device *device)
{
	return device_is_traced(device) && !device->has_requests;
}

static inline bool device_is_dm(const struct device *device)
{
	return !strncmp(device->kernel_name, "dm-", strlen("dm-"));
}

static inline const char *device_title(const struct device *device)
{
	return device->name[0] ? device->name : device->label;
}

/* Where I/O was before it reached its device. All zero if it was submitted there directly. */
struct origin {
	const struct device *upper; /* the dm or md device above, traced or not; or NULL */
	/* The partition of this device that it came through; or NULL. */
	const struct device *partition;
	/* This is the request above, if that device is traced, which also counts this I/O. */
	uint64_t upper_id;
};

/* Returns whether a traced device above has counted this I/O too. */
static inline bool origin_is_traced(const struct origin *origin)
{
	return origin->upper && (origin->upper_id || origin->upper->lacks_remaps);
}

struct bio_owner;

struct bio {
	const struct device *device;
	const struct process *process; /* the submitter at the top of the stack */
	struct origin origin;
	uint64_t sector;
	uint32_t sectors;
	uint32_t categories; /* of its Q */
	int64_t queued_ns;
	uint64_t id;              /* the request id that it had before any merge */
	const struct device *top; /* the highest dm or md device that its remaps name, or NULL */
	uint64_t top_sector;      /* where its first sector lies there */
	/* Only a side stream tells these two. They are NULL and 0 without one. */
	const struct bio_owner *owner;
	int64_t held_ns; /* how long io.max held it before its Q */
	/* The rest is final in RECORD_BIO_ENDED. */
	int64_t ended_ns;
	int64_t below_ns; /* how long traced devices beneath held any of it, or TIME_ABSENT */
	uint32_t splits;
	int16_t error;
	uint8_t op;           /* enum op */
	uint8_t outcome;      /* enum outcome: the worst of its pieces' */
	uint8_t stack_origin; /* enum stack_origin */
};

enum joined {
	JOINED_FIRST, /* the request was allocated for it */
	JOINED_BACK,
	JOINED_FRONT,
	JOINED_SILENTLY, /* without an event: a discard's range, or a trace without merges */
};

/* A bio, or one piece of a split bio, within a request. */
struct part {
	struct part *next;
	struct bio *bio;
	uint64_t sector;
	uint32_t sectors;
	uint8_t joined;    /* enum joined; a request merge leaves it as it was */
	int64_t merged_ns; /* its M or F, or TIME_ABSENT */
};

struct request {
	uint64_t id; /* from 1, in order of arrival, with gaps; the same on every run */
	const struct device *device;
	/* This submitted its earliest Q, at the top of the stack. With no Q it is pid 0. */
	const struct process *process;
	struct origin origin;
	struct part *parts;            /* NULL if no Q was recorded */
	const struct bio_owner *owner; /* of its earliest bio; set when it ends; may be NULL */
	uint64_t sector;
	uint32_t sectors;
	uint32_t sectors_done; /* what diskstats counts: the sum of its C events */
	uint32_t categories;   /* of its first event: FLUSH and FUA as submitted */
	uint32_t bios;

	/* These are moments. */
	int64_t queued_ns;      /* the earliest Q */
	int64_t allocated_ns;   /* G; after a request merge, the earlier one */
	int64_t inserted_ns;    /* the first I */
	int64_t preflushed_ns;  /* when the preflush let it go on */
	int64_t issued_ns;      /* the first D */
	int64_t last_issued_ns; /* the last D */
	int64_t data_done_ns;   /* the C that finished its data */
	int64_t ended_ns;       /* the last C; if not completed, when the tracker gave up on it */
	int64_t first_event_ns; /* never absent */
	int64_t last_event_ns;  /* never absent */

	/* These spans are set when it ends. All are absent unless it completed. */
	int64_t total_ns;
	int64_t queue_ns;
	int64_t service_ns;
	int64_t flush_ns;

	/* Together, these four are what diskstats counts as merges. */
	uint32_t back_merges;
	uint32_t front_merges;
	uint32_t request_merges;
	uint32_t silent_merges;

	uint32_t requeues;
	uint32_t queued_on_arrival;    /* the device's depth.queued at its first event */
	uint32_t in_device_on_arrival; /* the device's depth.in_device at its first event */
	uint32_t in_device_on_issue;   /* depth.in_device at its last D, itself included */
	int16_t error;                 /* the first in its C events: see request_error_name() */
	uint8_t op;                    /* enum op */
	uint8_t stage;                 /* enum stage */
	uint8_t outcome;               /* enum outcome */
	uint8_t stack_origin;          /* enum stack_origin; set when it ends */
	/*
	 * This is set only in snapshots, if the request would be judged lost were the trace to end
	 * now. Leave such a request out of time in flight, or one missing C reads as a busy disk.
	 */
	bool seems_lost;
};

/* Returns "EIO" and the like, or NULL if the request did not fail or its error has no name. */
const char *request_error_name(const struct request *request);

/* The one answer to when a request began: at its earliest Q or, with none, at its first event. */
static inline int64_t request_start_ns(const struct request *request)
{
	return request->queued_ns != TIME_ABSENT ? request->queued_ns : request->first_event_ns;
}

/* This tells a request's first D from those that follow a requeue. */
static inline bool request_is_first_issue(const struct request *request)
{
	return !request->requeues || request->issued_ns == request->last_issued_ns;
}

static inline uint32_t request_merges(const struct request *request)
{
	return request->back_merges + request->front_merges + request->request_merges +
	       request->silent_merges;
}

/* diskstats starts its clock at G. Without one, the first event is the nearest thing. */
static inline int64_t request_accounted_from(const struct request *request)
{
	return request->allocated_ns != TIME_ABSENT ? request->allocated_ns
						    : request->first_event_ns;
}

/* Requests are ranked and plotted by total time, or else by service time. Both may be absent. */
static inline int64_t request_latency(const struct request *request)
{
	return request->total_ns != TIME_ABSENT ? request->total_ns : request->service_ns;
}

/* This is an ended request's latency or, if it is unfinished, the time that it has taken so far. */
static inline int64_t request_waited(const struct request *request)
{
	return request->outcome == OUTCOME_UNFINISHED ? request->ended_ns - request->first_event_ns
						      : request_latency(request);
}
