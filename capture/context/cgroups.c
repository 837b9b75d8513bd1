#include "capture/context/cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "capture/context/cgroup_files.h"
#include "capture/context/usage.h"
#include "capture/system/sysroot.h"
#include "formats/context/fields.h"

#define MAX_DEPTH 16
/* When not all can be watched, so many of the busiest keep their places. */
#define MAX_KEPT 64
/* The walk leaves these places to the cgroups of active threads, and their ancestors. */
#define RESERVED_PLACES 32
#define MAX_CANDIDATES 16
/* A cgroup that did no I/O on the capture's devices is recorded if it stalled for this long. */
#define MIN_STALL_US 1000

struct cgroup {
	struct cgroup *parent;
	ino_t inode; /* it tells apart two cgroups of one path; 0 until it has been read */
	unsigned readings;
	uint64_t score; /* its recent activity, which decays */
	bool has_active_thread, active, wanted;
	/* The totals at the latest reading and the one before. `io` has an entry for each device.
	 */
	struct usage usage, usage_before;
	struct io_totals *io, *io_before;
	uint64_t io_hash;
	char path[]; /* empty for the root */
};

struct candidate {
	uint64_t bytes;
	char path[PATH_MAX];
};

/* A depth-first walk of the hierarchy, which one sample can leave for the next to go on with. */
struct walk {
	DIR *folders[MAX_DEPTH];
	int depth;
	bool at_leaf;        /* the deepest open folder is not to be listed */
	char path[PATH_MAX]; /* of the deepest open folder */
};

struct cgroup_sampler {
	int root;
	const struct device_list *devices;
	struct side_writer *writer;
	struct cgroup *watched[MAX_WATCHED_CGROUPS]; /* a parent comes before its children */
	size_t count;
	struct candidate candidates[MAX_CANDIDATES];
	struct walk walk;
	bool watches_all; /* so a cgroup that it does not know is younger than the last sample */
};

struct cgroup_sampler *cgroup_sampler_create(int root, const struct device_list *devices,
					     struct side_writer *writer)
{
	struct cgroup_sampler *sampler = calloc(1, sizeof(*sampler));

	if (sampler) {
		sampler->root = root;
		sampler->devices = devices;
		sampler->writer = writer;
	}
	return sampler;
}

static void cgroup_free(struct cgroup *cgroup)
{
	free(cgroup->io);
	free(cgroup->io_before);
	free(cgroup);
}

void cgroup_sampler_free(struct cgroup_sampler *sampler)
{
	if (!sampler)
		return;
	for (size_t i = 0; i < sampler->count; i++)
		cgroup_free(sampler->watched[i]);
	while (sampler->walk.depth)
		closedir(sampler->walk.folders[--sampler->walk.depth]);
	free(sampler);
}

static struct cgroup *find(const struct cgroup_sampler *sampler, const char *path, size_t length)
{
	for (size_t i = 0; i < sampler->count; i++)
		if (!strncmp(sampler->watched[i]->path, path, length) &&
		    !sampler->watched[i]->path[length])
			return sampler->watched[i];
	return NULL;
}

static struct cgroup *add(struct cgroup_sampler *sampler, struct cgroup *parent, const char *path,
			  size_t length)
{
	struct cgroup *cgroup = sampler->count < MAX_WATCHED_CGROUPS
					? calloc(1, sizeof(*cgroup) + length + 1)
					: NULL;

	if (!cgroup)
		return NULL;
	memcpy(cgroup->path, path, length);
	cgroup->parent = parent;
	cgroup->usage.counted = sampler->watches_all;
	cgroup->io = calloc(sampler->devices->count + 1, sizeof(*cgroup->io));
	cgroup->io_before = calloc(sampler->devices->count + 1, sizeof(*cgroup->io));
	if (!cgroup->io || !cgroup->io_before) {
		cgroup_free(cgroup);
		return NULL;
	}
	return sampler->watched[sampler->count++] = cgroup;
}

/* Watches a cgroup and its ancestors, as far as there is room. Returns the deepest of them. */
static struct cgroup *watch(struct cgroup_sampler *sampler, const char *path)
{
	struct cgroup *deepest = NULL;
	size_t length = 0;

	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		struct cgroup *next =
			find(sampler, path, length) ?: add(sampler, deepest, path, length);

		if (!next)
			break;
		deepest = next;
		if (!path[length])
			break;
		length = (size_t)(strchrnul(path + length + 1, '/') - path);
	}
	return deepest;
}

void cgroup_sampler_add_activity(struct cgroup_sampler *sampler, const char *path, uint64_t bytes)
{
	struct candidate *least = sampler->candidates;
	struct cgroup *cgroup;

	/* A thread outside iocap's cgroup namespace has a path that begins with "/..". */
	if (path[0] != '/' || strstr(path, "/.."))
		return;
	path += !path[1];
	cgroup = find(sampler, path, strlen(path));
	if (cgroup) {
		cgroup->has_active_thread = true;
		return;
	}
	for (size_t i = 0; i < MAX_CANDIDATES; i++) {
		struct candidate *candidate = &sampler->candidates[i];

		if (candidate->bytes && !strcmp(candidate->path, path)) {
			candidate->bytes += bytes;
			return;
		}
		if (candidate->bytes < least->bytes)
			least = candidate;
	}
	if (bytes > least->bytes) {
		least->bytes = bytes;
		snprintf(least->path, sizeof(least->path), "%s", path);
	}
}

static void watch_candidates(struct cgroup_sampler *sampler)
{
	for (size_t i = 0; i < MAX_CANDIDATES; i++) {
		struct candidate *candidate = &sampler->candidates[i];
		struct cgroup *cgroup = candidate->bytes ? watch(sampler, candidate->path) : NULL;

		if (cgroup)
			cgroup->has_active_thread = true;
		candidate->bytes = 0;
	}
}

/* Forgets the cgroups that are not wanted, unless one beneath them is. */
static void keep_wanted(struct cgroup_sampler *sampler)
{
	size_t kept = 0;

	for (size_t i = sampler->count; i--;)
		if (sampler->watched[i]->wanted && sampler->watched[i]->parent)
			sampler->watched[i]->parent->wanted = true;
	for (size_t i = 0; i < sampler->count; i++) {
		if (sampler->watched[i]->wanted)
			sampler->watched[kept++] = sampler->watched[i];
		else
			cgroup_free(sampler->watched[i]);
	}
	sampler->count = kept;
}

/* It takes two readings to tell whether a cgroup is busy. */
static void forget_least_busy(struct cgroup_sampler *sampler)
{
	for (size_t i = 0; i < sampler->count; i++) {
		struct cgroup *cgroup = sampler->watched[i];
		size_t rank = 0;

		for (size_t j = 0; j < sampler->count; j++)
			rank += sampler->watched[j]->score > cgroup->score ||
				(sampler->watched[j]->score == cgroup->score && j < i);
		cgroup->wanted = cgroup->readings < 2 || (cgroup->score && rank < MAX_KEPT);
	}
	keep_wanted(sampler);
}

static void leave_folder(struct walk *walk)
{
	closedir(walk->folders[--walk->depth]);
	walk->at_leaf = false;
	*(strrchr(walk->path, '/') ?: walk->path) = '\0';
}

/* Most cgroups have no children, and this spares listing their dozens of files. */
static bool has_no_subfolders(DIR *folder)
{
	struct stat status;

	return !fstat(dirfd(folder), &status) && status.st_nlink == 2;
}

/* Enters the next cgroup, whose path the walk then holds. Returns false after the last. */
static bool walk_next(struct walk *walk)
{
	while (walk->depth) {
		DIR *parent = walk->folders[walk->depth - 1], *child;
		const struct dirent *entry = walk->at_leaf ? NULL : readdir(parent);
		size_t length = strlen(walk->path);

		if (!entry) {
			leave_folder(walk);
			continue;
		}
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, "..") ||
		    length + strlen(entry->d_name) + 2 > sizeof(walk->path) ||
		    !(child = sysroot_open_folder(dirfd(parent), "%s", entry->d_name)))
			continue;
		walk->folders[walk->depth++] = child;
		walk->at_leaf = walk->depth == MAX_DEPTH || has_no_subfolders(child);
		walk->path[length] = '/';
		memcpy(walk->path + length + 1, entry->d_name, strlen(entry->d_name) + 1);
		return true;
	}
	return false;
}

/* Fills the free places. Returns true if it came by every cgroup. */
static bool watch_next_in_turn(struct cgroup_sampler *sampler, int hierarchy)
{
	struct walk *walk = &sampler->walk;
	bool from_the_top = !walk->depth;

	if (from_the_top) {
		walk->folders[0] = sysroot_open_folder(hierarchy, ".");
		walk->depth = walk->folders[0] != NULL;
	}
	while (walk->depth && sampler->count < MAX_WATCHED_CGROUPS - RESERVED_PLACES) {
		watch(sampler, walk->path);
		if (!walk_next(walk))
			return from_the_top;
	}
	return false;
}

static int open_folder(int hierarchy, const struct cgroup *cgroup)
{
	return openat(hierarchy, cgroup->path[0] ? cgroup->path + 1 : ".",
		      O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static uint64_t increase(uint64_t before, uint64_t now)
{
	return now > before ? now - before : 0;
}

/* A KiB on the capture's devices counts as much as a microsecond of stall. */
static void judge_activity(const struct cgroup_sampler *sampler, struct cgroup *cgroup)
{
	const uint64_t *before = cgroup->usage_before.counters, *now = cgroup->usage.counters;
	uint64_t stall_us = increase(before[USAGE_IO_SOME_US], now[USAGE_IO_SOME_US]) +
			    increase(before[USAGE_MEMORY_SOME_US], now[USAGE_MEMORY_SOME_US]);
	uint64_t bytes = 0;

	for (size_t i = 0; i < sampler->devices->count; i++)
		for (int counter = 0; counter < CGROUP_IO_COUNTERS; counter++)
			bytes += increase(cgroup->io_before[i].values[counter],
					  cgroup->io[i].values[counter]);
	if (!cgroup->usage_before.counted)
		stall_us = bytes = 0;
	cgroup->active = cgroup->has_active_thread || bytes || stall_us >= MIN_STALL_US;
	cgroup->score = cgroup->score * 7 / 8 + stall_us + bytes / 1024 + cgroup->active;
	cgroup->has_active_thread = false;
}

/* Returns false if it has gone. */
static bool read_cgroup(const struct cgroup_sampler *sampler, int hierarchy, struct cgroup *cgroup)
{
	size_t io_bytes = sampler->devices->count * sizeof(*cgroup->io);
	int folder = open_folder(hierarchy, cgroup);
	struct usage now = { .counted = true };
	struct stat status;
	uint64_t io_hash;

	if (folder < 0)
		return false;
	if (!fstat(folder, &status) && cgroup->inode != status.st_ino) {
		cgroup->usage = (struct usage){ cgroup->usage.counted };
		memset(cgroup->io, 0, io_bytes);
		cgroup->inode = status.st_ino;
		cgroup->readings = 0;
	}
	cgroup->usage_before = cgroup->usage;
	memcpy(cgroup->io_before, cgroup->io, io_bytes);
	io_hash = cgroup_read_io_stat(folder, sampler->devices, cgroup->io);
	usage_read_cgroup_pressure(folder, &now);
	/* memory.stat is the dearest file, and tells little without I/O or a stall. */
	if (!cgroup->readings || cgroup->has_active_thread || io_hash != cgroup->io_hash ||
	    memcmp(now.counters, cgroup->usage.counters,
		   (USAGE_MEMORY_FULL_US + 1) * sizeof(*now.counters)) != 0) {
		usage_read_cgroup_memory(folder, &now);
		cgroup->usage = now;
	}
	close(folder);
	cgroup->io_hash = io_hash;
	cgroup->readings = MIN(cgroup->readings + 1, 2);
	judge_activity(sampler, cgroup);
	return true;
}

static void record_cgroup(const struct cgroup_sampler *sampler, int hierarchy,
			  const struct cgroup *cgroup)
{
	json_t *record = json_pack("{ss so}", "type", "cgroup", "path",
				   text_to_json(cgroup->path[0] ? cgroup->path : "/"));
	int folder = open_folder(hierarchy, cgroup);

	usage_describe(record, &cgroup->usage_before, &cgroup->usage);
	json_object_set_new(record, "limits", cgroup_describe_limits(folder));
	json_object_set_new(
		record, "io",
		cgroup_describe_io(folder, sampler->devices,
				   cgroup->usage_before.counted ? cgroup->io_before : cgroup->io,
				   cgroup->io));
	side_writer_add(sampler->writer, record);
	close(folder);
}

static void read_watched(struct cgroup_sampler *sampler, int hierarchy)
{
	for (size_t i = 0; i < sampler->count; i++)
		sampler->watched[i]->wanted = read_cgroup(sampler, hierarchy, sampler->watched[i]);
	keep_wanted(sampler);
	for (size_t i = sampler->count; i--;) {
		const struct cgroup *cgroup = sampler->watched[i];

		if (cgroup->parent) {
			cgroup->parent->active |= cgroup->active;
			cgroup->parent->score = MAX(cgroup->parent->score, cgroup->score);
		}
	}
}

void cgroup_sampler_sample(struct cgroup_sampler *sampler)
{
	int hierarchy = cgroup_open_hierarchy(sampler->root);

	if (hierarchy < 0)
		return;
	if (!sampler->watches_all)
		forget_least_busy(sampler);
	watch_candidates(sampler);
	sampler->watches_all = watch_next_in_turn(sampler, hierarchy);
	read_watched(sampler, hierarchy);
	for (size_t i = 0; i < sampler->count; i++)
		if (sampler->watched[i]->active)
			record_cgroup(sampler, hierarchy, sampler->watched[i]);
	close(hierarchy);
}
