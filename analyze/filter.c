#include "analyze/filter.h"

#include <fnmatch.h>

#include "analyze/party.h"

/* A device number is written "8,0", or "8:0" as lsblk prints it. */
static bool is_number_of(const char *value, const struct device *device)
{
	size_t major = strcspn(device->label, ",");

	return !strncmp(value, device->label, major) &&
	       (value[major] == ',' || value[major] == ':') &&
	       !strcmp(value + major + 1, device->label + major + 1);
}

static bool is_name_of(const char *value, const struct device *device)
{
	const char *slash = strrchr(value, '/'), *name = slash ? slash + 1 : value;

	return name[0] && (!strcmp(name, device->name) || !strcmp(name, device->kernel_name));
}

static bool names_device(const struct filter *filter, const struct device *device)
{
	for (unsigned i = 0; device && i < filter->devices.count; i++) {
		const char *value = filter->devices.values[i];

		if (is_number_of(value, device) || is_name_of(value, device))
			return true;
	}
	return false;
}

bool filter_selects_device(const struct filter *filter, const struct device *device)
{
	for (const struct device *partition = device->first_partition; partition;
	     partition = partition->next_partition)
		if (names_device(filter, partition))
			return true;
	return !filter->devices.count || names_device(filter, device);
}

static bool selects_pid(const struct filter *filter, const struct process *process)
{
	for (unsigned i = 0; i < filter->pid_count; i++)
		if (filter->pids[i] == process->pid ||
		    (process->thread_group && filter->pids[i] == process->thread_group))
			return true;
	return !filter->pid_count;
}

/* The kernel keeps only the first 15 bytes of a name. */
static bool is_cut_from(const char *name, const char *whole)
{
	return strlen(name) == PROCESS_NAME_BYTES - 1 &&
	       !strncmp(name, whole, PROCESS_NAME_BYTES - 1);
}

static bool selects_name(const struct filter *filter, const char *name)
{
	for (unsigned i = 0; i < filter->names.count; i++) {
		const char *value = filter->names.values[i];

		if (!strcmp(value, name) || is_cut_from(name, value) ||
		    (strpbrk(value, "*?[") && !fnmatch(value, name, 0)))
			return true;
	}
	return !filter->names.count;
}

static bool selects_cgroup(const struct filter *filter, const char *cgroup)
{
	for (unsigned i = 0; cgroup && i < filter->cgroups.count; i++)
		if (cgroup_matches(filter->cgroups.values[i], cgroup))
			return true;
	return !filter->cgroups.count;
}

bool filter_selects_process(const struct filter *filter, const struct process *process)
{
	return selects_pid(filter, process) && selects_cgroup(filter, process->cgroup) &&
	       (selects_name(filter, process->name) ||
		(process->program && selects_name(filter, process->program)));
}

bool filter_selects_io(const struct filter *filter, const struct device *device,
		       const struct origin *origin, const struct process *process, enum op op)
{
	if (filter->ops && !(filter->ops & 1u << op))
		return false;
	if (filter->devices.count && !names_device(filter, device) &&
	    !names_device(filter, origin->partition))
		return false;
	return filter_selects_process(filter, process);
}
