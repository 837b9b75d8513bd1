#include "capture/system/targets.h"

#include <glob.h>
#include <limits.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/array.h"
#include "base/map.h"
#include "capture/system/sysroot.h"
#include "formats/event.h"

#define DEVICE_FOLDER "sys/dev/block/%u:%u"
#define NUMBERS(device) device_major(device), device_minor(device)

static uint32_t from_dev_t(dev_t device)
{
	return device_number(major(device), minor(device));
}

static uint64_t read_number(int root, uint32_t device, const char *attribute)
{
	char text[32];

	if (sysroot_read(root, text, sizeof(text), DEVICE_FOLDER "/%s", NUMBERS(device),
			 attribute) <= 0)
		return 0;
	return strtoull(text, NULL, 10);
}

/* Returns the number of the device at `folder`/`entry` in this device's sysfs folder, or 0. */
static uint32_t read_relative(int root, uint32_t device, const char *folder, const char *entry)
{
	unsigned major, minor;
	char text[32];

	if (sysroot_read(root, text, sizeof(text), DEVICE_FOLDER "/%s/%s/dev", NUMBERS(device),
			 folder, entry) <= 0 ||
	    sscanf(text, "%u:%u", &major, &minor) != 2)
		return 0;
	return device_number(major, minor);
}

static size_t list_relatives(int root, uint32_t device, const char *relation, uint32_t *numbers,
			     size_t max)
{
	DIR *folder = sysroot_open_folder(root, DEVICE_FOLDER "/%s", NUMBERS(device), relation);
	const struct dirent *entry;
	size_t count = 0;

	while (folder && count < max && (entry = readdir(folder))) {
		uint32_t number = entry->d_name[0] == '.'
					  ? 0
					  : read_relative(root, device, relation, entry->d_name);

		if (number)
			numbers[count++] = number;
	}
	close_folder(folder);
	return count;
}

static bool read_name(int root, uint32_t device, char name[static TARGET_NAME_BYTES])
{
	char link[PATH_MAX];

	if (sysroot_read_link(root, link, sizeof(link), DEVICE_FOLDER, NUMBERS(device)) <= 0)
		return false;
	snprintf(name, TARGET_NAME_BYTES, "%.*s", TARGET_NAME_BYTES - 1, basename(link));
	/* sysfs writes the slash of cciss/c0d0 as "!", and blktrace as "_". */
	for (char *slash; (slash = strchr(name, '!'));)
		*slash = '_';
	return true;
}

static int describe(int root, uint32_t number, struct target *target)
{
	*target = (struct target){ number, number, 0, UINT64_MAX };
	if (!read_name(root, number, target->name))
		return -ENODEV;
	if (!read_number(root, number, "partition"))
		return 0;
	target->disk = read_relative(root, number, ".", "..");
	target->first_sector = read_number(root, number, "start");
	target->end_sector = target->first_sector + read_number(root, number, "size");
	list_relatives(root, number, "holders", target->holders, MAX_HOLDERS - 1);
	return target->disk ? 0 : -ENODEV;
}

static int insert(struct targets *targets, const struct target *new)
{
	size_t kept = 0;

	for (struct target *old = targets->list; old < targets->list + targets->count; old++) {
		if (old->number != new->number && old->number != new->disk)
			continue;
		/* Two partitions of a namespace share its paths. */
		old->first_sector = MIN(old->first_sector, new->first_sector);
		old->end_sector = MAX(old->end_sector, new->end_sector);
		return 0;
	}
	for (size_t i = 0; i < targets->count; i++)
		if (targets->list[i].disk != new->number)
			targets->list[kept++] = targets->list[i];
	targets->count = kept;
	if (array_reserve(targets->list, targets->capacity, kept + 1))
		return -ENOMEM;
	targets->list[targets->count++] = *new;
	return 0;
}

#define MAX_UNNUMBERED_PATHS 256

struct nvme_paths {
	size_t unnumbered,
		own_unnumbered; /* those listed as 0:0, of any namespace and of this one */
	uint32_t highest_minor; /* in use under the namespace's major */
	struct map minors;      /* all that are in use there */
};

static int add_nvme_path(struct targets *targets, const struct target *head, uint32_t number,
			 const char *name)
{
	struct target path = { number, number, head->first_sector, head->end_sector,
			       .is_hidden = true };

	strcpy(path.name, name);
	return insert(targets, &path);
}

static int add_numbered_paths(struct targets *targets, const struct target *head,
			      struct nvme_paths *paths)
{
	FILE *stream = sysroot_open_stream(targets->root, "proc/diskstats");
	unsigned subsystem, namespace, major, minor, its_subsystem, its_namespace;
	bool is_nvme = sscanf(head->name, "nvme%un%u", &subsystem, &namespace) == 2;
	char line[512], name[TARGET_NAME_BYTES];
	int result = 0;

	while (!result && is_nvme && stream && fgets(line, sizeof(line), stream)) {
		bool is_own;

		if (sscanf(line, "%u %u %31s", &major, &minor, name) != 3)
			continue;
		if (major == device_major(head->disk)) {
			paths->highest_minor = MAX(paths->highest_minor, minor);
			result = map_put(&paths->minors, minor, paths);
		}
		if (result || sscanf(name, "nvme%uc%*un%u", &its_subsystem, &its_namespace) != 2)
			continue;
		is_own = its_subsystem == subsystem && its_namespace == namespace;
		paths->unnumbered += !major;
		paths->own_unnumbered += !major && is_own;
		if (major && is_own)
			result = add_nvme_path(targets, head, device_number(major, minor), name);
	}
	if (stream)
		fclose(stream);
	return result;
}

/*
 * Older kernels list a path as 0:0, though its events have a real number. The kernel hands out the
 * lowest free minor, so the paths have those that are missing from the list, and perhaps the next
 * ones. Nothing tells which path has which, so all are traced, and named by number.
 */
static int add_unnumbered_paths(struct targets *targets, const struct target *head,
				const struct nvme_paths *paths)
{
	char name[TARGET_NAME_BYTES];
	int result = 0, added = 0;

	for (uint32_t minor = 0; !result && added < MAX_UNNUMBERED_PATHS &&
				 minor <= paths->highest_minor + paths->unnumbered;
	     minor++) {
		if (map_get(&paths->minors, minor))
			continue;
		added++;
		snprintf(name, sizeof(name), "nvme-path%u", minor);
		result = add_nvme_path(targets, head,
				       device_number(device_major(head->disk), minor), name);
	}
	targets->has_foreign_paths |= paths->own_unnumbered < paths->unnumbered;
	return result;
}

/* A multipath namespace nvme1n2 only queues: the rest happens on nvme1c0n2, nvme1c1n2 and so on. */
static int add_nvme_paths(struct targets *targets, const struct target *head)
{
	struct nvme_paths paths = { 0 };
	int result = add_numbered_paths(targets, head, &paths);

	if (!result && paths.own_unnumbered)
		result = add_unnumbered_paths(targets, head, &paths);
	map_free(&paths.minors, NULL);
	return result;
}

static int add_all_beneath(struct targets *targets, uint32_t disk)
{
	uint32_t slaves[1024];
	size_t count = list_relatives(targets->root, disk, "slaves", slaves, ARRAY_SIZE(slaves));
	char backing[PATH_MAX];
	struct error ignored;
	int result = 0;

	for (size_t i = 0; !result && i < count; i++)
		result = targets_add_device(targets, slaves[i], true);
	/* A loop device's file may be deleted, or on no disk at all. */
	if (sysroot_read(targets->root, backing, sizeof(backing),
			 DEVICE_FOLDER "/loop/backing_file", NUMBERS(disk)) > 0)
		targets_add_path(targets, backing, true, &ignored);
	return result;
}

const struct target *targets_find(const struct targets *targets, uint32_t number)
{
	for (size_t i = 0; i < targets->count; i++)
		if (targets->list[i].number == number)
			return &targets->list[i];
	return NULL;
}

int targets_add_device(struct targets *targets, uint32_t number, bool stack)
{
	struct target target;
	int result;

	if (targets_find(targets, number))
		return 0;
	result = describe(targets->root, number, &target);
	if (!result && stack && target.disk != number && !targets->stack_ends_at_partitions)
		return targets_add_device(targets, target.disk, true);
	result = result ?: insert(targets, &target) ?: add_nvme_paths(targets, &target);
	return result || !stack ? result : add_all_beneath(targets, target.disk);
}

/* Returns the source device of the mount that holds `path`, or 0 if it is no block device. */
static uint32_t mount_source(int root, const char *path)
{
	FILE *mounts = sysroot_open_stream(root, "proc/self/mounts");
	char *real = realpath(path, NULL), source[PATH_MAX] = "";
	const struct mntent *mount;
	size_t longest = 0;
	struct stat status;

	while (mounts && real && (mount = getmntent(mounts))) {
		size_t length = strlen(mount->mnt_dir);

		if (length < longest || strncmp(real, mount->mnt_dir, length) != 0 ||
		    (length > 1 && real[length] && real[length] != '/'))
			continue;
		longest = length;
		snprintf(source, sizeof(source), "%s", mount->mnt_fsname);
	}
	if (mounts)
		fclose(mounts);
	free(real);
	if (source[0] != '/' || stat(source, &status) || !S_ISBLK(status.st_mode))
		return 0;
	return from_dev_t(status.st_rdev);
}

/* A btrfs file system can span devices, and its mount names only one. */
static int add_btrfs_members(struct targets *targets, uint32_t member, bool stack)
{
	char name[TARGET_NAME_BYTES], pattern[128];
	glob_t found = { 0 };
	int result = 0;

	if (!read_name(targets->root, member, name))
		return -ENODEV;
	snprintf(pattern, sizeof(pattern), "/sys/fs/btrfs/*/devices/%s", name);
	if (!glob(pattern, 0, NULL, &found)) {
		snprintf(pattern, sizeof(pattern), "%.*s*/dev",
			 (int)(strlen(found.gl_pathv[0]) - strlen(name)), found.gl_pathv[0]);
		glob(pattern, GLOB_APPEND, NULL, &found);
	}
	for (size_t i = 1; !result && i < found.gl_pathc; i++) {
		unsigned major, minor;

		if (sysroot_read(targets->root, name, sizeof(name), "%s", found.gl_pathv[i]) > 0 &&
		    sscanf(name, "%u:%u", &major, &minor) == 2)
			result = targets_add_device(targets, device_number(major, minor), stack);
	}
	globfree(&found);
	return result;
}

static int add_file_system(struct targets *targets, const char *path, dev_t device, bool stack)
{
	uint32_t source;

	if (major(device))
		return targets_add_device(targets, from_dev_t(device), stack);
	source = mount_source(targets->root, path);
	if (!source)
		return -ENOTBLK;
	return targets_add_device(targets, source, stack)
		       ?: add_btrfs_members(targets, source, stack);
}

/* A bare "sda" means /dev/sda. */
static int stat_device_or_file(const char *path, struct stat *status)
{
	char in_dev[PATH_MAX];

	if (!stat(path, status))
		return 0;
	if (errno != ENOENT || strchr(path, '/') || !*path)
		return -errno;
	snprintf(in_dev, sizeof(in_dev), "/dev/%s", path);
	return stat(in_dev, status) || !S_ISBLK(status->st_mode) ? -ENOENT : 0;
}

int targets_add_path(struct targets *targets, const char *path, bool stack, struct error *error)
{
	struct stat status;
	int result = stat_device_or_file(path, &status);

	if (result == -EACCES)
		return error_set(error, EACCES, "%s: permission denied; run iocap with sudo", path);
	if (!result && S_ISBLK(status.st_mode))
		result = targets_add_device(targets, from_dev_t(status.st_rdev), stack);
	else if (!result && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		result = add_file_system(targets, path, status.st_dev, stack);
	else if (!result)
		result = -ENOTBLK;
	if (result == -ENOTBLK)
		return error_set(error, ENOTBLK,
				 "%s is not a block device, nor a file or folder on one; "
				 "`lsblk` lists the devices",
				 path);
	if (result == -ENOENT || result == -ENODEV)
		return error_set(error, -result, "%s: no such device; `lsblk` lists the devices",
				 path);
	return result ? error_set(error, -result, "%s: %s", path, strerror(-result)) : 0;
}

void targets_free(struct targets *targets)
{
	free(targets->list);
	*targets = (struct targets){ targets->root };
}

bool target_exists(const struct targets *targets, const struct target *target)
{
	char name[TARGET_NAME_BYTES];

	return read_name(targets->root, target->number, name) && !strcmp(name, target->name);
}

static bool overlap(const struct target *a, const struct target *b)
{
	return a->disk == b->disk && a->first_sector < b->end_sector &&
	       b->first_sector < a->end_sector;
}

const struct target *targets_beneath_path(const struct targets *targets, const char *path)
{
	struct targets beneath = { targets->root, .stack_ends_at_partitions = true };
	const struct target *found = NULL;
	struct error ignored;

	targets_add_path(&beneath, path, true, &ignored);
	for (size_t i = 0; !found && i < targets->count; i++)
		for (size_t j = 0; j < beneath.count; j++)
			if (overlap(&targets->list[i], &beneath.list[j]))
				found = &targets->list[i];
	targets_free(&beneath);
	return found;
}

void targets_describe(const struct targets *targets, char *text, size_t size)
{
	size_t named = targets->count <= 5 ? targets->count : 4, used = 0;

	for (size_t i = 0; i < named && used < size; i++) {
		const char *joint = i + 1 == targets->count ? " and " : ", ";

		used += snprintf(text + used, size - used, "%s%s", i ? joint : "",
				 targets->list[i].name);
	}
	if (named < targets->count && used < size)
		snprintf(text + used, size - used, " and %zu more", targets->count - named);
}
