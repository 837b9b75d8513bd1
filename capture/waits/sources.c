/* Lists the tracepoints and probes of the side stream, and says what each one's record means. */
#include <stdlib.h>

#include "base/units.h"
#include "capture/waits/firing.h"

#define MAX_ERRNO 4095
/* The low bits of a page's mapping mark memory that belongs to no file. */
#define MAPPING_IS_ANONYMOUS 1

enum bio_operation {
	BIO_READ,
	BIO_WRITE,
	BIO_FLUSH,
	BIO_DISCARD,
};

static struct traced_thread *named_thread(struct translator *translator, struct firing *firing,
					  uint32_t pid, size_t name_index)
{
	struct traced_thread *thread = thread_table_get(&translator->threads, pid);

	if (thread) {
		const char *name = firing_string(firing, name_index);

		stpncpy(thread->identity.name, name, PROCESS_NAME_BYTES - 1);
	}
	return thread;
}

static void deliver_sleep(struct translator *translator, struct side_event *event)
{
	struct traced_thread *thread = thread_table_get(&translator->threads, event->thread.pid);

	if (thread) {
		thread->asleep_since_ns = MAX(translator->time_ns, 1);
		translator_deliver(translator, event, thread);
	}
}

static void on_switch(struct translator *translator, struct firing *firing)
{
	firing->event.thread.pid = firing->pid;
	named_thread(translator, firing, firing->pid, 0);
	if (translator->options.has_stacks)
		translator->stackless[firing->event.cpu] = firing->event;
	else
		deliver_sleep(translator, &firing->event);
}

/* The event takes its stack's time, which is when a sleeper really leaves the CPU. */
static void on_stack(struct translator *translator, struct firing *firing)
{
	struct side_event *event = &translator->stackless[firing->event.cpu];
	size_t offset = firing->layout->fields[1].offset,
	       long_bytes = translator->options.long_bytes;
	size_t depth = MIN(firing_number(firing, 0), (firing->length - offset) / long_bytes);
	const struct stack *stack;

	if (!event->kind || event->thread.pid != firing->pid)
		return;
	stack = symbols_stack(&translator->symbols, firing->record + offset, depth, long_bytes);
	if (event->kind == SIDE_SLEEP) {
		event->sleep.stack = stack;
		deliver_sleep(translator, event);
	} else if (stack) {
		event->submission.stack = stack;
		translator_deliver(translator, event,
				   thread_table_get(&translator->threads, firing->pid));
	}
	event->kind = 0;
}

/* Returns false if the thread is in no uninterruptible sleep. */
static bool end_sleep(struct translator *translator, struct firing *firing, uint32_t pid)
{
	struct traced_thread *thread = map_get(&translator->threads.threads, pid);

	if (!thread || !thread->asleep_since_ns)
		return false;
	if (thread->asleep_since_ns <= translator->lost_until_ns)
		firing->event.flags |= SIDE_AFTER_LOSS;
	thread->asleep_since_ns = 0;
	firing->event.wake.pid = pid;
	firing_deliver(translator, firing);
	return true;
}

static void on_waking(struct translator *translator, struct firing *firing)
{
	uint32_t pid = firing_number(firing, 0);

	if (!end_sleep(translator, firing, pid))
		translator->early_wakers[pid % WAKER_SLOTS] =
			(struct early_waker){ pid, firing->pid, firing->event.flags };
}

/*
 * sched_waking names the waker, but on another CPU it can fire just before the sleeper's switch.
 * sched_wakeup never does. Without it, such a sleep would last until the next unrelated wake-up.
 */
static void on_wakeup(struct translator *translator, struct firing *firing)
{
	uint32_t pid = firing_number(firing, 0);
	const struct early_waker *waker = &translator->early_wakers[pid % WAKER_SLOTS];

	firing->pid = waker->woken == pid ? waker->pid : 0;
	firing->event.flags = waker->woken == pid ? waker->flags : 0;
	end_sleep(translator, firing, pid);
}

static struct side_inode inode_on_device(struct translator *translator, uint32_t device,
					 uint64_t number)
{
	return (struct side_inode){ number, device,
				    device ? device_table_place(&translator->devices, device).disk
					   : 0 };
}

static const char *cgroup_of(const struct translator *translator, uint64_t id)
{
	return map_get(&translator->threads.cgroups, id);
}

static uint32_t bio_categories(const struct bio_bits *bits, uint32_t flags)
{
	static const uint32_t by_operation[] = { [BIO_READ] = CATEGORY_READ,
						 [BIO_WRITE] = CATEGORY_WRITE,
						 [BIO_FLUSH] = CATEGORY_FLUSH,
						 [BIO_DISCARD] = CATEGORY_DISCARD };
	uint8_t operation = flags;

	return (operation < ARRAY_SIZE(by_operation) ? by_operation[operation] : 0) |
	       (flags & bits->sync ? CATEGORY_SYNC : 0) | (flags & bits->meta ? CATEGORY_META : 0) |
	       (flags & bits->ahead ? CATEGORY_AHEAD : 0) | (flags & bits->fua ? CATEGORY_FUA : 0) |
	       (flags & bits->preflush ? CATEGORY_FLUSH : 0);
}

enum {
	BIO_DEV,
	BIO_SECTOR,
	BIO_BYTES,
	BIO_OPF,
	BIO_FLAGS,
	BIO_CGROUP,
	BIO_MAPPING,
	BIO_INO,
	BIO_FS,
	BIO_NAME
};

/*
 * A fetch that faults leaves a number as the ring buffer had it, but a string empty. The name lies
 * beyond the inode, so it proves that the inode was read. The page may still be a user's buffer in
 * tmpfs, which is not the file that the I/O is for.
 */
static void find_owner(struct translator *translator, struct firing *firing)
{
	uint32_t device = firing_number(firing, BIO_FS);

	if (firing_number(firing, BIO_MAPPING) & MAPPING_IS_ANONYMOUS) {
		firing->event.flags |= SIDE_ANONYMOUS;
	} else if (*firing_string(firing, BIO_NAME) &&
		   device_table_place(&translator->devices, device).holds_files) {
		firing->event.bio.inode =
			inode_on_device(translator, device, firing_number(firing, BIO_INO));
		firing->event.text = firing->text;
	}
}

static void on_bio(struct translator *translator, struct firing *firing)
{
	struct side_bio *bio = &firing->event.bio;
	uint32_t device = firing_number(firing, BIO_DEV);
	struct device_place place = device_table_place(&translator->devices, device);
	const struct target *target;

	/* The rest of a split bio is submitted again, and gets no second Q. */
	if (firing_number(firing, BIO_FLAGS) & translator->options.bio_bits.was_queued)
		return;
	bio->bytes = firing_number(firing, BIO_BYTES);
	bio->sector = firing_number(firing, BIO_SECTOR) + (bio->bytes ? place.first_sector : 0);
	target = targets_find(translator->options.targets, device)
			 ?: device_table_target(&translator->devices, place.disk, bio->sector,
						bio->bytes);
	bio->device = target ? target->number : place.disk;
	firing->event.flags |= target ? SIDE_TRACED : 0;
	bio->categories =
		bio_categories(&translator->options.bio_bits, firing_number(firing, BIO_OPF));
	bio->cgroup = cgroup_of(translator, firing_number(firing, BIO_CGROUP));
	if (bio->bytes && bio->categories & (CATEGORY_READ | CATEGORY_WRITE))
		find_owner(translator, firing);
	firing_deliver(translator, firing);
}

static void on_queue(struct translator *translator, struct firing *firing)
{
	struct side_submission *submission = &firing->event.submission;
	const struct target *target;

	submission->sector = firing_number(firing, 1);
	submission->bytes = firing_number(firing, 2) * SECTOR_BYTES;
	/* Sampling goes by the sector, and always keeps sector 0, which every flush has. */
	submission->weight = submission->sector ? translator->options.stack_sampling : 1;
	target = device_table_target(&translator->devices, firing_number(firing, 0),
				     submission->sector, submission->bytes);
	submission->device = target ? target->number : 0;
	firing->event.kind = target ? SIDE_SUBMISSION : 0;
	firing->event.thread.pid = firing->pid;
	named_thread(translator, firing, firing->pid, 3);
	translator->stackless[firing->event.cpu] = firing->event;
}

/* The fields are the device, the inode, datasync and the result. Sources list those they have. */
static void on_inode(struct translator *translator, struct firing *firing)
{
	uint32_t error = -(uint32_t)firing_number(firing, 3);

	firing->event.file.inode =
		inode_on_device(translator, firing_number(firing, 0), firing_number(firing, 1));
	firing->event.flags |= firing_number(firing, 2) ? SIDE_DATASYNC : 0;
	firing->event.file.error = error <= MAX_ERRNO ? error : 0;
	firing_deliver(translator, firing);
}

static void on_commit(struct translator *translator, struct firing *firing)
{
	struct side_inode place = inode_on_device(translator, firing_number(firing, 0), 0);

	firing->event.commit =
		(struct side_commit){ firing_number(firing, 1), place.device, place.disk };
	firing_deliver(translator, firing);
}

/* A backing device is named "8:16" after its disk, or else like "btrfs-1". */
static uint32_t backing_disk(struct firing *firing)
{
	char *rest;
	uint32_t major = strtoul(firing_string(firing, 0), &rest, 10);

	return major && *rest == ':' ? device_number(major, strtoul(rest + 1, NULL, 10)) : 0;
}

/* NFS, FUSE and 9p have backing devices too, whose inodes could be mistaken for btrfs's. */
static bool is_on_a_disk(struct firing *firing)
{
	firing->event.file.inode.disk = backing_disk(firing);
	return firing->event.file.inode.disk || !strncmp(firing->text, "btrfs-", strlen("btrfs-"));
}

/* The fields are the backing device, the inode, the page, the cgroup and the pages written. */
static void on_writeback(struct translator *translator, struct firing *firing)
{
	struct side_file *file = &firing->event.file;

	if (!is_on_a_disk(firing))
		return;
	file->inode.number = firing_number(firing, 1);
	file->page = firing_number(firing, 2);
	file->cgroup = cgroup_of(translator, firing_number(firing, 3));
	file->pages = firing_number(firing, 4);
	firing_deliver(translator, firing);
}

static void on_dirty_inode(struct translator *translator, struct firing *firing)
{
	if (device_table_place(&translator->devices, firing_number(firing, 0)).holds_files)
		on_inode(translator, firing);
}

static void on_writeback_pass(struct translator *translator, struct firing *firing)
{
	/* Later kernels number the rarer reasons differently. */
	static const char *const reasons[] = { "background", "vmscan", "sync", "periodic" };
	uint64_t reason = firing_number(firing, 1);

	if (!is_on_a_disk(firing))
		return;
	firing->event.text = reason < ARRAY_SIZE(reasons) ? reasons[reason] : "other";
	firing->event.file.cgroup = cgroup_of(translator, firing_number(firing, 2));
	firing_deliver(translator, firing);
}

static void on_dirty_pause(struct translator *translator, struct firing *firing)
{
	firing->event.pause =
		(struct side_pause){ firing_number(firing, 1) * NS_PER_MS, firing_number(firing, 2),
				     firing_number(firing, 3),
				     cgroup_of(translator, firing_number(firing, 4)),
				     backing_disk(firing) };
	firing_deliver(translator, firing);
}

/* A child has its parent's name, unless the kernel names it at birth, as it does its own threads.
 */
static void on_fork(struct translator *translator, struct firing *firing)
{
	uint32_t pid = firing_number(firing, 0);

	thread_table_fork(&translator->threads, thread_table_get(&translator->threads, firing->pid),
			  pid, firing_number(firing, 2));
	firing->event.task.pid = firing->pid;
	translator_deliver(translator, &firing->event, named_thread(translator, firing, pid, 1));
}

static void on_rename(struct translator *translator, struct firing *firing)
{
	named_thread(translator, firing, firing_number(firing, 0) ?: firing->pid, 1);
}

static void on_exec(struct translator *translator, struct firing *firing)
{
	struct traced_thread *thread = thread_table_get(&translator->threads, firing->pid);

	/* The kernel's own helpers, such as modprobe, are forked by kernel threads. */
	if (thread)
		thread->identity.is_kernel = false;
	firing->event.text = firing_string(firing, 0);
	translator_deliver(translator, &firing->event, thread);
}

static void on_exit_begun(struct translator *translator, struct firing *firing)
{
	translator_deliver(translator, &firing->event,
			   named_thread(translator, firing, firing->pid, 0));
}

/* A thread can still sleep and write after its exit has begun, so it is forgotten only here. */
static void on_task_freed(struct translator *translator, struct firing *firing)
{
	thread_table_remove(&translator->threads, firing_number(firing, 0));
}

/* The fields are the hierarchy, the cgroup's id and path, and for a move the thread and its name.
 */
static void on_cgroup(struct translator *translator, struct firing *firing)
{
	struct traced_thread *thread;
	const char *path;

	if (firing_number(firing, 0) != translator->threads.hierarchy)
		return;
	path = thread_table_add_cgroup(&translator->threads, firing_number(firing, 1),
				       firing_string(firing, 2));
	thread = named_thread(translator, firing, firing_number(firing, 3), 4);
	if (!thread)
		return;
	thread_table_move(&translator->threads, thread, path);
	firing->event.task.pid = firing->pid;
	translator_deliver(translator, &firing->event, thread);
}

/* A module's functions may lie where another's did. */
static void on_module(struct translator *translator, struct firing *firing)
{
	(void)firing;
	symbols_free(&translator->symbols);
}

static void read_scsi_range(struct side_driver *driver, const uint8_t *command, size_t length,
			    uint32_t block_bytes)
{
	uint64_t block, blocks;

	if (length >= 10 &&
	    (driver->opcode == 0x28 || driver->opcode == 0x2a)) { /* READ, WRITE (10) */
		block = load_be32(command + 2);
		blocks = load_be16(command + 7);
	} else if (length >= 16 && (driver->opcode == 0x88 || driver->opcode == 0x8a)) { /* (16) */
		block = load_be64(command + 2);
		blocks = load_be32(command + 10);
	} else {
		return;
	}
	driver->sector = block * (block_bytes / SECTOR_BYTES);
	driver->bytes = blocks * block_bytes;
}

#define SCSI_FIELDS(result)                                                                        \
	{                                                                                          \
		"host_no", "channel", "id", "lun", result, "opcode", "cmnd", "?sense_key", "?asc", \
			"?ascq"                                                                    \
	}

static void on_scsi(struct translator *translator, struct firing *firing)
{
	const uint64_t address[] = { firing_number(firing, 0), firing_number(firing, 1),
				     firing_number(firing, 2), firing_number(firing, 3) };
	struct side_driver *driver = &firing->event.driver;
	uint32_t block_bytes;
	size_t length;
	const uint8_t *command = firing_bytes(firing, 6, &length);

	driver->disk = device_table_scsi_disk(&translator->devices, address, &block_bytes);
	driver->status = firing_number(firing, 4);
	driver->opcode = firing_number(firing, 5);
	driver->sense = firing_number(firing, 7) << 16 | firing_number(firing, 8) << 8 |
			firing_number(firing, 9);
	read_scsi_range(driver, command, length, block_bytes);
	firing_deliver(translator, firing);
}

static void on_nvme(struct translator *translator, struct firing *firing)
{
	firing->event.driver.disk =
		device_table_named_disk(&translator->devices, firing_string(firing, 0));
	firing->event.driver.status = firing_number(firing, 1);
	firing->event.driver.retries = firing_number(firing, 2);
	firing_deliver(translator, firing);
}

static void on_message(struct translator *translator, struct firing *firing)
{
	firing->event.text = firing_string(firing, 0);
	firing_deliver(translator, firing);
}

#define NONE "?"
#define EXT4 .expected_with = "sys/fs/ext4"
#define XFS .expected_with = "sys/fs/xfs"
#define BTRFS .expected_with = "sys/fs/btrfs"
#define F2FS .expected_with = "sys/fs/f2fs"
#define SCSI .expected_with = "sys/bus/scsi"

const struct side_source stack_source = {
	"ftrace", "kernel_stack", .translate = on_stack, { "size", "caller" }
};

/* No system call is traced, because one such tracepoint slows down all the others. */
const struct side_source side_sources[] = {
	{ "sched", "sched_waking", FEATURE_SLEEPS, SIDE_WAKE, on_waking, { "pid" } },
	{ "sched", "sched_wakeup", FEATURE_SLEEPS, SIDE_WAKE, on_wakeup, { "pid" } },
	{ "sched",
	  "sched_switch",
	  FEATURE_SLEEPS,
	  SIDE_SLEEP,
	  on_switch,
	  { "prev_comm" },
	  "prev_state & 2" },
	{ "block",
	  "block_bio_queue",
	  FEATURE_SUBMISSION_STACKS,
	  SIDE_SUBMISSION,
	  on_queue,
	  { "dev", "sector", "nr_sector", "comm" } },
	{ NULL,
	  "bio",
	  FEATURE_BIOS,
	  SIDE_BIO,
	  on_bio,
	  { "dev", "sector", "bytes", "opf", "flags", "?cgroup", "mapping", "ino", "fs", "name" } },

	{ "ext4",
	  "ext4_sync_file_enter",
	  FEATURE_FSYNC,
	  SIDE_FSYNC_BEGIN,
	  on_inode,
	  { "dev", "ino", "datasync" },
	  EXT4 },
	{ "ext4",
	  "ext4_sync_file_exit",
	  FEATURE_FSYNC,
	  SIDE_FSYNC_END,
	  on_inode,
	  { "dev", "ino", NONE, "ret" },
	  EXT4 },
	{ "xfs",
	  "xfs_file_fsync",
	  FEATURE_FSYNC,
	  SIDE_FSYNC_BEGIN,
	  on_inode,
	  { "dev", "ino" },
	  XFS },
	{ NULL,
	  "xfs_file_fsync",
	  FEATURE_FSYNC,
	  SIDE_FSYNC_END,
	  on_inode,
	  { NONE, NONE, NONE, "ret" },
	  XFS },
	{ "btrfs",
	  "btrfs_sync_file",
	  FEATURE_FSYNC,
	  SIDE_FSYNC_BEGIN,
	  on_inode,
	  { NONE, "ino", "datasync" },
	  BTRFS },
	{ NULL,
	  "btrfs_sync_file",
	  FEATURE_FSYNC,
	  SIDE_FSYNC_END,
	  on_inode,
	  { NONE, NONE, NONE, "ret" },
	  BTRFS },
	{ "f2fs",
	  "f2fs_sync_file_enter",
	  FEATURE_FSYNC,
	  SIDE_FSYNC_BEGIN,
	  on_inode,
	  { "dev", "ino" },
	  F2FS },
	{ "f2fs",
	  "f2fs_sync_file_exit",
	  FEATURE_FSYNC,
	  SIDE_FSYNC_END,
	  on_inode,
	  { "dev", "ino", "datasync", "ret" },
	  F2FS },

	{ "jbd2",
	  "jbd2_start_commit",
	  FEATURE_JOURNAL,
	  SIDE_COMMIT_BEGIN,
	  on_commit,
	  { "dev", "transaction" },
	  EXT4 },
	{ "jbd2",
	  "jbd2_end_commit",
	  FEATURE_JOURNAL,
	  SIDE_COMMIT_END,
	  on_commit,
	  { "dev", "transaction" },
	  EXT4 },
	{ "xfs",
	  "xfs_log_force",
	  FEATURE_JOURNAL,
	  SIDE_LOG_FORCE,
	  on_commit,
	  { "dev", "lsn" },
	  XFS },
	{ "btrfs",
	  "btrfs_transaction_commit",
	  FEATURE_JOURNAL,
	  SIDE_COMMIT_END,
	  on_commit,
	  { NONE, "generation" },
	  BTRFS },

	{ "writeback",
	  "writeback_start",
	  FEATURE_WRITEBACK,
	  SIDE_WRITEBACK_PASS,
	  on_writeback_pass,
	  { "name", "reason", "?cgroup_ino" } },
	{ "writeback",
	  "writeback_single_inode_start",
	  FEATURE_WRITEBACK,
	  SIDE_WRITEBACK_BEGIN,
	  on_writeback,
	  { "name", "ino", NONE, "?cgroup_ino" } },
	{ "writeback",
	  "writeback_single_inode",
	  FEATURE_WRITEBACK,
	  SIDE_WRITEBACK_END,
	  on_writeback,
	  { "name", "ino", NONE, "?cgroup_ino", "wrote" } },
	{ "writeback",
	  "folio_wait_writeback",
	  FEATURE_WRITEBACK,
	  SIDE_PAGE_WAIT,
	  on_writeback,
	  { "name", "ino", "index" },
	  .old_name = "wait_on_page_writeback" },
	{ "writeback",
	  "writeback_dirty_inode_enqueue",
	  FEATURE_WRITEBACK,
	  SIDE_DIRTY_INODE,
	  on_dirty_inode,
	  { "dev", "ino" } },
	{ "writeback",
	  "writeback_dirty_folio",
	  FEATURE_WRITEBACK,
	  SIDE_DIRTY_PAGE,
	  on_writeback,
	  { "name", "ino", "index" },
	  "!(index & 63)",
	  "writeback_dirty_page" },
	{ "writeback",
	  "balance_dirty_pages",
	  FEATURE_WRITEBACK,
	  SIDE_DIRTY_PAUSE,
	  on_dirty_pause,
	  { "bdi", "pause", "dirty", "limit", "?cgroup_ino" },
	  "pause > 0" },

	{ "task",
	  "task_newtask",
	  FEATURE_TASKS,
	  SIDE_FORK,
	  on_fork,
	  { "pid", "comm", "clone_flags" } },
	{ "task", "task_rename", FEATURE_TASKS, 0, on_rename, { "?pid", "newcomm" } },
	{ "sched", "sched_process_exec", FEATURE_TASKS, SIDE_EXEC, on_exec, { "filename" } },
	{ "sched", "sched_process_exit", FEATURE_TASKS, SIDE_EXIT, on_exit_begun, { "comm" } },
	{ "sched", "sched_process_free", FEATURE_TASKS, 0, on_task_freed, { "pid" } },
	{ "cgroup",
	  "cgroup_mkdir",
	  FEATURE_TASKS,
	  0,
	  on_cgroup,
	  { "root", "id", "path" },
	  .expected_with = "sys/fs/cgroup" },
	{ "cgroup",
	  "cgroup_attach_task",
	  FEATURE_TASKS,
	  SIDE_CGROUP_MOVE,
	  on_cgroup,
	  { "dst_root", "dst_id", "dst_path", "pid", "comm" },
	  .expected_with = "sys/fs/cgroup" },
	{ "module", "module_load", FEATURE_TASKS, 0, on_module, .expected_with = "proc/modules" },

	{ "scsi", "scsi_dispatch_cmd_timeout", FEATURE_DRIVERS, SIDE_SCSI_TIMEOUT, on_scsi,
	  SCSI_FIELDS("result"), SCSI },
	{ "scsi", "scsi_dispatch_cmd_error", FEATURE_DRIVERS, SIDE_SCSI_REFUSED, on_scsi,
	  SCSI_FIELDS("rtn"), SCSI },
	{ "scsi", "scsi_dispatch_cmd_done", FEATURE_DRIVERS, SIDE_SCSI_RESULT, on_scsi,
	  SCSI_FIELDS("result"), "result != 0", SCSI },
	{ "nvme",
	  "nvme_complete_rq",
	  FEATURE_DRIVERS,
	  SIDE_NVME_STATUS,
	  on_nvme,
	  { "disk", "status", "retries" },
	  "status != 0 || retries != 0",
	  .expected_with = "sys/class/nvme" },
	{ "printk", "console", FEATURE_MESSAGES, SIDE_KERNEL_MESSAGE, on_message, { "msg" } },
	{ 0 },
};

_Static_assert(ARRAY_SIZE(side_sources) <= MAX_SIDE_SOURCES,
	       "the translator must have room for all");
_Static_assert(DIRTY_PAGE_STEP == 64, "the filter of writeback_dirty_folio must match");
