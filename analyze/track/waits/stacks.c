/* Reads from a kernel stack what the thread was doing, and what a sleep there waits for. */
#include <fnmatch.h>
#include <stdlib.h>

#include "analyze/track/waits/state.h"
#include "base/array.h"

const char *const reason_names[] = { "read",      "write",  "flush", "journal", "dirty-limit",
				     "throttled", "no-tag", "swap",  "reclaim", "lock",
				     "frozen",    "other",  NULL };
const char *const limit_names[] = {
	NULL, "io.max", "iocost", "io.latency", "iocost or io.latency", "wbt", "memory.high"
};
const char *const origin_names[] = { NULL,         "other",  "read",      "write",
				     "page-fault", "fsync",  "writeback", "journal",
				     "swap",       "direct", "discard",   "resync" };

/*
 * Each list holds shell patterns for function names, parted by spaces. A compiler's suffix, such as
 * ".isra.0", is cut off first. Where kernels renamed or inlined a function, all its forms are here.
 */

/* clang-format off */
#define WAYS_TO_SLEEP \
	"__schedule schedule schedule_* io_schedule* blk_io_schedule *bit_wait* *wait_on_bit* " \
	"*wait_for_common* wait_for_completion* folio_wait_bit* wait_on_page_bit* rq_qos_wait " \
	"percpu_rwsem_wait *percpu_down_read rwsem_down_* down down_* __down* *mutex_lock* " \
	"msleep usleep_range* submit_bio_wait blk_wait_io __switch_to*"
#define LOCKS "rwsem_down_* *mutex_lock* __down __down_common down percpu_down_write"
#define PERCPU_LOCKS "percpu_rwsem_wait *percpu_down_read"
/* These take a file system's freeze protection, in a function that is always inlined. */
#define FREEZE_TAKERS \
	"vfs_* mnt_want_write* *page_mkwrite *sb_start_* do_iter_write do_*truncate aio_write " \
	"io_write do_splice* do_sendfile kernel_write xfs_trans_alloc *xfs*fault start_transaction " \
	"*evict_inode ovl_* backing_file_* f2fs_*mkwrite"
#define IO_WAITS \
	"io_schedule* blk_io_schedule blk_wait_io submit_bio_wait wait_for_completion_io* " \
	"xfs_buf_iowait *xfs_buf_submit inode_dio_wait btrfs_start_ordered_extent*"
#define PAGE_WAITS "folio_wait_writeback* wait_on_page_writeback*"
#define FSYNCS \
	"*_sync_file *_fsync *fsync_range *_fdatasync generic_write_sync *sys_msync"
#define SYNCS_OF_ALL \
	"ksys_sync sync_filesystem sync_inodes_sb freeze_super generic_shutdown_super *sys_syncfs"

/* The innermost frame that matches one of these gives the reason. */
static const struct rule {
	const char *patterns;
	enum wait_reason reason;
	enum wait_limit limit;
} causes[] = {
	{ "wbt_wait", REASON_THROTTLED, LIMIT_WBT },
	{ "ioc_rqos_throttle", REASON_THROTTLED, LIMIT_IOCOST },
	{ "*blkcg_iolatency_throttle", REASON_THROTTLED, LIMIT_IO_LATENCY },
	{ "blkcg_maybe_throttle_*", REASON_THROTTLED, LIMIT_IO_DEBT },
	{ "blk_mq_get_tag", REASON_NO_TAG },
	{ "balance_dirty_pages*", REASON_DIRTY_LIMIT },
	{ "*mem_cgroup_handle_over_high reclaim_high", REASON_RECLAIM, LIMIT_MEMORY_HIGH },
	{ "reclaim_throttle throttle_direct_reclaim shrink_*_list shrink_node shrink_slab "
	  "*try_to_free_*pages __alloc_pages_slowpath __alloc_pages_direct_* mem_cgroup_oom*",
	  REASON_RECLAIM },
	{ "do_swap_page shmem_swapin* swapin_readahead swap_readpage* swap_read_folio*",
	  REASON_SWAP },
	{ "jbd2_log_wait_commit jbd2_complete_transaction wait_transaction_* "
	  "add_transaction_credits start_this_handle __jbd2_log_wait_for_space "
	  "jbd2_log_do_checkpoint jbd2_journal_lock_updates jbd2_journal_wait_updates "
	  "do_get_write_access jbd2_fc_* "
	  "xlog_* xfs_log_force* xfs_log_reserve xfs_buf_wait_unpin *xfs_iunpin_wait "
	  "btrfs_sync_log wait_log_commit btrfs_commit_transaction wait_for_commit "
	  "wait_current_trans btrfs_wait_for_commit f2fs_issue_checkpoint f2fs_write_checkpoint",
	  REASON_JOURNAL },
};

/* If there is no such cause and the thread waits for I/O, the innermost of these says which. */
static const struct rule directions[] = {
	{ "blkdev_issue_flush", REASON_FLUSH },
	{ PAGE_WAITS " *sync_dirty_buffer btrfs_start_ordered_extent* blkdev_issue_* xfs_bwrite",
	  REASON_WRITE },
	{ "jbd2_journal_commit_transaction", REASON_JOURNAL },
	{ "filemap_fault filemap_read filemap_get_pages *read_cache_* *_read_iter *_dio_read* "
	  "*_bread* ext4_read_bh* __ext4_get_inode_loc ext4_wait_block_bitmap xfs_buf_read* "
	  "read_extent_buffer_pages __block_write_begin* ext4_block_write_begin",
	  REASON_READ },
	{ "*_dio_write* *direct_write", REASON_WRITE },
};

/* The innermost frame that matches one of these gives the origin. */
static const struct {
	const char *patterns;
	enum stack_origin origin;
} origins[] = {
	{ "swap_read* *swap_write* swapin_readahead do_swap_page shmem_swapin* shrink_*_list",
	  ORIGIN_SWAP },
	{ "kjournald2 jbd2_journal_commit_transaction jbd2_log_do_checkpoint xlog_* xfsaild "
	  "btrfs_commit_transaction btrfs_sync_log f2fs_write_checkpoint", ORIGIN_JOURNAL },
	{ "*iomap_dio_rw *blkdev_direct_IO* __blockdev_direct_IO", ORIGIN_DIRECT },
	{ "*blkdev_issue_discard blk_ioctl_discard *_trim_fs", ORIGIN_DISCARD },
	{ "md_do_sync", ORIGIN_RESYNC },
	{ FSYNCS, ORIGIN_FSYNC },
	{ "wb_workfn *sys_sync_file_range " SYNCS_OF_ALL, ORIGIN_WRITEBACK },
	{ "handle_mm_fault", ORIGIN_PAGE_FAULT },
	{ "filemap_read filemap_splice_read vfs_read *sys_readahead", ORIGIN_READ },
	{ "vfs_write *_write_iter", ORIGIN_WRITE },
};
/* clang-format on */

static bool matches(const char *patterns, const char *frame)
{
	char name[128], pattern[64];

	*(char *)mempcpy(name, frame, MIN(strcspn(frame, ". "), sizeof(name) - 1)) = '\0';
	for (size_t length; *patterns; patterns += length + (patterns[length] == ' ')) {
		length = strcspn(patterns, " ");
		*(char *)mempcpy(pattern, patterns, length) = '\0';
		if (!fnmatch(pattern, name, 0))
			return true;
	}
	return false;
}

/* Matching is slow and stacks share most frames, so each function is matched once. */
struct function {
	const char *name;
	const struct rule *cause, *direction;
	enum stack_origin origin;
	enum trait {
		IS_WAY_TO_SLEEP = 1 << 0,
		IS_LOCK = 1 << 1,
		IS_PERCPU_LOCK = 1 << 2,
		TAKES_FREEZE_LOCK = 1 << 3,
		AWAITS_IO = 1 << 4,
		AWAITS_PAGE = 1 << 5,
		IS_FSYNC = 1 << 6,
		SYNCS_ALL = 1 << 7,
		IS_KNOWN = 1 << 8,
	} traits;
};

static const struct rule *find_rule(const struct rule *rules, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (matches(rules[i].patterns, name))
			return &rules[i];
	return NULL;
}

static const struct function *find_function(struct wait_tracker *tracker, const char *raw)
{
	static const char *const by_trait[] = { WAYS_TO_SLEEP, LOCKS,        PERCPU_LOCKS,
						FREEZE_TAKERS, IO_WAITS,     PAGE_WAITS,
						FSYNCS,        SYNCS_OF_ALL, "[!?]*" };
	struct function *function = waits_check(
		tracker, map_get_or_add(&tracker->functions, (uintptr_t)raw, sizeof(*function)));

	if (!function || function->name)
		return function;
	function->name = waits_text(tracker, raw);
	function->cause = find_rule(causes, ARRAY_SIZE(causes), raw);
	function->direction = find_rule(directions, ARRAY_SIZE(directions), raw);
	for (size_t i = 0; i < ARRAY_SIZE(origins) && !function->origin; i++)
		if (matches(origins[i].patterns, raw))
			function->origin = origins[i].origin;
	for (size_t i = 0; i < ARRAY_SIZE(by_trait); i++)
		function->traits |= matches(by_trait[i], raw) << i;
	return function->name ? function : NULL;
}

/* What the frames of one stack say together. */
struct reading {
	const struct function *sleeper; /* the innermost that is more than a way to sleep */
	const struct rule *cause, *direction;
	unsigned traits;
	unsigned inner_traits; /* of the frames up to the sleeper */
};

static void read_frame(struct reading *reading, const struct function *function)
{
	if (!reading->sleeper) {
		reading->inner_traits |= function->traits;
		if (function->traits & IS_KNOWN && !(function->traits & IS_WAY_TO_SLEEP))
			reading->sleeper = function;
	}
	reading->traits |= function->traits;
	/* A cgroup above memory.high reclaims before it sleeps, and both are its limit's doing. */
	if (!reading->cause || (reading->cause->reason == REASON_RECLAIM && function->cause &&
				function->cause->limit == LIMIT_MEMORY_HIGH))
		reading->cause = function->cause;
	if (!reading->direction)
		reading->direction = function->direction;
}

static enum wait_reason reason_of(const struct reading *reading)
{
	if (reading->inner_traits & IS_PERCPU_LOCK)
		return reading->sleeper && reading->sleeper->traits & TAKES_FREEZE_LOCK
			       ? REASON_FROZEN
			       : REASON_LOCK;
	if (reading->inner_traits & IS_LOCK)
		return REASON_LOCK;
	if (reading->cause)
		return reading->cause->reason;
	return reading->direction && reading->inner_traits & AWAITS_IO ? reading->direction->reason
								       : REASON_OTHER;
}

static void conclude(struct call_stack *stack, const struct reading *reading)
{
	stack->function = reading->sleeper ? reading->sleeper->name : NULL;
	stack->origin = stack->origin ?: ORIGIN_OTHER;
	stack->reason = reason_of(reading);
	if (reading->cause && stack->reason == reading->cause->reason)
		stack->limit = reading->cause->limit;
	/* Threads that wait for a tag or at a limit count as waiting for I/O too, but have sent
	 * none. */
	stack->awaits_io = reading->inner_traits & AWAITS_IO && stack->reason != REASON_NO_TAG &&
			   stack->reason != REASON_THROTTLED &&
			   stack->reason != REASON_DIRTY_LIMIT && stack->reason != REASON_RECLAIM;
	stack->awaits_page = reading->traits & AWAITS_PAGE;
	stack->in_fsync = reading->traits & IS_FSYNC;
	stack->syncs_all = reading->traits & SYNCS_ALL;
}

static struct call_stack *read_stack(struct wait_tracker *tracker, const struct stack *raw)
{
	struct call_stack *stack = waits_check(
		tracker, calloc(1, sizeof(*stack) + raw->depth * sizeof(*stack->frames)));
	struct reading reading = { 0 };

	if (!stack)
		return NULL;
	stack->index = tracker->stack_count++;
	for (const struct function *function;
	     stack->depth < raw->depth &&
	     (function = find_function(tracker, raw->frames[stack->depth]));) {
		stack->frames[stack->depth++] = function->name;
		stack->origin = stack->origin ?: function->origin;
		read_frame(&reading, function);
	}
	conclude(stack, &reading);
	return stack;
}

/* A stack without a single name, as when kallsyms was hidden, says nothing and counts as none. */
const struct call_stack *waits_stack(struct wait_tracker *tracker, const struct stack *raw)
{
	struct call_stack **stack;

	if (!raw)
		return NULL;
	if (array_reserve(tracker->stacks, tracker->stack_capacity, (size_t)raw->index + 1))
		return waits_check(tracker, NULL);
	stack = &tracker->stacks[raw->index];
	if (unlikely(!*stack))
		*stack = read_stack(tracker, raw);
	return *stack && (*stack)->function ? *stack : NULL;
}
