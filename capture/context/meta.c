#include "capture/context/meta.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/context/cgroup_files.h"
#include "capture/system/sysroot.h"
#include "formats/context/fields.h"

static const char *const vm_settings[] = {
	"dirty_background_bytes", "dirty_background_ratio",    "dirty_bytes", "dirty_ratio",
	"dirty_expire_centisecs", "dirty_writeback_centisecs", "swappiness",
};

/* The commands that iocap is told to run may hold secrets, so only a program's name is kept. */
static json_t *describe_command_line(char *const *words)
{
	json_t *array = json_array();

	for (; words && *words; words++) {
		if (!strncmp(*words, "--on", strlen("--on"))) {
			words += !strchr(*words, '=') && words[1];
			json_array_append_new(array, json_string("--on-dump=..."));
			continue;
		}
		json_array_append_new(array, text_to_json(*words));
		if (!strcmp(*words, "--") && words[1]) {
			json_array_append_new(array, text_to_json(words[1]));
			if (words[2])
				json_array_append_new(array, json_string("..."));
			break;
		}
	}
	return array;
}

static json_t *describe_vm_settings(int root)
{
	json_t *settings = json_object();
	uint64_t number;
	char text[32];

	for (size_t i = 0; i < ARRAY_SIZE(vm_settings); i++) {
		sysroot_read(root, text, sizeof(text), "proc/sys/vm/%s", vm_settings[i]);
		if (!parse_count(text, INT64_MAX, &number))
			json_object_set_new(settings, vm_settings[i],
					    json_integer((json_int_t)number));
	}
	return settings;
}

json_t *describe_machine(int root, const struct context_options *options,
			 const struct device_list *devices)
{
	json_t *described = json_array();
	struct utsname system;

	uname(&system);
	for (size_t i = 0; i < devices->count; i++)
		json_array_append_new(described,
				      device_describe(devices, root, &devices->devices[i]));
	return json_pack("{ss so so so so si so sb sb so so}", "iocap", IOCAP_VERSION, "host",
			 text_to_json(system.nodename), "kernel", text_to_json(system.release),
			 "kernel_build", text_to_json(system.version), "architecture",
			 text_to_json(system.machine), "cpus", (int)sysconf(_SC_NPROCESSORS_ONLN),
			 "command_line", describe_command_line(options->command_line), "masked",
			 options->masked, "cgroup_v2", cgroup_v2_is_mounted(root), "vm",
			 describe_vm_settings(root), "devices", described);
}

static json_t *describe_moment(const struct moment_reading *moment)
{
	if (!moment->clock_ns)
		return NULL;
	return json_pack("{sI sI}", "clock_ns", (json_int_t)moment->clock_ns, "wall_ns",
			 (json_int_t)moment->wall_ns);
}

json_t *describe_heading(enum context_file kind, const struct capture_span *span)
{
	const struct moment_reading *start = &span->moments[CONTEXT_BEFORE_ON];

	return json_pack("{ss si so so* so*}", "format", context_formats[kind], "version",
			 CONTEXT_VERSION, "capture_id",
			 json_sprintf("%" PRIx64 "-%" PRIx64, start->wall_ns, start->clock_ns),
			 "start", describe_moment(start), "end",
			 describe_moment(&span->moments[CONTEXT_AFTER_OFF]));
}

static const struct disk_counters *counters_at(const struct moment_reading *moment, size_t device)
{
	return moment->clock_ns && moment->disks && moment->disks[device].count
		       ? &moment->disks[device]
		       : NULL;
}

static json_t *describe_counters(const struct disk_counters *counters)
{
	json_t *object = counters ? json_object() : NULL;

	for (size_t i = 0; counters && i < counters->count; i++)
		json_object_set_new(object, disk_counter_names[i],
				    json_integer((json_int_t)counters->values[i]));
	return object;
}

/* Counts the requests that completed while tracing was being switched on or off. */
static json_t *count_while_switching(const struct moment_reading *moments, size_t device)
{
	uint64_t completed[CONTEXT_MOMENTS];

	for (int i = 0; i < CONTEXT_MOMENTS; i++) {
		const struct disk_counters *counters = counters_at(&moments[i], device);

		if (!counters)
			return NULL;
		completed[i] = disk_counters_completed(counters);
	}
	return json_integer(
		(json_int_t)(completed[CONTEXT_AFTER_ON] - completed[CONTEXT_BEFORE_ON] +
			     completed[CONTEXT_AFTER_OFF] - completed[CONTEXT_BEFORE_OFF]));
}

static json_t *describe_diskstats(const struct moment_reading *moments, size_t device)
{
	return json_pack("{so* so* so*}", "start",
			 describe_counters(counters_at(&moments[CONTEXT_BEFORE_ON], device)), "end",
			 describe_counters(counters_at(&moments[CONTEXT_AFTER_OFF], device)),
			 "completed_while_switching", count_while_switching(moments, device));
}

static json_t *describe_losses(const struct context_losses *losses)
{
	json_t *array = losses ? json_array() : NULL;

	for (size_t cpu = 0; losses && cpu < losses->cpu_count; cpu++)
		json_array_append_new(array, json_integer((json_int_t)losses->by_cpu[cpu]));
	return array;
}

static json_t *describe_utc_offset(int64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm local;

	return localtime_r(&seconds, &local) ? json_integer(local.tm_gmtoff) : NULL;
}

json_t *describe_capture(const json_t *machine, const struct capture_span *span)
{
	json_t *document = describe_heading(CONTEXT_META, span), *device;
	int64_t whole_ns = span->moments[CONTEXT_BEFORE_OFF].clock_ns;
	bool has_end = span->moments[CONTEXT_AFTER_OFF].clock_ns && whole_ns;
	json_t *own = json_pack("{so* so* ss* so*}", "recorded_until_ns",
				has_end ? json_integer(whole_ns) : NULL, "utc_offset_s",
				describe_utc_offset(span->moments[CONTEXT_BEFORE_ON].wall_ns),
				"dump_reason", span->dump_reason, "lost_events_by_cpu",
				describe_losses(span->losses));
	size_t index;

	if (json_object_update_new(document, own) ||
	    json_object_update_new(document, json_deep_copy(machine))) {
		json_decref(document);
		return NULL;
	}
	json_array_foreach(json_object_get(document, "devices"), index, device)
		json_object_set_new(device, "diskstats", describe_diskstats(span->moments, index));
	return document;
}
