#include "capture/context/scanner.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/units.h"
#include "capture/context/procfs.h"
#include "formats/context/fields.h"

/* Reading a process's mappings holds up its page faults, so it is not done in every round. */
#define MAPPINGS_PERIOD_NS (2 * NS_PER_S)
#define IDLE_PROCESS_PERIOD_NS (60 * NS_PER_S)
#define MAX_NEWEST_PIDS 16

struct holder {
	uint32_t pid;
	unsigned round; /* when it was last seen */
	struct task_status status;
	uint64_t counters[IO_COUNTERS];
	bool recorded;
	struct map holdings; /* a descriptor, or a mapped file's id inverted -> the file's id */

	/* A pass over its descriptors may take several rounds. */
	bool in_pass, has_had_pass;
	long position;
	int64_t pass_ns;  /* when the latest pass began */
	int64_t since_ns; /* it did no I/O to a newly seen file before this */
	bool mappings_due;
	int64_t mappings_ns;
};

struct holders {
	int root;
	struct file_table *table;
	struct side_writer *writer;
	struct map by_pid, users;
	unsigned round;
	int64_t round_ns, previous_round_ns;
	uint32_t last_pid, previous_last_pid; /* when those rounds began */
	bool are_behind;
};

static void free_holder(void *value)
{
	struct holder *holder = value;

	map_free(&holder->holdings, NULL);
	free(holder);
}

struct holders *holders_create(int root, struct file_table *table, struct side_writer *writer)
{
	struct holders *holders = malloc(sizeof(*holders));

	if (holders)
		*holders = (struct holders){ root, table, writer };
	return holders;
}

void holders_forget(struct holders *holders)
{
	map_free(&holders->by_pid, free_holder);
}

void holders_free(struct holders *holders)
{
	if (!holders)
		return;
	holders_forget(holders);
	map_free(&holders->users, free);
	free(holders);
}

static void record_process(struct holders *holders, const struct holder *holder)
{
	const char *user =
		user_name(holders->root, &holders->users, procfs_user(holders->root, holder->pid));
	char role[ROLE_BYTES];

	procfs_role(holders->root, holder->pid, role);
	side_writer_add(holders->writer,
			json_pack("{ss sI so* so}", "type", "process", "pid",
				  (json_int_t)holder->pid, "user", user ? text_to_json(user) : NULL,
				  "command", text_to_json(role[0] ? role : holder->status.name)));
}

static bool is_new_holding(struct holder *holder, uint64_t key, uint64_t file)
{
	void *value = (void *)(uintptr_t)file;

	return file && map_get(&holder->holdings, key) != value &&
	       !map_put(&holder->holdings, key, value);
}

static void record_holding(struct holders *holders, struct holder *holder, uint64_t file,
			   json_t *descriptor)
{
	if (!holder->recorded)
		record_process(holders, holder);
	holder->recorded = true;
	side_writer_add(holders->writer,
			json_pack("{ss sI sI so}", "type", "holder", "file", (json_int_t)file,
				  "pid", (json_int_t)holder->pid, "descriptor", descriptor));
}

/* The link's own permissions tell how the file was opened. */
static json_t *describe_descriptor(DIR *folder, uint32_t descriptor, const char *name)
{
	struct stat status = { 0 };

	fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW);
	if (!(status.st_mode & S_IWUSR))
		return json_sprintf("%ur", descriptor);
	return json_sprintf("%u%c", descriptor, status.st_mode & S_IRUSR ? 'u' : 'w');
}

static void scan_descriptors(struct holders *holders, struct holder *holder)
{
	DIR *folder = sysroot_open_folder(holders->root, "proc/%u/fd", holder->pid);
	struct file_link link = { holder->pid };
	unsigned scanned = 0;
	uint32_t descriptor;

	if (folder)
		seekdir(folder, holder->position);
	for (; folder && scanned < MAX_DESCRIPTORS_IN_A_ROUND &&
	       next_numbered_entry(folder, &descriptor);
	     scanned++) {
		uint64_t file;

		snprintf(link.name, sizeof(link.name), "fd/%u", descriptor);
		file = file_table_examine(holders->table, &link, holder->since_ns);
		if (is_new_holding(holder, descriptor, file))
			record_holding(
				holders, holder, file,
				describe_descriptor(folder, descriptor, link.name + strlen("fd/")));
	}
	holder->in_pass = scanned == MAX_DESCRIPTORS_IN_A_ROUND;
	holder->has_had_pass |= !holder->in_pass;
	holder->position = holder->in_pass ? telldir(folder) : 0;
	if (!holder->in_pass)
		holder->since_ns = holder->pass_ns;
	close_folder(folder);
}

static void scan_mappings(struct holders *holders, struct holder *holder)
{
	FILE *stream = sysroot_open_stream(holders->root, "proc/%u/maps", holder->pid);
	int64_t since_ns = MIN(holder->since_ns, holder->mappings_ns ?: INT64_MAX);
	struct file_link link = { holder->pid };
	uint64_t start, end, inode, previous = 0, file;
	char *line = NULL;
	size_t size = 0;

	holder->mappings_due = false;
	holder->mappings_ns = holders->round_ns;
	if (!stream)
		return;
	while (getline(&line, &size, stream) > 0) {
		unsigned major, minor;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %*s %x:%x %" SCNu64, &start, &end,
			   &major, &minor, &inode) != 5 ||
		    !inode || inode == previous ||
		    !file_table_covers(holders->table, device_number(major, minor)))
			continue;
		previous = inode;
		snprintf(link.name, sizeof(link.name), "map_files/%" PRIx64 "-%" PRIx64, start,
			 end);
		file = file_table_examine(holders->table, &link, since_ns);
		if (is_new_holding(holder, ~file, file))
			record_holding(holders, holder, file, json_string("mem"));
	}
	free(line);
	fclose(stream);
}

/* Only a process whose I/O counters move is scanned, since only files with I/O matter. */
static bool needs_pass(const struct holders *holders, struct holder *holder)
{
	uint64_t counters[IO_COUNTERS] = { 0 };
	bool idle = holder->status.is_kernel_thread ||
		    (procfs_process_io(holders->root, holder->pid, counters) &&
		     !memcmp(counters, holder->counters, sizeof(counters)));

	memcpy(holder->counters, counters, sizeof(counters));
	return !idle || !holder->pass_ns ||
	       holders->round_ns - holder->pass_ns >= IDLE_PROCESS_PERIOD_NS;
}

static void begin_pass(const struct holders *holders, struct holder *holder)
{
	struct task_status status = { 0 };

	procfs_thread_status(holders->root, holder->pid, holder->pid, &status);
	if (status.start_ticks != holder->status.start_ticks ||
	    strcmp(status.name, holder->status.name) != 0) {
		map_free(&holder->holdings, NULL);
		holder->status = status;
		holder->recorded = false;
		holder->mappings_ns = 0;
	}
	holder->in_pass = holder->mappings_due = !status.is_kernel_thread;
	holder->pass_ns = holders->round_ns;
}

/* A process that no round has seen yet began after `since_ns`. Returns NULL without memory. */
static struct holder *get_holder(struct holders *holders, uint32_t pid, int64_t since_ns)
{
	struct holder *holder = map_get_or_add(&holders->by_pid, pid, sizeof(*holder));

	if (holder && !holder->round) {
		holder->pid = pid;
		holder->since_ns = since_ns;
	}
	return holder;
}

/* Returns whether there was anything to do. */
static bool scan_process(struct holders *holders, struct holder *holder)
{
	bool read_mappings;

	holder->round = holders->round;
	if (!holder->in_pass && needs_pass(holders, holder))
		begin_pass(holders, holder);
	read_mappings = holder->mappings_due &&
			(!holder->mappings_ns ||
			 holders->round_ns - holder->mappings_ns >= MAPPINGS_PERIOD_NS);
	if (read_mappings)
		scan_mappings(holders, holder);
	if (!holder->in_pass) {
		holder->since_ns = holders->round_ns;
		return read_mappings;
	}
	scan_descriptors(holders, holder);
	return true;
}

static bool was_seen(void *arg, void *value)
{
	return ((const struct holder *)value)->round == ((const struct holders *)arg)->round;
}

bool holders_scan(struct holders *holders, int64_t now_ns, bool (*should_continue)(void *arg),
		  void *arg)
{
	DIR *folder = sysroot_open_folder(holders->root, "proc");
	bool unfinished = false, are_behind = false;
	uint32_t pid;

	holders->round++;
	holders->previous_round_ns = holders->round_ns;
	holders->round_ns = now_ns;
	holders->previous_last_pid = holders->last_pid;
	holders->last_pid = procfs_last_pid(holders->root);
	while (next_numbered_entry(folder, &pid)) {
		struct holder *holder = get_holder(holders, pid, holders->previous_round_ns);

		if (!holder)
			continue;
		if (scan_process(holders, holder) && !should_continue(arg)) {
			are_behind |= holders->are_behind || holders->round == 1;
			break;
		}
		unfinished |= holder->in_pass;
		are_behind |= holder->in_pass && !holder->has_had_pass;
	}
	holders->are_behind = are_behind;
	close_folder(folder);
	map_sweep(&holders->by_pid, was_seen, free_holder, holders);
	return unfinished;
}

/* The last round may have seen a process just before it opened its files, so those count too. */
void holders_scan_newest(struct holders *holders)
{
	uint32_t pid = procfs_last_pid(holders->root);

	for (unsigned count = MIN(pid - holders->previous_last_pid, MAX_NEWEST_PIDS); count && pid;
	     count--, pid--) {
		struct holder *holder = procfs_is_process(holders->root, pid)
						? get_holder(holders, pid, holders->round_ns)
						: NULL;

		if (holder)
			scan_process(holders, holder);
	}
}

bool holders_are_behind(const struct holders *holders)
{
	return holders->are_behind;
}
