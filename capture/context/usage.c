#include "capture/context/usage.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "capture/context/procfs.h"

enum unit {
	EVENTS,
	LEVEL_BYTES,
	LEVEL_PAGES
};

/* The keys of /proc/vmstat, memory.stat and memory.events. No key has two meanings among them. */
static const struct key {
	const char *name;
	enum unit unit;
	int index;
} keys[] = {
	{ "pgmajfault", EVENTS, USAGE_MAJOR_FAULTS },
	{ "workingset_refault_anon", EVENTS, USAGE_ANON_REFAULTS },
	{ "workingset_refault_file", EVENTS, USAGE_FILE_REFAULTS },
	{ "pgsteal", EVENTS, USAGE_RECLAIMED_PAGES },
	{ "pgsteal_anon", EVENTS, USAGE_RECLAIMED_PAGES },
	{ "pgsteal_file", EVENTS, USAGE_RECLAIMED_PAGES },
	{ "pswpin", EVENTS, USAGE_SWAP_IN_PAGES },
	{ "pswpout", EVENTS, USAGE_SWAP_OUT_PAGES },
	{ "high", EVENTS, USAGE_HIGH_EVENTS },
	{ "max", EVENTS, USAGE_MAX_EVENTS },
	{ "oom_kill", EVENTS, USAGE_OOM_KILLS },
	{ "file_dirty", LEVEL_BYTES, USAGE_DIRTY_BYTES },
	{ "file_writeback", LEVEL_BYTES, USAGE_WRITEBACK_BYTES },
	{ "nr_dirty", LEVEL_PAGES, USAGE_DIRTY_BYTES },
	{ "nr_writeback", LEVEL_PAGES, USAGE_WRITEBACK_BYTES },
};

static void add_value(struct usage *totals, const struct key *key, uint64_t value)
{
	if (key->unit == EVENTS)
		totals->counters[key->index] += value;
	else if (key->unit == LEVEL_PAGES)
		totals->levels[key->index] = value * (uint64_t)sysconf(_SC_PAGESIZE);
	else
		totals->levels[key->index] = value;
}

static void read_keys(int folder, const char *path, struct usage *totals)
{
	FILE *stream = sysroot_open_stream(folder, "%s", path);
	char line[128], *space;
	uint64_t value;

	if (!stream)
		return;
	while (fgets(line, sizeof(line), stream) && (space = strchr(line, ' '))) {
		*space = '\0';
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			if (!strcmp(line, keys[i].name) && parse_numbers(space + 1, &value, 1))
				add_value(totals, &keys[i], value);
	}
	fclose(stream);
}

/* The file has a line for "some" and then one for "full", as the counters do. */
static void read_pressure(int folder, const char *path, uint64_t stalled_us[static 2])
{
	char text[256];
	const char *full;

	sysroot_read(folder, text, sizeof(text), "%s", path);
	full = strchr(text, '\n');
	stalled_us[0] = number_after(text, "total=");
	stalled_us[1] = full ? number_after(full, "total=") : 0;
}

static uint64_t read_number(int folder, const char *path)
{
	char text[32];

	sysroot_read(folder, text, sizeof(text), "%s", path);
	return number_after(text, "");
}

void usage_read_machine(int root, struct usage *totals)
{
	char text[4096];

	*totals = (struct usage){ .counted = true };
	read_pressure(root, "proc/pressure/io", &totals->counters[USAGE_IO_SOME_US]);
	read_pressure(root, "proc/pressure/memory", &totals->counters[USAGE_MEMORY_SOME_US]);
	read_keys(root, "proc/vmstat", totals);
	sysroot_read(root, text, sizeof(text), "proc/meminfo");
	totals->levels[USAGE_SWAP_BYTES] =
		(number_after(text, "SwapTotal:") - number_after(text, "SwapFree:")) * 1024;
}

void usage_read_cgroup_pressure(int folder, struct usage *totals)
{
	read_pressure(folder, "io.pressure", &totals->counters[USAGE_IO_SOME_US]);
	read_pressure(folder, "memory.pressure", &totals->counters[USAGE_MEMORY_SOME_US]);
}

void usage_read_cgroup_memory(int folder, struct usage *totals)
{
	read_keys(folder, "memory.stat", totals);
	read_keys(folder, "memory.events", totals);
	totals->levels[USAGE_MEMORY_BYTES] = read_number(folder, "memory.current");
	totals->levels[USAGE_SWAP_BYTES] = read_number(folder, "memory.swap.current");
}

void describe_increases(json_t *object, const char *const *names, const uint64_t *before,
			const uint64_t *now, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (now[i] > before[i])
			json_object_set_new(object, names[i],
					    json_integer((json_int_t)(now[i] - before[i])));
}

void usage_describe(json_t *record, const struct usage *before, const struct usage *now)
{
	static const uint64_t zeros[USAGE_LEVELS];
	json_t *counters = before->counted ? json_object() : NULL, *levels = json_object();

	describe_increases(counters, usage_counter_names, before->counters, now->counters,
			   USAGE_COUNTERS);
	describe_increases(levels, usage_level_names, zeros, now->levels, USAGE_LEVELS);
	json_object_set_new(record, "counters", counters);
	json_object_set_new(record, "levels", levels);
}
