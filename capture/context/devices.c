#include "capture/context/meta.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/array.h"
#include "base/units.h"
#include "capture/system/sysroot.h"
#include "formats/context/fields.h"
#include "formats/event.h"

static const char *const queue_settings[] = {
	"scheduler",
	"nr_requests",
	"read_ahead_kb",
	"max_sectors_kb",
	"max_hw_sectors_kb",
	"max_segments",
	"rotational",
	"write_cache",
	"fua",
	"nomerges",
	"rq_affinity",
	"iostats",
	"io_poll",
	"io_timeout",
	"wbt_lat_usec",
	"logical_block_size",
	"physical_block_size",
	"optimal_io_size",
	"discard_max_bytes",
	"zoned",
};

/* Returns what follows the name, or NULL at the end. The result lies within `line`. */
static const char *next_diskstats_line(FILE *stream, char line[static 512],
				       struct known_device *device)
{
	while (stream && fgets(line, 512, stream)) {
		unsigned major, minor;
		int length;

		if (sscanf(line, "%u %u %31s%n", &major, &minor, device->name, &length) == 3) {
			device->number = device_number(major, minor);
			return line + length;
		}
	}
	return NULL;
}

struct known_device *device_list_get(const struct device_list *list, uint32_t number)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->devices[i].number == number)
			return &list->devices[i];
	return NULL;
}

/* sysfs writes the slash in a name such as cciss/c0d0 as "!". */
static struct label sysfs_name(const struct known_device *device)
{
	struct label name;

	snprintf(name.text, sizeof(name.text), "%s", device->name);
	for (char *slash; (slash = strchr(name.text, '/'));)
		*slash = '!';
	return name;
}

static struct known_device *find_by_name(const struct device_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(sysfs_name(&list->devices[i]).text, name))
			return &list->devices[i];
	return NULL;
}

/* Returns the next device of the list that the sysfs folder has an entry for. */
static struct known_device *next_device_in(DIR *folder, const struct device_list *list)
{
	struct known_device *device = NULL;
	const struct dirent *entry;

	while (folder && !device && (entry = readdir(folder)))
		device = find_by_name(list, entry->d_name);
	return device;
}

static ssize_t read_attribute(int root, const struct known_device *device, const char *attribute,
			      char text[static NAME_MAX])
{
	return sysroot_read(root, text, NAME_MAX, "sys/class/block/%s/%s", sysfs_name(device).text,
			    attribute);
}

static DIR *open_relatives(int root, const struct known_device *device, const char *relation)
{
	return sysroot_open_folder(root, "sys/class/block/%s/%s", sysfs_name(device).text,
				   relation);
}

static struct known_device *disk_of_partition(const struct device_list *list, int root,
					      const struct known_device *device)
{
	char text[NAME_MAX];
	unsigned major, minor;

	if (read_attribute(root, device, "partition", text) < 0 ||
	    read_attribute(root, device, "../dev", text) < 0 ||
	    sscanf(text, "%u:%u", &major, &minor) != 2)
		return NULL;
	return device_list_get(list, device_number(major, minor));
}

/* In sysfs, a disk's partitions are its subfolders, and its volumes are its holders. */
static void mark_above(const struct device_list *all, int root, struct known_device *device)
{
	static const char *const relations[] = { ".", "holders" };

	if (device->feeds_trace)
		return;
	device->feeds_trace = true;
	for (size_t i = 0; i < ARRAY_SIZE(relations); i++) {
		DIR *folder = open_relatives(root, device, relations[i]);
		struct known_device *above;

		while ((above = next_device_in(folder, all)))
			mark_above(all, root, above);
		close_folder(folder);
	}
}

static int add_device(struct device_list *list, const struct known_device *device)
{
	if (array_reserve(list->devices, list->capacity, list->count + 1))
		return -ENOMEM;
	list->devices[list->count++] = *device;
	return 0;
}

static int add_with_all_beneath(struct device_list *list, const struct device_list *all, int root,
				const struct known_device *device)
{
	const struct known_device *beneath;
	DIR *folder;
	int result;

	if (!device || device_list_get(list, device->number))
		return 0;
	result = add_device(list, device)
			 ?: add_with_all_beneath(list, all, root,
						 disk_of_partition(all, root, device));
	folder = open_relatives(root, device, "slaves");
	while (!result && (beneath = next_device_in(folder, all)))
		result = add_with_all_beneath(list, all, root, beneath);
	close_folder(folder);
	return result;
}

int device_list_find(struct device_list *list, int root, const uint32_t *traced, size_t count)
{
	FILE *stream = sysroot_open_stream(root, "proc/diskstats");
	struct known_device next = { 0 };
	struct device_list all = { 0 };
	char line[512];
	int result = 0;

	while (!result && next_diskstats_line(stream, line, &next))
		result = add_device(&all, &next);
	if (stream)
		fclose(stream);
	for (size_t i = 0; i < count; i++) {
		struct known_device *device = device_list_get(&all, traced[i]);

		if (device) {
			device->traced = true;
			mark_above(&all, root, device);
		}
	}
	for (size_t i = 0; !result && i < all.count; i++)
		if (all.devices[i].feeds_trace)
			result = add_with_all_beneath(list, &all, root, &all.devices[i]);
	for (size_t i = 0; i < list->count; i++)
		list->devices[i].is_array =
			read_attribute(root, &list->devices[i], "md/sync_action", line) > 0;
	device_list_free(&all);
	return result;
}

int device_list_copy(struct device_list *copy, const struct device_list *list)
{
	int result = 0;

	for (size_t i = 0; !result && i < list->count; i++)
		result = add_device(copy, &list->devices[i]);
	return result;
}

void device_list_free(struct device_list *list)
{
	free(list->devices);
	*list = (struct device_list){ 0 };
}

/*
 * Returns a number if the attribute is one, the bracketed choice of "none [mq-deadline] bfq", or
 * else the text. Returns NULL if the attribute is absent.
 */
static json_t *describe_attribute(int root, const struct known_device *device,
				  const char *attribute)
{
	char text[NAME_MAX], *choice;
	uint64_t number;

	if (read_attribute(root, device, attribute, text) <= 0)
		return NULL;
	if (!parse_count(text, INT64_MAX, &number))
		return json_integer((json_int_t)number);
	choice = strchr(text, '[');
	if (!choice++)
		return text_to_json(text);
	choice[strcspn(choice, "]")] = '\0';
	return text_to_json(choice);
}

static json_t *describe_queue(int root, const struct known_device *device)
{
	json_t *queue = json_object();
	char attribute[NAME_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(queue_settings); i++) {
		snprintf(attribute, sizeof(attribute), "queue/%s", queue_settings[i]);
		json_object_set_new(queue, queue_settings[i],
				    describe_attribute(root, device, attribute));
	}
	json_object_set_new(queue, "queue_depth",
			    describe_attribute(root, device, "device/queue_depth"));
	return queue;
}

/* A speed is written as "1000 (system)", and as "none" while the array is idle. */
static json_t *describe_array(int root, const struct known_device *device)
{
	static const char *const numbers[] = { "raid_disks", "degraded", "sync_speed",
					       "sync_speed_min", "sync_speed_max" };
	json_t *array =
		json_pack("{so* so*}", "level", describe_attribute(root, device, "md/level"),
			  "sync_action", describe_attribute(root, device, "md/sync_action"));
	char attribute[NAME_MAX], text[NAME_MAX];
	uint64_t number;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		snprintf(attribute, sizeof(attribute), "md/%s", numbers[i]);
		if (read_attribute(root, device, attribute, text) > 0 &&
		    parse_numbers(text, &number, 1))
			json_object_set_new(array, numbers[i], json_integer((json_int_t)number));
	}
	return array;
}

static bool attribute_differs(int root, const struct known_device *device, const char *attribute,
			      const char *usual)
{
	char text[NAME_MAX];

	return read_attribute(root, device, attribute, text) > 0 && strcmp(text, usual) != 0;
}

json_t *device_list_describe_syncing(const struct device_list *list, int root)
{
	json_t *arrays = NULL, *array;

	for (size_t i = 0; i < list->count; i++) {
		const struct known_device *device = &list->devices[i];

		if (!device->is_array ||
		    (!attribute_differs(root, device, "md/sync_action", "idle") &&
		     !attribute_differs(root, device, "md/degraded", "0")))
			continue;
		array = describe_array(root, device);
		json_object_set_new(array, "device", device_to_json(device->number));
		arrays = arrays ?: json_array();
		json_array_append_new(arrays, array);
	}
	return arrays;
}

/* Only /dev is looked at, because a path on a file system that has hung would hang iocap too. */
static uint32_t device_at(int root, const char *path)
{
	struct stat status;

	if (strncmp(path, "/dev/", strlen("/dev/")) != 0 || fstatat(root, path + 1, &status, 0) ||
	    !S_ISBLK(status.st_mode))
		return 0;
	return device_number(major(status.st_rdev), minor(status.st_rdev));
}

/* Returns the device that holds a loop device's file, or 0. */
static uint32_t find_loop_backing(int root, const struct known_device *device)
{
	char path[NAME_MAX], strings[2 * PATH_MAX];
	uint32_t number = 0;
	size_t longest = 0;
	struct mntent mount;
	FILE *mounts;

	if (read_attribute(root, device, "loop/backing_file", path) <= 0)
		return 0;
	mounts = sysroot_open_stream(root, "proc/self/mounts");
	while (mounts && getmntent_r(mounts, &mount, strings, sizeof(strings))) {
		size_t length = strcmp(mount.mnt_dir, "/") ? strlen(mount.mnt_dir) : 0;

		if (length >= longest && !strncmp(path, mount.mnt_dir, length) &&
		    path[length] == '/') {
			longest = length;
			number = device_at(root, mount.mnt_fsname);
		}
	}
	if (mounts)
		fclose(mounts);
	return device_at(root, path) ?: number;
}

static json_t *describe_beneath(const struct device_list *list, int root,
				const struct known_device *device)
{
	DIR *folder = open_relatives(root, device, "slaves");
	const struct known_device *beneath;
	json_t *numbers = json_array();

	while ((beneath = next_device_in(folder, list)))
		json_array_append_new(numbers, device_to_json(beneath->number));
	close_folder(folder);
	if ((beneath = device_list_get(list, find_loop_backing(root, device))))
		json_array_append_new(numbers, device_to_json(beneath->number));
	return numbers;
}

static json_t *describe_text(int root, const struct known_device *device, const char *attribute)
{
	char text[NAME_MAX];
	ssize_t length = read_attribute(root, device, attribute, text);

	while (length > 0 && text[length - 1] == ' ')
		text[--length] = '\0';
	return length > 0 ? text_to_json(text) : NULL;
}

json_t *device_describe(const struct device_list *list, int root, const struct known_device *device)
{
	const struct known_device *disk = disk_of_partition(list, root, device);
	bool has_level = attribute_differs(root, device, "md/level", "");

	return json_pack("{so so so* so* sb so* so* so* so* so* so*}", "device",
			 device_to_json(device->number), "name", text_to_json(device->name),
			 "mapper_name", describe_text(root, device, "dm/name"), "model",
			 describe_text(root, device, "device/model"), "traced", device->traced,
			 "sectors", describe_attribute(root, device, "size"), "partition_of",
			 disk ? device_to_json(disk->number) : NULL, "start_sector",
			 describe_attribute(root, device, "start"), "beneath",
			 disk ? NULL : describe_beneath(list, root, device), "queue",
			 disk ? NULL : describe_queue(root, device), "md",
			 has_level ? describe_array(root, device) : NULL);
}

void device_list_read_counters(const struct device_list *list, int root,
			       struct disk_counters *counters)
{
	FILE *stream = sysroot_open_stream(root, "proc/diskstats");
	struct known_device found;
	const char *numbers;
	char line[512];

	memset(counters, 0, list->count * sizeof(*counters));
	while ((numbers = next_diskstats_line(stream, line, &found))) {
		const struct known_device *device = device_list_get(list, found.number);
		struct disk_counters *target = device ? &counters[device - list->devices] : NULL;

		if (target)
			target->count = parse_numbers(numbers, target->values, DISK_COUNTERS);
	}
	if (stream)
		fclose(stream);
}

uint64_t disk_counters_completed(const struct disk_counters *counters)
{
	return counters->values[DISK_READS] + counters->values[DISK_WRITES] +
	       counters->values[DISK_DISCARDS] + counters->values[DISK_FLUSHES];
}
