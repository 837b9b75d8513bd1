#include "capture/context/cgroup_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/units.h"
#include "capture/context/procfs.h"
#include "capture/context/usage.h"
#include "formats/context/fields.h"
#include "formats/event.h"

#define HIERARCHY "sys/fs/cgroup"
#define MAX_DEVICES_IN_A_RECORD 256
#define DEFAULT_IO_WEIGHT 100

bool cgroup_v2_is_mounted(int root)
{
	return !faccessat(root, HIERARCHY "/cgroup.controllers", F_OK, 0);
}

int cgroup_open_hierarchy(int root)
{
	if (!cgroup_v2_is_mounted(root))
		return -1;
	return openat(root, HIERARCHY, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/*
 * Parses a file of "MAJOR:MINOR key=value ...", and returns a hash of it. It goes by words, because
 * some kernels leave out the newline after a device without counters.
 */
static uint64_t read_by_device(int folder, const char *path, const struct device_list *devices,
			       const char *const *names, size_t name_count, struct io_totals *found)
{
	FILE *stream = sysroot_open_stream(folder, "%s", path);
	const struct known_device *device = NULL;
	unsigned major, minor;
	uint64_t hash = 0;
	char word[64];

	memset(found, 0, devices->count * sizeof(*found));
	if (!stream)
		return 0;
	while (fscanf(stream, "%63s", word) == 1) {
		char *value = strchr(word, '=');

		hash = hash * 31 + hash_string(word);
		if (!value) {
			device = sscanf(word, "%u:%u", &major, &minor) == 2
					 ? device_list_get(devices, device_number(major, minor))
					 : NULL;
			continue;
		}
		*value++ = '\0';
		for (size_t i = 0; device && i < name_count; i++)
			if (!strcmp(word, names[i]))
				parse_numbers(value, &found[device - devices->devices].values[i],
					      1);
	}
	fclose(stream);
	return hash;
}

uint64_t cgroup_read_io_stat(int folder, const struct device_list *devices,
			     struct io_totals *totals)
{
	return read_by_device(folder, "io.stat", devices, cgroup_io_counter_names,
			      CGROUP_IO_COUNTERS, totals);
}

static json_t *unless_empty(json_t *value)
{
	if (json_object_size(value) || json_array_size(value))
		return value;
	json_decref(value);
	return NULL;
}

json_t *cgroup_describe_limits(int folder)
{
	json_t *limits = json_object();
	uint64_t number;
	char text[32];

	for (int i = 0; i < CGROUP_MEMORY_LIMITS; i++) {
		sysroot_read(folder, text, sizeof(text), "%s", cgroup_memory_limit_names[i]);
		if (!parse_count(text, INT64_MAX, &number))
			json_object_set_new(limits, cgroup_memory_limit_names[i],
					    json_integer((json_int_t)number));
	}
	sysroot_read(folder, text, sizeof(text), "io.weight");
	number = number_after(text, "default");
	if (number && number != DEFAULT_IO_WEIGHT)
		json_object_set_new(limits, "io.weight", json_integer((json_int_t)number));
	return unless_empty(limits);
}

json_t *cgroup_describe_io(int folder, const struct device_list *devices,
			   const struct io_totals *before, const struct io_totals *now)
{
	static const struct io_totals zeros;
	struct io_totals *limits = calloc(devices->count + 1, sizeof(*limits));
	json_t *entries;

	if (!limits)
		return NULL;
	/* The kernel refuses a limit of 0, so 0 can stand for "max". */
	read_by_device(folder, "io.max", devices, cgroup_io_limit_names, CGROUP_IO_LIMITS, limits);
	entries = json_array();
	for (size_t i = 0; i < devices->count; i++) {
		json_t *entry =
			json_pack("{so}", "device", device_to_json(devices->devices[i].number));

		describe_increases(entry, cgroup_io_counter_names, before[i].values, now[i].values,
				   CGROUP_IO_COUNTERS);
		describe_increases(entry, cgroup_io_limit_names, zeros.values, limits[i].values,
				   CGROUP_IO_LIMITS);
		if (json_object_size(entry) > 1 &&
		    json_array_size(entries) < MAX_DEVICES_IN_A_RECORD)
			json_array_append(entries, entry);
		json_decref(entry);
	}
	free(limits);
	return unless_empty(entries);
}

/* Returns what follows the device on its line of a file at the top of the hierarchy, or NULL. */
static json_t *describe_line(int root, const char *file, uint32_t device)
{
	FILE *stream = sysroot_open_stream(root, HIERARCHY "/%s", file);
	char line[512], rest[256];
	unsigned major, minor;
	json_t *found = NULL;

	if (!stream)
		return NULL;
	while (!found && fgets(line, sizeof(line), stream))
		if (sscanf(line, "%u:%u %255[^\n]", &major, &minor, rest) == 3 &&
		    device_number(major, minor) == device)
			found = text_to_json(rest);
	fclose(stream);
	return found;
}

void cgroup_describe_io_cost(int root, uint32_t device, json_t *queue)
{
	json_t *qos = queue ? describe_line(root, "io.cost.qos", device) : NULL;

	if (qos && strstr(json_string_value(qos), "enable=1")) {
		json_object_set(queue, "io_cost_qos", qos);
		json_object_set_new(queue, "io_cost_model",
				    describe_line(root, "io.cost.model", device));
	}
	json_decref(qos);
}
