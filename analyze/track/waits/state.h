/* The state of the tracker of waits, which only the files of this folder see. */
#pragma once

#include "analyze/track/tracker.h"
#include "base/pool.h"
#include "base/units.h"
#include "formats/events/side_event.h"

/* A bio between its submission and its Q. */
struct submitted_bio {
	uint64_t serial; /* 0 if there is none */
	uint64_t sector;
	int64_t time_ns;
	const struct bio_owner *owner;
	uint32_t device, bytes;
};

struct thread {
	const struct process *process;
	struct side_thread identity; /* `process` was made from this */
	int64_t seen_ns;

	bool is_asleep;
	struct wait wait;
	int64_t slept_ns; /* Unlike the wait's start, this may lie before time zero. */
	struct side_inode awaited_inode; /* of the page that it said it would wait for */
	struct side_pause pause;

	struct side_inode fsync_inode;
	int64_t fsync_start_ns; /* TIME_ABSENT outside an fsync */
	uint64_t commit;
	int64_t commit_ended_ns; /* INT64_MAX while it is committing */

	struct submitted_bio submitted; /* its latest, until that is queued */
	const struct device *device;    /* of its latest bio; NULL if that device is not traced */
	bool has_submitted;
	/* A Q and its stack come in either order, so this holds the one that came first. */
	struct submission submission;
	uint64_t submission_sector;
};

struct inode {
	struct side_inode identity;
	const char *file;
	uint64_t name_hash;
	const struct process *dirtier;
	uint32_t dirtier_votes;
	uint64_t used; /* the tracker's `inode_uses` at its latest use */
	struct awaited_request latest;
};

struct wait_tracker {
	struct dispatcher *dispatcher;
	struct string_pool texts;
	struct map cgroups;         /* from the side stream's path to the sanitized one */
	struct map functions;       /* by the side stream's name */
	struct call_stack **stacks; /* by the side stream's index */
	size_t stack_capacity, stack_count;

	struct map threads; /* by pid */
	size_t sweep_threads_at;
	uint64_t last_id;
	int64_t lost_until_ns;
	struct map committers; /* from a file system's device to its journal's process */
	struct wait *in_flight;
	size_t in_flight_capacity;

	struct map inodes;
	uint64_t inode_uses;
	struct map known_files; /* by inode number, from --files */
	bool has_read_files;
	struct map owners;
	struct map unqueued; /* of struct submitted_bio, by place */
	struct pool submitted_bios;
	uint64_t last_serial;
	struct map stack_by_bio; /* by the ids of bios in flight */

	struct awaited_request *completions; /* the latest on each CPU */
	size_t completion_capacity;
	struct awaited_request latest_metadata;
};

static inline int64_t waits_now(const struct wait_tracker *tracker)
{
	return tracker->dispatcher->now_ns;
}

/* Passes on `pointer`, and ends the pass if it is NULL for lack of memory. */
static inline void *waits_check(struct wait_tracker *tracker, const void *pointer)
{
	if (unlikely(!pointer))
		dispatcher_check(tracker->dispatcher, -ENOMEM);
	return (void *)pointer;
}

/* Returns the device only if the trace already names it. */
static inline const struct device *waits_device(const struct wait_tracker *tracker, uint32_t number)
{
	return number ? map_get(&tracker->dispatcher->registry.device_by_number, number) : NULL;
}

/* threads.c. Each of these returns NULL on failure, or if there is nothing to return. */
const char *waits_text(struct wait_tracker *tracker, const char *raw);
const char *waits_cgroup(struct wait_tracker *tracker, const char *raw);
struct thread *waits_thread(struct wait_tracker *tracker, const struct side_thread *identity);

/* stacks.c */
const struct call_stack *waits_stack(struct wait_tracker *tracker, const struct stack *raw);

/* owners.c */
struct inode *inode_find(struct wait_tracker *tracker, const struct side_inode *identity);
void owners_dirty(struct wait_tracker *tracker, const struct thread *thread,
		  const struct side_event *side);
void owners_submit(struct wait_tracker *tracker, struct thread *thread,
		   const struct side_event *side);
void owners_add_stack(struct wait_tracker *tracker, struct thread *thread,
		      const struct side_event *side);
void owners_queue(void *tracker, struct bio *bio, const struct event *event);
void owners_end_request(struct wait_tracker *tracker, struct request *request);
void owners_forget_unqueued(struct wait_tracker *tracker);
void owners_free(struct wait_tracker *tracker);

/* sleeps.c */
void sleep_begin(struct wait_tracker *tracker, struct thread *thread,
		 const struct side_event *side);
/* `waker` is NULL for an interrupt. */
void sleep_end(struct wait_tracker *tracker, const struct thread *waker,
	       const struct side_event *side);
void sleeps_note_request(void *tracker, struct request *request);
void sleeps_note_loss(struct wait_tracker *tracker, uint64_t until_clock_ns);
/* Lists the unfinished waits in `in_flight`, kernel threads first, and returns their number. */
size_t sleeps_in_flight(struct wait_tracker *tracker);

/* notes.c */
void notes_publish(struct wait_tracker *tracker, const struct side_event *side);
