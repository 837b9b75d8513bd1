#include "formats/context/resources.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "formats/context/fields.h"
#include "formats/context/private.h"

#define MAX_CGROUPS_IN_A_SAMPLE 1024
#define MAX_GROWTHS_IN_A_SAMPLE (1 << 20)

const char *const usage_counter_names[USAGE_COUNTERS] = {
	"io_some_us",    "io_full_us",    "memory_some_us",  "memory_full_us", "major_faults",
	"anon_refaults", "file_refaults", "reclaimed_pages", "swap_in_pages",  "swap_out_pages",
	"high_events",   "max_events",    "oom_kills",
};
const char *const usage_level_names[USAGE_LEVELS] = { "memory_bytes", "swap_bytes", "dirty_bytes",
						      "writeback_bytes" };
const char *const cgroup_io_counter_names[CGROUP_IO_COUNTERS] = { "rbytes", "wbytes", "rios",
								  "wios",   "dbytes", "dios" };
const char *const cgroup_io_limit_names[CGROUP_IO_LIMITS] = { "rbps", "wbps", "riops", "wiops" };
const char *const cgroup_memory_limit_names[CGROUP_MEMORY_LIMITS] = { "memory.max", "memory.high",
								      "memory.swap.max" };

const struct cgroup_sample *resources_cgroup(const struct resources *resources, const char *path)
{
	for (size_t i = 0; path && i < resources->cgroup_count; i++)
		if (!strcmp(resources->cgroups[i].path, path))
			return &resources->cgroups[i];
	return NULL;
}

const struct cgroup_io *cgroup_sample_io(const struct cgroup_sample *cgroup, uint32_t device)
{
	for (size_t i = 0; cgroup && i < cgroup->io_count; i++)
		if (cgroup->io[i].device == device)
			return &cgroup->io[i];
	return NULL;
}

static void read_numbers(const json_t *object, const char *const *names, uint64_t *numbers,
			 size_t count, uint64_t if_absent)
{
	for (size_t i = 0; i < count; i++) {
		const json_t *value = json_object_get(object, names[i]);

		numbers[i] = json_is_integer(value) ? value_unsigned(value) : if_absent;
	}
}

static void read_usage(const json_t *record, struct usage *usage)
{
	const json_t *counters = json_object_get(record, "counters");

	usage->counted = json_is_object(counters);
	read_numbers(counters, usage_counter_names, usage->counters, USAGE_COUNTERS, 0);
	read_numbers(json_object_get(record, "levels"), usage_level_names, usage->levels,
		     USAGE_LEVELS, 0);
}

static void read_io(const json_t *entry, struct cgroup_io *io)
{
	io->device = field_device(entry, "device");
	read_numbers(entry, cgroup_io_counter_names, io->counters, CGROUP_IO_COUNTERS, 0);
	/* The kernel allows no limit of 0, and callers divide by it. */
	for (int i = 0; i < CGROUP_IO_LIMITS; i++)
		io->limits[i] = field_unsigned(entry, cgroup_io_limit_names[i]) ?: NO_LIMIT;
}

bool resources_add_cgroup(struct resources *resources, const json_t *record,
			  struct string_pool *strings)
{
	const json_t *io = json_object_get(record, "io"),
		     *limits = json_object_get(record, "limits");
	struct cgroup_sample cgroup = { field_text(record, "path", strings),
					.io_weight = field_unsigned(limits, "io.weight"),
					.io_count = json_array_size(io) };

	if (!cgroup.path || resources->cgroup_count == MAX_CGROUPS_IN_A_SAMPLE ||
	    array_reserve(resources->cgroups, resources->cgroup_capacity,
			  resources->cgroup_count + 1) ||
	    !(cgroup.io = calloc(cgroup.io_count + 1, sizeof(*cgroup.io))))
		return false;
	read_usage(record, &cgroup.usage);
	read_numbers(limits, cgroup_memory_limit_names, cgroup.memory_limits, CGROUP_MEMORY_LIMITS,
		     NO_LIMIT);
	for (size_t i = 0; i < cgroup.io_count; i++)
		read_io(json_array_get(io, i), &cgroup.io[i]);
	resources->cgroups[resources->cgroup_count++] = cgroup;
	return true;
}

bool resources_add_growth(struct resources *resources, const json_t *record)
{
	if (resources->growth_count == MAX_GROWTHS_IN_A_SAMPLE ||
	    array_reserve(resources->growths, resources->growth_capacity,
			  resources->growth_count + 1))
		return false;
	resources->growths[resources->growth_count++] = (struct process_growth){
		.pid = (uint32_t)field_unsigned(record, "pid"),
		.anonymous_bytes = field_unsigned(record, "anonymous_bytes"),
		.growth_bytes = field_unsigned(record, "growth_bytes"),
	};
	return true;
}

/* Only an earlier record can be the parent, so a damaged file makes no cycle. */
static const struct cgroup_sample *find_parent(const struct resources *resources, size_t child)
{
	const char *path = resources->cgroups[child].path, *slash = strrchr(path, '/');
	size_t length = !slash ? 0 : slash == path ? 1 : (size_t)(slash - path);

	for (size_t i = child; length && path[length] && i--;) {
		const char *other = resources->cgroups[i].path;

		if (!strncmp(other, path, length) && !other[length])
			return &resources->cgroups[i];
	}
	return NULL;
}

bool resources_close(struct resources *resources, const json_t *record, struct string_pool *strings)
{
	const json_t *arrays = json_object_get(record, "arrays");

	for (size_t i = 0; i < resources->cgroup_count; i++)
		resources->cgroups[i].parent = find_parent(resources, i);
	read_usage(record, &resources->machine);
	resources->arrays = calloc(json_array_size(arrays) + 1, sizeof(*resources->arrays));
	if (!resources->arrays)
		return false;
	resources->array_count = json_array_size(arrays);
	for (size_t i = 0; i < resources->array_count; i++) {
		const json_t *array = json_array_get(arrays, i);

		resources->arrays[i] = (struct array_sample){
			.device = field_device(array, "device"),
			.sync_action = field_text(array, "sync_action", strings) ?: "idle",
			.degraded = field_unsigned(array, "degraded"),
			.sync_speed = field_unsigned(array, "sync_speed"),
			.sync_speed_min = field_unsigned(array, "sync_speed_min"),
			.sync_speed_max = field_unsigned(array, "sync_speed_max"),
		};
	}
	return true;
}

void resources_free(struct resources *resources)
{
	for (size_t i = 0; i < resources->cgroup_count; i++)
		free(resources->cgroups[i].io);
	free(resources->cgroups);
	free(resources->arrays);
	free(resources->growths);
	*resources = (struct resources){ 0 };
}
