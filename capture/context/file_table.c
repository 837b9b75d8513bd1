#include "capture/context/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "capture/system/sysroot.h"
#include "formats/context/fields.h"
#include "formats/event.h"

/* For this long after a change, a file is examined in every round. */
#define WATCH_NS (5 * NS_PER_S)
/* An overwrite in place seldom moves data, so a change of time alone is followed up slowly. */
#define REMAP_PERIOD_NS (10 * NS_PER_S)
/* When room runs short, a file that no process was seen to hold for this long is forgotten. */
#define FORGET_NS (120 * NS_PER_S)
#define QUIET_FILES_IN_A_ROUND 256
#define FILES_BETWEEN_PAUSES 256
#define DELETED_SUFFIX " (deleted)"

enum note {
	NOTE_FILES,
	NOTE_EXTENTS,
	NOTE_UNREADABLE,
};

static const char *const notes[] = {
	"More files were open than iocap follows; the I/O of the rest is in no known file.",
	"Some files have more extents than iocap keeps; the I/O of the rest is in no known file.",
	"The extents of some files were not read: they were under a write lease, or FIEMAP failed.",
};

struct file_status {
	uint32_t device; /* that it is stored on */
	bool deleted;
	uint64_t key; /* unique, even if its inode number has been reused */
	uint64_t inode, size, blocks;
	int64_t changed_wall_ns;
};

struct file {
	uint64_t id;
	char *path;
	uint32_t first_holder;
	struct file_link link;     /* by which it was last seen */
	struct file_status status; /* when its extents were last read */
	struct range_list logged;
	int64_t verified_ns; /* when `logged` was last known to be complete */
	int64_t mapped_ns, changed_ns, held_ns;
	unsigned round;
	bool delayed, gone;
};

struct file_table {
	struct file_table_options options;
	struct map files;
	struct file_layout layout;
	uint64_t last_id;
	size_t extent_count;
	unsigned round, notes_made;
	int64_t round_ns;
};

static void free_file(void *value)
{
	struct file *file = value;

	free(file->logged.ranges);
	free(file->path);
	free(file);
}

struct file_table *file_table_create(const struct file_table_options *options)
{
	struct file_table *table = calloc(1, sizeof(*table));

	if (table)
		table->options = *options;
	return table;
}

void file_table_free(struct file_table *table)
{
	if (!table)
		return;
	map_free(&table->files, free_file);
	free(table->layout.extents.ranges);
	free(table);
}

void file_table_begin_round(struct file_table *table, int64_t now_ns)
{
	table->round++;
	table->round_ns = now_ns;
}

static void note_once(struct file_table *table, enum note note)
{
	if (!(table->notes_made & 1u << note))
		side_writer_add(table->options.writer,
				json_pack("{ss ss}", "type", "note", "text", notes[note]));
	table->notes_made |= 1u << note;
}

static int64_t timestamp_ns(struct statx_timestamp time)
{
	return (int64_t)((uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec);
}

/* AT_STATX_DONT_SYNC keeps a network file system from asking its server, which may be gone. */
static bool read_status(const struct file_table *table, int folder, const char *path,
			struct file_status *status)
{
	uint64_t mount_id = 0, born_ns;
	struct statx found;
	uint32_t device;

	if (statx(folder, path, AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
		  STATX_BASIC_STATS | STATX_BTIME, &found) ||
	    !S_ISREG(found.stx_mode))
		return false;
#ifdef STATX_MNT_ID
	mount_id = found.stx_mask & STATX_MNT_ID ? found.stx_mnt_id : 0;
#endif
	born_ns = found.stx_mask & STATX_BTIME ? (uint64_t)timestamp_ns(found.stx_btime) : 0;
	device = device_number(found.stx_dev_major, found.stx_dev_minor);
	*status = (struct file_status){
		.device = mounts_find_device(table->options.mounts, device, mount_id),
		.deleted = !found.stx_nlink,
		.key = (found.stx_ino * 0x9e3779b97f4a7c15 + device) * 0x100000001b3 + born_ns,
		.inode = found.stx_ino,
		.size = found.stx_size,
		.blocks = found.stx_blocks,
		.changed_wall_ns = timestamp_ns(found.stx_ctime),
	};
	return status->device;
}

static void record_file(const struct file_table *table, const struct file *file)
{
	side_writer_add(
		table->options.writer,
		json_pack("{ss sI so sI sI so so*}", "type", "file", "file", (json_int_t)file->id,
			  "device", device_to_json(file->status.device), "inode",
			  (json_int_t)file->status.inode, "size", (json_int_t)file->status.size,
			  "path", text_to_json(file->path ?: "?"), "deleted",
			  file->status.deleted ? json_true() : NULL));
}

/* Returns whether the path changed. */
static bool update_path(const struct file_table *table, struct file *file, bool deleted)
{
	size_t suffix = strlen(DELETED_SUFFIX);
	char path[PATH_MAX];
	ssize_t length = sysroot_read_link(table->options.root, path, sizeof(path), "proc/%u/%s",
					   file->link.pid, file->link.name);

	if (length <= 0)
		return false;
	if (deleted && (size_t)length > suffix && !strcmp(path + length - suffix, DELETED_SUFFIX))
		path[length - suffix] = '\0';
	if (file->path && !strcmp(file->path, path))
		return false;
	free(file->path);
	file->path = strdup(path);
	return true;
}

/* Opening the file would break the lease, and make its holder (Samba, say) write out its cache. */
static bool has_write_lease(const struct file_table *table, const struct file_link *link)
{
	const char *lease;
	char text[1024];

	if (strncmp(link->name, "fd/", strlen("fd/")) != 0)
		return false;
	sysroot_read(table->options.root, text, sizeof(text), "proc/%u/fdinfo/%s", link->pid,
		     link->name + strlen("fd/"));
	lease = strstr(text, "LEASE");
	return lease && strstr(lease, "WRITE");
}

/* The file is opened with O_PATH, in case a device or a FIFO has taken its place meanwhile. */
static int read_layout(struct file_table *table, const struct file *file, const char *path)
{
	struct file_status status;
	int fd, result = -ESTALE;

	if (has_write_lease(table, &file->link))
		return -EBUSY;
	fd = openat(table->options.root, path, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return -ESTALE;
	if (read_status(table, fd, "", &status) && status.key == file->status.key)
		result = table->options.read_layout(fd, &table->layout);
	close(fd);
	return result;
}

static struct extent_change change_of(const struct file_table *table, const struct file *file)
{
	return (struct extent_change){ table->options.writer, file->id, file->verified_ns,
				       clock_ns(CLOCK_MONOTONIC) };
}

static void map_file(struct file_table *table, struct file *file, const char *path)
{
	size_t others = table->extent_count - file->logged.count;
	int result = read_layout(table, file, path);
	struct extent_change change = change_of(table, file);

	/* If the file was closed just now, the next round finds it by its path. */
	file->delayed = result == -ESTALE || (!result && table->layout.delayed);
	file->mapped_ns = table->round_ns;
	if (result) {
		if (result != -ESTALE && result != -EOPNOTSUPP)
			note_once(table, NOTE_UNREADABLE);
		return;
	}
	if (others + table->layout.extents.count > MAX_EXTENTS_IN_ALL) {
		table->layout.extents.count = 0;
		table->layout.cut = true;
	}
	if (table->layout.cut)
		note_once(table, NOTE_EXTENTS);
	if (extent_log_update(&file->logged, &table->layout.extents, &change))
		note_once(table, NOTE_EXTENTS);
	table->extent_count = others + file->logged.count;
	file->verified_ns = table->round_ns;
}

static void examine(struct file_table *table, struct file *file, const char *path, bool is_open,
		    const struct file_status *status)
{
	bool touched = status->changed_wall_ns != file->status.changed_wall_ns;
	bool reshaped = !file->round || status->size != file->status.size ||
			status->blocks != file->status.blocks ||
			status->deleted != file->status.deleted;
	bool renamed =
		is_open && (reshaped || touched) && update_path(table, file, status->deleted);

	file->round = table->round;
	if (reshaped || renamed || file->delayed ||
	    (touched && table->round_ns - file->mapped_ns >= REMAP_PERIOD_NS)) {
		file->status = *status;
		if (reshaped || renamed)
			record_file(table, file);
		map_file(table, file, path);
	} else if (!touched) {
		file->verified_ns = table->round_ns;
	}
	if ((reshaped || touched) && status->changed_wall_ns >= table->options.start_wall_ns)
		file->changed_ns = table->round_ns;
}

static struct file *add_file(struct file_table *table, const struct file_status *status,
			     int64_t since_ns)
{
	struct file *file = NULL;

	if (table->files.count < table->options.max_files)
		file = map_get_or_add(&table->files, status->key, sizeof(*file));
	if (!file) {
		note_once(table, NOTE_FILES);
		return NULL;
	}
	file->id = ++table->last_id;
	file->verified_ns = status->changed_wall_ns < table->options.start_wall_ns ? 0 : since_ns;
	return file;
}

bool file_table_covers(const struct file_table *table, uint32_t device)
{
	return mounts_find_device(table->options.mounts, device, 0);
}

static void link_path(const struct file_link *link, char path[static 80])
{
	snprintf(path, 80, "proc/%u/%s", link->pid, link->name);
}

uint64_t file_table_examine(struct file_table *table, const struct file_link *link,
			    int64_t since_ns)
{
	struct file_status status;
	struct file *file;
	char path[80];

	link_path(link, path);
	if (!read_status(table, table->options.root, path, &status))
		return 0;
	file = map_get(&table->files, status.key) ?: add_file(table, &status, since_ns);
	if (!file)
		return 0;
	file->first_holder = file->first_holder ?: link->pid;
	file->link = *link;
	file->held_ns = table->round_ns;
	if (file->round != table->round)
		examine(table, file, path, true, &status);
	return file->id;
}

static bool is_at(const struct file_table *table, const struct file *file, const char *path,
		  struct file_status *status)
{
	return read_status(table, table->options.root, path, status) &&
	       status->key == file->status.key;
}

/* A container's paths mean nothing outside it, so its holders' own roots are tried too. */
static bool find_closed(const struct file_table *table, const struct file *file,
			char path[static PATH_MAX], struct file_status *status)
{
	const uint32_t holders[] = { file->first_holder, file->link.pid };

	if (!file->path)
		return false;
	snprintf(path, PATH_MAX, "%s", file->path);
	if (is_at(table, file, path, status))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(holders); i++) {
		snprintf(path, PATH_MAX, "proc/%u/root%s", holders[i], file->path);
		if (is_at(table, file, path, status))
			return true;
	}
	return false;
}

static void revisit(struct file_table *table, struct file *file)
{
	bool crowded = table->files.count > table->options.max_files / 4 * 3 ||
		       table->extent_count > MAX_EXTENTS_IN_ALL / 4 * 3;
	struct extent_change change;
	struct file_status status;
	char path[PATH_MAX];

	link_path(&file->link, path);
	if (is_at(table, file, path, &status)) {
		file->held_ns = table->round_ns;
		examine(table, file, path, true, &status);
	} else if (!(crowded && table->round_ns - file->held_ns > FORGET_NS) &&
		   find_closed(table, file, path, &status)) {
		examine(table, file, path, false, &status);
	} else {
		change = change_of(table, file);
		table->extent_count -= file->logged.count;
		extent_log_release_all(&file->logged, &change);
		file->gone = true;
	}
}

static bool is_present(void *arg, void *value)
{
	(void)arg;
	return !((const struct file *)value)->gone;
}

void file_table_revisit(struct file_table *table, bool (*should_continue)(void *arg), void *arg)
{
	size_t turns = table->files.count / QUIET_FILES_IN_A_ROUND + 1, visited = 0;
	bool any_gone = false;

	for (size_t i = 0; i < table->files.capacity; i++) {
		struct file *file = table->files.slots[i].value;

		if (!file || !(file->delayed || i % turns == table->round % turns ||
			       (file->changed_ns && table->round_ns - file->changed_ns < WATCH_NS)))
			continue;
		revisit(table, file);
		any_gone |= file->gone;
		if (++visited % FILES_BETWEEN_PAUSES == 0 && !should_continue(arg))
			break;
	}
	if (any_gone)
		map_sweep(&table->files, is_present, free_file, NULL);
}

void file_table_repeat(struct file_table *table)
{
	table->notes_made = 0;
	for (size_t i = 0; i < table->files.capacity; i++) {
		const struct file *file = table->files.slots[i].value;
		struct extent_change change;

		if (!file)
			continue;
		change = change_of(table, file);
		record_file(table, file);
		extent_log_repeat(&file->logged, &change);
	}
}
