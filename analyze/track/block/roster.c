#include "analyze/track/block/roster.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"

static struct process *append_process(struct roster *roster)
{
	struct process *process;

	if (array_reserve(roster->processes, roster->process_capacity, roster->process_count + 1))
		return NULL;
	process = calloc(1, sizeof(*process));
	if (process) {
		process->index = roster->process_count;
		roster->processes[roster->process_count++] = process;
	}
	return process;
}

int roster_init(struct roster *roster)
{
	return append_process(roster) ? 0 : -ENOMEM;
}

void roster_free(struct roster *roster)
{
	for (size_t i = 0; i < roster->device_count; i++) {
		range_index_free(&roster->devices[i]->starts);
		range_index_free(&roster->devices[i]->ends);
		free(roster->devices[i]->cpus);
		free(roster->devices[i]);
	}
	for (size_t i = 0; i < roster->process_count; i++)
		free(roster->processes[i]);
	free(roster->devices);
	free(roster->processes);
	map_free(&roster->device_by_number, NULL);
	map_free(&roster->process_by_pid, NULL);
	map_free(&roster->process_by_identity, NULL);
}

static void name_device(const struct tracker_options *options, struct device *device)
{
	snprintf(device->label, sizeof(device->label), "%u,%u", device_major(device->number),
		 device_minor(device->number));
	if (options->name_device)
		options->name_device(options->arg, device);
}

static int add_device(struct tracker *tracker, uint32_t number)
{
	struct roster *roster = &tracker->roster;
	struct tracked_device *device;

	if (roster->device_count == TRACKER_MAX_DEVICES)
		return error_set(&tracker->error, E2BIG,
				 "the trace names more than %d devices, which is the limit; "
				 "capture fewer at a time",
				 TRACKER_MAX_DEVICES);
	tracker_sync(tracker);
	if (array_reserve(roster->devices, roster->device_capacity, roster->device_count + 1))
		return -ENOMEM;
	device = calloc(1, sizeof(*device));
	if (!device)
		return -ENOMEM;
	device->device.number = number;
	device->device.index = roster->device_count;
	device->last_flush_ns = TIME_ABSENT;
	name_device(&tracker->options, &device->device);
	list_init(&device->by_age);
	list_init(&device->strays);
	list_init(&device->remaps);
	roster->devices[roster->device_count++] = device;
	tracker->device_list = (struct device_list){ (const struct device *const *)roster->devices,
						     roster->device_count };
	if (range_index_init(&device->starts) || range_index_init(&device->ends))
		return -ENOMEM;
	return map_put(&roster->device_by_number, number, device);
}

struct tracked_device *roster_device(struct tracker *tracker, uint32_t number)
{
	struct tracked_device *device = map_get(&tracker->roster.device_by_number, number);

	if (likely(device))
		return device;
	tracker_check(tracker, add_device(tracker, number));
	return map_get(&tracker->roster.device_by_number, number);
}

static uint64_t identity(uint32_t pid, const char *name)
{
	return hash_string(name) * 0x9e3779b97f4a7c15 + pid;
}

static struct process *create_process(struct tracker *tracker, uint32_t pid, const char *name)
{
	const struct tracker_options *options = &tracker->options;
	struct process *process = map_get(&tracker->roster.process_by_pid, pid);

	/* Events can come before the note that names their thread. */
	if (!process || process->name[0]) {
		if (tracker->roster.process_count > TRACKER_MAX_PROCESSES) {
			tracker_check(tracker,
				      error_set(&tracker->error, E2BIG,
						"the trace names more than %d processes, which is "
						"the limit; capture for a shorter time",
						TRACKER_MAX_PROCESSES));
			return NULL;
		}
		process = append_process(&tracker->roster);
	} else {
		tracker_sync(tracker);
	}
	if (!process || map_put(&tracker->roster.process_by_identity, identity(pid, name), process))
		return NULL;
	process->pid = pid;
	process->thread_group =
		options->thread_group ? options->thread_group(options->arg, pid) : 0;
	snprintf(process->name, sizeof(process->name), "%s", name);
	return process;
}

const struct process *roster_add_process(struct tracker *tracker, uint32_t pid, const char *name)
{
	struct process *process =
		map_get(&tracker->roster.process_by_identity, identity(pid, name));

	if (!process)
		process = create_process(tracker, pid, name);
	if (process && !map_put(&tracker->roster.process_by_pid, pid, process))
		return process;
	tracker_check(tracker, -ENOMEM);
	return roster_unknown_process(tracker);
}

void roster_name_process(struct tracker *tracker, const struct event *event)
{
	const char *raw = (const char *)event->payload;
	char name[PROCESS_NAME_BYTES + 1];

	if (event->payload_bytes &&
	    text_sanitize(name, sizeof(name), raw, strnlen(raw, event->payload_bytes)))
		roster_add_process(tracker, event->pid, name);
}
