#include "capture/context/extents.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "base/util.h"

#define EXTENTS_AT_ONCE 128
#define MAX_RANGE_SECTORS (UINT32_C(1) << 31)
#define NO_ADDRESS (FIEMAP_EXTENT_UNKNOWN | FIEMAP_EXTENT_NOT_ALIGNED)

/* btrfs, bcachefs and f2fs give addresses in a space of their own, and move data as they write. */
static const struct {
	const char *name;
	uint32_t magic;
} trusted[] = {
	{ "ext2", 0xef53 },    { "ext3", 0xef53 },     { "ext4", 0xef53 },
	{ "xfs", 0x58465342 }, { "gfs2", 0x01161970 }, { "ocfs2", 0x7461636f },
};

int range_list_add(struct range_list *list, uint64_t sector, uint64_t sectors)
{
	while (sectors) {
		uint32_t length = (uint32_t)MIN(sectors, MAX_RANGE_SECTORS);

		if (array_reserve(list->ranges, list->capacity, list->count + 1))
			return -ENOMEM;
		list->ranges[list->count++] = (struct sector_range){ sector, length };
		sector += length;
		sectors -= length;
	}
	return 0;
}

bool fiemap_trusts(const char *file_system)
{
	for (size_t i = 0; i < ARRAY_SIZE(trusted); i++)
		if (!strcmp(file_system, trusted[i].name))
			return true;
	return false;
}

static bool is_on_trusted_file_system(int fd)
{
	struct statfs status;

	if (fstatfs(fd, &status))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(trusted); i++)
		if ((uint32_t)status.f_type == trusted[i].magic)
			return true;
	return false;
}

/* XFS keeps a realtime file's data on a second device. */
static bool is_realtime(int fd)
{
	struct fsxattr attributes;

	return !ioctl(fd, FS_IOC_FSGETXATTR, &attributes) &&
	       attributes.fsx_xflags & FS_XFLAG_REALTIME;
}

static int read_extents(int fd, struct fiemap *request, struct file_layout *layout)
{
	for (uint64_t offset = 0; layout->extents.count < MAX_EXTENTS_OF_A_FILE;) {
		*request = (struct fiemap){ .fm_start = offset,
					    .fm_length = FIEMAP_MAX_OFFSET - offset,
					    .fm_extent_count = EXTENTS_AT_ONCE };
		if (ioctl(fd, FS_IOC_FIEMAP, request))
			return -errno;
		for (uint32_t i = 0; i < request->fm_mapped_extents; i++) {
			const struct fiemap_extent *extent = &request->fm_extents[i];

			layout->delayed |= !!(extent->fe_flags & FIEMAP_EXTENT_DELALLOC);
			if (!(extent->fe_flags & NO_ADDRESS) &&
			    range_list_add(&layout->extents, extent->fe_physical / SECTOR_BYTES,
					   extent->fe_length / SECTOR_BYTES))
				return -ENOMEM;
			if (extent->fe_flags & FIEMAP_EXTENT_LAST)
				return 0;
			offset = extent->fe_logical + extent->fe_length;
		}
		if (request->fm_mapped_extents < EXTENTS_AT_ONCE)
			return 0;
	}
	layout->cut = true;
	return 0;
}

int fiemap_read(int fd, struct file_layout *layout)
{
	struct fiemap *request;
	char link[32];
	int result;

	layout->extents.count = 0;
	layout->delayed = layout->cut = false;
	if (!is_on_trusted_file_system(fd))
		return -EOPNOTSUPP;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	request = malloc(sizeof(*request) + EXTENTS_AT_ONCE * sizeof(*request->fm_extents));
	if (!request)
		result = -ENOMEM;
	else
		result = is_realtime(fd) ? -EOPNOTSUPP : read_extents(fd, request, layout);
	free(request);
	close(fd);
	return result;
}

#define RANGES_IN_A_RECORD 512

static uint64_t range_end(const struct sector_range *range)
{
	return range->sector + range->sectors;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct sector_range *one = left, *other = right;

	return (one->sector > other->sector) - (one->sector < other->sector);
}

static void sort_ranges(struct range_list *list)
{
	if (list->count)
		qsort(list->ranges, list->count, sizeof(*list->ranges), compare_ranges);
}

static void write_ranges(const struct range_list *list, const struct extent_change *change,
			 bool release)
{
	for (size_t done = 0; done < list->count;) {
		size_t end = MIN(list->count, done + RANGES_IN_A_RECORD);
		json_t *extents = json_array();

		for (; done < end; done++)
			json_array_append_new(
				extents, json_pack("[II]", (json_int_t)list->ranges[done].sector,
						   (json_int_t)list->ranges[done].sectors));
		side_writer_add(change->writer,
				json_pack("{ss sI sI so}", "type", release ? "release" : "claim",
					  "file", (json_int_t)change->file,
					  release ? "until_ns" : "since_ns",
					  (json_int_t)(release ? change->now_ns : change->since_ns),
					  "extents", extents));
	}
}

/*
 * Adds to `rest` the parts of `range` that `others` do not cover. Calls that share `next` must come
 * in order of sector.
 */
static int subtract(const struct sector_range *range, const struct range_list *others, size_t *next,
		    struct range_list *rest)
{
	uint64_t at = range->sector, end = range_end(range);
	int result = 0;

	while (*next < others->count && range_end(&others->ranges[*next]) <= at)
		++*next;
	for (size_t i = *next; !result && i < others->count && others->ranges[i].sector < end;
	     i++) {
		if (others->ranges[i].sector > at)
			result = range_list_add(rest, at, others->ranges[i].sector - at);
		at = MAX(at, range_end(&others->ranges[i]));
	}
	return result || at >= end ? result : range_list_add(rest, at, end - at);
}

static int log_stale_ranges(struct range_list *logged, const struct range_list *extents,
			    const struct extent_change *change)
{
	struct range_list stale = { 0 }, uncovered = { 0 };
	size_t kept = 0, next = 0;
	int result = 0;

	for (size_t i = 0; i < logged->count; i++) {
		struct sector_range range = logged->ranges[i];

		uncovered.count = 0;
		result = result ?: subtract(&range, extents, &next, &uncovered);
		if (uncovered.count)
			result = result ?: range_list_add(&stale, range.sector, range.sectors);
		else
			logged->ranges[kept++] = range;
	}
	logged->count = kept;
	write_ranges(&stale, change, true);
	free(stale.ranges);
	free(uncovered.ranges);
	return result;
}

static int log_new_ranges(struct range_list *logged, const struct range_list *extents,
			  const struct extent_change *change)
{
	struct range_list fresh = { 0 };
	size_t next = 0;
	int result = 0;

	for (size_t i = 0; !result && i < extents->count; i++)
		result = subtract(&extents->ranges[i], logged, &next, &fresh);
	for (size_t i = 0; !result && i < fresh.count; i++)
		result = range_list_add(logged, fresh.ranges[i].sector, fresh.ranges[i].sectors);
	if (fresh.count)
		sort_ranges(logged);
	write_ranges(&fresh, change, false);
	free(fresh.ranges);
	return result;
}

int extent_log_update(struct range_list *logged, struct range_list *extents,
		      const struct extent_change *change)
{
	sort_ranges(extents);
	return log_stale_ranges(logged, extents, change) ?: log_new_ranges(logged, extents, change);
}

void extent_log_release_all(struct range_list *logged, const struct extent_change *change)
{
	write_ranges(logged, change, true);
	logged->count = 0;
}

void extent_log_repeat(const struct range_list *logged, const struct extent_change *change)
{
	write_ranges(logged, change, false);
}
