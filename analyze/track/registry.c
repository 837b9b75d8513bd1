/* The dispatcher's tables of devices and processes. */
#include <stdio.h>
#include <stdlib.h>

#include "analyze/track/tracker.h"
#include "base/array.h"

/* Views read these on another thread, so they share no cache line with what a tracker changes. */
static void *allocate_shared(size_t bytes)
{
	void *shared = aligned_alloc(CACHE_LINE_BYTES, roundup(bytes, CACHE_LINE_BYTES));

	return shared ? memset(shared, 0, bytes) : NULL;
}

static struct process *append_process(struct registry *registry)
{
	struct process *process;

	if (array_reserve(registry->processes, registry->process_capacity,
			  registry->process_count + 1))
		return NULL;
	process = allocate_shared(sizeof(*process));
	if (process) {
		process->index = registry->process_count;
		registry->processes[registry->process_count++] = process;
	}
	return process;
}

int registry_init(struct registry *registry)
{
	return append_process(registry) ? 0 : -ENOMEM;
}

void registry_free(struct registry *registry)
{
	for (size_t i = 0; i < registry->device_list.count; i++)
		free(registry->devices[i]);
	for (size_t i = 0; i < registry->process_count; i++)
		free(registry->processes[i]);
	free(registry->devices);
	free(registry->processes);
	map_free(&registry->device_by_number, NULL);
	map_free(&registry->process_by_pid, NULL);
	map_free(&registry->process_by_identity, NULL);
}

static int add_device(struct dispatcher *dispatcher, uint32_t number)
{
	struct registry *registry = &dispatcher->registry;
	size_t index = registry->device_list.count;
	struct device *device;

	if (index == MAX_TRACE_DEVICES)
		return error_set(&dispatcher->error, E2BIG,
				 "the trace names more than %d devices, which is the limit; "
				 "capture fewer at a time",
				 MAX_TRACE_DEVICES);
	dispatcher_sync(dispatcher);
	if (array_reserve(registry->devices, registry->device_capacity, index + 1))
		return -ENOMEM;
	registry->device_list.list = (const struct device *const *)registry->devices;
	device = allocate_shared(sizeof(*device));
	if (!device)
		return -ENOMEM;
	device->number = number;
	device->index = index;
	snprintf(device->label, sizeof(device->label), "%u,%u", device_major(number),
		 device_minor(number));
	if (dispatcher->options.name_device)
		dispatcher->options.name_device(dispatcher->options.arg, device);
	registry->devices[registry->device_list.count++] = device;
	return map_put(&registry->device_by_number, number, device);
}

struct device *registry_add_device(struct dispatcher *dispatcher, uint32_t number)
{
	dispatcher_check(dispatcher, add_device(dispatcher, number));
	return map_get(&dispatcher->registry.device_by_number, number);
}

static uint64_t identity(uint32_t pid, const char *name)
{
	return hash_string(name) * 0x9e3779b97f4a7c15 + pid;
}

static struct process *create_process(struct dispatcher *dispatcher, uint32_t pid, const char *name)
{
	const struct dispatcher_options *options = &dispatcher->options;
	struct registry *registry = &dispatcher->registry;
	struct process *process = map_get(&registry->process_by_pid, pid);

	if (process && !process->name[0]) {
		/* Events came before the note that names their thread, so it is named in place. */
		dispatcher_sync(dispatcher);
	} else if (registry->process_count <= MAX_TRACE_PROCESSES) {
		process = append_process(registry);
	} else {
		dispatcher_check(dispatcher,
				 error_set(&dispatcher->error, E2BIG,
					   "the trace names more than %d processes, which is "
					   "the limit; capture for a shorter time",
					   MAX_TRACE_PROCESSES));
		return NULL;
	}
	if (!process || map_put(&registry->process_by_identity, identity(pid, name), process))
		return NULL;
	process->pid = pid;
	if (options->describe_process)
		options->describe_process(options->arg, process,
					  dispatcher->totals.zero_ns + dispatcher->now_ns);
	snprintf(process->name, sizeof(process->name), "%s", name);
	return process;
}

const struct process *registry_add_process(struct dispatcher *dispatcher, uint32_t pid,
					   const char *name)
{
	struct registry *registry = &dispatcher->registry;
	struct process *process = map_get(&registry->process_by_identity, identity(pid, name));

	if (!process)
		process = create_process(dispatcher, pid, name);
	if (process && !map_put(&registry->process_by_pid, pid, process))
		return process;
	dispatcher_check(dispatcher, -ENOMEM);
	return registry_unknown_process(dispatcher);
}

static bool is_other_cgroup(const char *known, const char *seen)
{
	return seen && (!known || strcmp(known, seen) != 0);
}

/* Views tell parties apart by their process, so a thread that changes cgroup gets a new one. */
static struct process *move_process(struct dispatcher *dispatcher, const struct process *before)
{
	struct registry *registry = &dispatcher->registry;
	struct process *process =
		registry->process_count <= MAX_TRACE_PROCESSES ? append_process(registry) : NULL;

	if (!process || map_put(&registry->process_by_pid, before->pid, process) ||
	    map_put(&registry->process_by_identity, identity(before->pid, before->name), process))
		return NULL;
	*process = *before;
	process->index = registry->process_count - 1;
	return process;
}

const struct process *registry_describe_process(struct dispatcher *dispatcher,
						const struct process *like)
{
	size_t known_count = dispatcher->registry.process_count;
	const struct process *found =
		like->name[0] ? registry_add_process(dispatcher, like->pid, like->name)
			      : registry_process(dispatcher, like->pid);
	struct process *process = dispatcher->registry.processes[found->index];

	if (!process->index)
		return process;
	if (process->index < known_count && is_other_cgroup(process->cgroup, like->cgroup))
		process = move_process(dispatcher, process);
	if (!process) {
		dispatcher_check(dispatcher, -ENOMEM);
		return found;
	}
	if (process->index < known_count)
		dispatcher_sync(dispatcher);
	process->cgroup = like->cgroup ?: process->cgroup;
	process->thread_group = like->thread_group ?: process->thread_group;
	process->program = process->program ?: like->program;
	process->is_kernel |= like->is_kernel;
	return process;
}
