/* Finds who submitted each bio and with what stack, which file it is for, and who dirtied that. */
#include <stdlib.h>

#include "analyze/track/waits/state.h"
#include "formats/context/file_index.h"

#define MAX_INODES (1 << 15)
#define MAX_UNQUEUED_BIOS (1 << 16)
/* Past these two limits new files go unnamed, so that a walk of a whole disk takes no more memory.
 */
#define MAX_OWNERS_WITH_FILES (1 << 18)
#define MAX_TEXTS (1 << 18)
/* A second writer takes a file over once it has dirtied this many more samples than the first. */
#define MAX_DIRTIER_VOTES 64

static uint64_t mix(uint64_t hash, uint64_t more)
{
	hash = (hash ^ more) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static uint64_t inode_key(const struct side_inode *identity)
{
	return identity->number ^ mix(0, identity->disk);
}

/* Two partitions of a disk may use one number, and then the later file takes the place. */
static bool is_other_file(const struct inode *inode, const struct side_inode *identity)
{
	return identity->device && inode->identity.device &&
	       identity->device != inode->identity.device;
}

struct inode *inode_find(struct wait_tracker *tracker, const struct side_inode *identity)
{
	struct inode *inode =
		identity->number ? map_get(&tracker->inodes, inode_key(identity)) : NULL;

	return inode && !is_other_file(inode, identity) ? inode : NULL;
}

static bool is_recent_inode(void *arg, void *value)
{
	return ((struct wait_tracker *)arg)->inode_uses - ((struct inode *)value)->used <
	       MAX_INODES / 2;
}

static struct inode *use_inode(struct wait_tracker *tracker, const struct side_inode *identity)
{
	struct inode *inode;

	if (!identity->number)
		return NULL;
	if (unlikely(tracker->inodes.count >= MAX_INODES))
		map_sweep(&tracker->inodes, is_recent_inode, free, tracker);
	inode = waits_check(tracker,
			    map_get_or_add(&tracker->inodes, inode_key(identity), sizeof(*inode)));
	if (!inode)
		return NULL;
	if (unlikely(is_other_file(inode, identity)))
		*inode = (struct inode){ 0 };
	if (!inode->identity.device)
		inode->identity = *identity;
	inode->used = ++tracker->inode_uses;
	return inode;
}

/*
 * An inode is also dirtied by a reader that changes its time, so that counts only until a page is
 * dirtied. Page 0 starts the vote again, since the number may now be another file's.
 */
void owners_dirty(struct wait_tracker *tracker, const struct thread *thread,
		  const struct side_event *side)
{
	struct inode *inode = side->thread.is_kernel ? NULL : use_inode(tracker, &side->file.inode);
	bool is_page = side->kind == SIDE_DIRTY_PAGE;

	if (!inode)
		return;
	if (!is_page || !side->file.page)
		inode->dirtier_votes = 0;
	if (!inode->dirtier_votes)
		inode->dirtier = thread->process;
	if (inode->dirtier != thread->process)
		inode->dirtier_votes--;
	else if (is_page && inode->dirtier_votes < MAX_DIRTIER_VOTES)
		inode->dirtier_votes++;
}

static uint64_t known_file_key(uint64_t number, const char *name)
{
	return mix(hash_string(name), number);
}

static void read_known_files(struct wait_tracker *tracker)
{
	const struct dispatcher_options *options = &tracker->dispatcher->options;
	const struct file_index *index = options->files ? options->files(options->arg) : NULL;

	tracker->has_read_files = true;
	for (size_t i = 0; index && i < index->file_count; i++) {
		const struct known_file *file = &index->files[i];
		const char *slash = strrchr(file->path, '/');

		dispatcher_check(
			tracker->dispatcher,
			map_put(&tracker->known_files,
				known_file_key(file->inode, slash ? slash + 1 : file->path),
				(void *)file));
	}
}

/* btrfs shows programs another device than it shows tracepoints, so only a disk's is compared. */
static void name_inode(struct wait_tracker *tracker, struct inode *inode, const char *name)
{
	uint64_t hash = known_file_key(inode->identity.number, name);
	const struct known_file *known;

	if (likely(inode->name_hash == hash))
		return;
	if (!tracker->has_read_files)
		read_known_files(tracker);
	known = map_get(&tracker->known_files, hash);
	inode->name_hash = hash;
	if (known && (known->device == inode->identity.device || !inode->identity.disk))
		inode->file = known->path;
	else if (tracker->texts.by_hash.count < MAX_TEXTS)
		inode->file = waits_text(tracker, name);
	else
		inode->file = NULL;
}

static const struct bio_owner *add_owner(struct wait_tracker *tracker, struct bio_owner like)
{
	uint64_t key = mix(mix(mix(0, (uintptr_t)like.submitter), (uintptr_t)like.dirtier),
			   (uintptr_t)like.cgroup);
	uint64_t key_with_file = mix(mix(mix(key, (uintptr_t)like.file), like.inode), like.disk);
	struct bio_owner *owner = map_get(&tracker->owners, like.inode ? key_with_file : key);

	if (likely(owner))
		return owner;
	if (tracker->owners.count >= MAX_OWNERS_WITH_FILES)
		like = (struct bio_owner){ like.process, like.submitter, like.dirtier,
					   like.cgroup };
	owner = waits_check(
		tracker,
		map_get_or_add(&tracker->owners, like.inode ? key_with_file : key, sizeof(*owner)));
	if (owner)
		*owner = like;
	return owner;
}

static const struct bio_owner *find_owner(struct wait_tracker *tracker, const struct thread *thread,
					  const struct side_event *side)
{
	struct bio_owner like = { thread->process, thread->process,
				  .cgroup = waits_cgroup(tracker, side->bio.cgroup) };
	struct inode *inode = use_inode(tracker, &side->bio.inode);

	if (inode) {
		name_inode(tracker, inode, side->text);
		like.file = inode->file;
		like.inode = inode->identity.number;
		like.disk = inode->identity.disk;
		like.dirtier = side->bio.categories & CATEGORY_WRITE ? inode->dirtier : NULL;
	}
	if (like.dirtier && side->thread.is_kernel)
		like.process = like.dirtier;
	return add_owner(tracker, like);
}

static uint64_t place_key(uint32_t device, uint64_t sector, uint32_t bytes)
{
	return mix(mix(0, sector), (uint64_t)device << 32 | bytes);
}

void owners_forget_unqueued(struct wait_tracker *tracker)
{
	map_free(&tracker->unqueued, NULL);
	pool_free(&tracker->submitted_bios);
	tracker->submitted_bios = (struct pool){ sizeof(struct submitted_bio) };
}

/* Some bios never get a Q, as when the capture has a mask, so the table is emptied when full. */
static void await_queue(struct wait_tracker *tracker, const struct submitted_bio *bio)
{
	uint64_t key = place_key(bio->device, bio->sector, bio->bytes);
	struct submitted_bio *copy;

	if (unlikely(tracker->unqueued.count >= MAX_UNQUEUED_BIOS))
		owners_forget_unqueued(tracker);
	copy = map_get(&tracker->unqueued, key);
	if (!copy) {
		if (!tracker->submitted_bios.spare && pool_reserve(&tracker->submitted_bios, 1)) {
			dispatcher_check(tracker->dispatcher, -ENOMEM);
			return;
		}
		copy = pool_take(&tracker->submitted_bios);
		dispatcher_check(tracker->dispatcher, map_put(&tracker->unqueued, key, copy));
	}
	*copy = *bio;
}

void owners_submit(struct wait_tracker *tracker, struct thread *thread,
		   const struct side_event *side)
{
	const struct bio_owner *owner = find_owner(tracker, thread, side);
	const struct side_bio *bio = &side->bio;

	thread->has_submitted = true;
	thread->device = NULL;
	thread->submitted.serial = 0;
	if (!owner || !(side->flags & SIDE_TRACED))
		return;
	thread->device = registry_device(tracker->dispatcher, bio->device);
	thread->submitted = (struct submitted_bio){ ++tracker->last_serial,
						    bio->sector,
						    waits_now(tracker),
						    owner,
						    bio->device,
						    bio->bytes };
	await_queue(tracker, &thread->submitted);
}

static void publish_submission(struct wait_tracker *tracker, struct thread *thread)
{
	struct submission *copy = publisher_add(&tracker->dispatcher->publisher, RECORD_SUBMISSION,
						waits_now(tracker), sizeof(*copy));

	if (copy)
		*copy = thread->submission;
	dispatcher_check(tracker->dispatcher,
			 map_put(&tracker->stack_by_bio, thread->submission.bio_id,
				 (void *)thread->submission.stack));
	thread->submission = (struct submission){ 0 };
}

/* Returns the thread's half of a submission if that is of the same bio, and else a blank one. */
static struct submission *submission_at(struct thread *thread, const struct device *device,
					uint64_t sector, uint32_t sectors)
{
	struct submission *half = &thread->submission;

	if (half->device != device || half->sectors != sectors ||
	    (sectors && thread->submission_sector != sector))
		*half = (struct submission){ .device = device, .sectors = sectors };
	thread->submission_sector = sector;
	return half;
}

void owners_add_stack(struct wait_tracker *tracker, struct thread *thread,
		      const struct side_event *side)
{
	const struct side_submission *raw = &side->submission;
	struct submission *half =
		submission_at(thread, registry_device(tracker->dispatcher, raw->device),
			      raw->sector, raw->bytes / SECTOR_BYTES);

	half->stack = waits_stack(tracker, raw->stack);
	half->weight = MAX(raw->weight, 1);
	if (half->stack && half->bio_id)
		publish_submission(tracker, thread);
}

static void join_stack(struct wait_tracker *tracker, struct thread *thread, const struct bio *bio)
{
	struct submission *half = submission_at(thread, bio->device, bio->sector, bio->sectors);

	half->bio_id = bio->id;
	half->origin = bio->origin;
	half->process = bio->process;
	half->op = bio->op;
	if (half->stack)
		publish_submission(tracker, thread);
}

static bool is_bio_of(const struct submitted_bio *submitted, const struct event *queue)
{
	return submitted->serial && submitted->device == queue->device &&
	       submitted->bytes == queue->block.bytes &&
	       (submitted->sector == queue->block.sector || !submitted->bytes);
}

/* A thread queues its own bio at once. Only io.max hands one to a worker that queues it later. */
static void claim(struct wait_tracker *tracker, struct thread *thread, struct bio *bio,
		  const struct event *queue)
{
	bool is_own = thread && is_bio_of(&thread->submitted, queue);
	uint64_t key =
		place_key(queue->device, is_own ? thread->submitted.sector : queue->block.sector,
			  queue->block.bytes);
	struct submitted_bio *waiting = map_get(&tracker->unqueued, key);

	if (is_own) {
		bio->owner = thread->submitted.owner;
		if (waiting && waiting->serial != thread->submitted.serial)
			waiting = NULL;
		thread->submitted.serial = 0;
	} else if (waiting) {
		struct thread *submitter =
			map_get(&tracker->threads, waiting->owner->submitter->pid);

		bio->owner = waiting->owner;
		if (bio->owner->submitter->pid != queue->pid)
			bio->held_ns = waits_now(tracker) - waiting->time_ns;
		if (submitter && submitter->submitted.serial == waiting->serial)
			submitter->submitted.serial = 0;
	}
	if (waiting)
		pool_give(&tracker->submitted_bios, map_remove(&tracker->unqueued, key));
}

void owners_queue(void *arg, struct bio *bio, const struct event *event)
{
	struct wait_tracker *tracker = arg;
	struct thread *thread = map_get(&tracker->threads, event->pid);

	if (event->kind != EVENT_QUEUE)
		return;
	claim(tracker, thread, bio, event);
	if (!tracker->dispatcher->totals.has_call_stacks)
		return;
	if (!thread) {
		struct side_thread identity = { .pid = event->pid };

		thread = waits_thread(tracker, &identity);
	}
	if (thread)
		join_stack(tracker, thread, bio);
}

void owners_end_request(struct wait_tracker *tracker, struct request *request)
{
	const struct bio *earliest = NULL;

	for (const struct part *part = request->parts; part; part = part->next) {
		struct bio *bio = part->bio;
		const struct call_stack *stack =
			tracker->stack_by_bio.count ? map_remove(&tracker->stack_by_bio, bio->id)
						    : NULL;

		if (stack)
			bio->stack_origin = stack->origin;
		request->stack_origin = request->stack_origin ?: bio->stack_origin;
		if (!earliest || bio->queued_ns < earliest->queued_ns)
			earliest = bio;
	}
	request->owner = earliest ? earliest->owner : NULL;
}

void owners_free(struct wait_tracker *tracker)
{
	map_free(&tracker->stack_by_bio, NULL);
	owners_forget_unqueued(tracker);
	map_free(&tracker->inodes, free);
	map_free(&tracker->known_files, NULL);
	map_free(&tracker->owners, free);
}
