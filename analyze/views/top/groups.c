/* Sorts threads into groups, by what the trace and the capture's samples say of them. */
#include <stdio.h>

#include "analyze/views/top/top.h"
#include "formats/context/tasks.h"

const char *const grouping_names[] = { "process", "thread", "name", "user", "cgroup", NULL };

static struct process_group describe_thread(struct meta *meta, const struct process *thread,
					    uint64_t clock_ns)
{
	const struct task *task = meta_task(meta, thread->pid, clock_ns);
	const char *name = thread->name[0] ? thread->name : NULL;

	if (!task)
		return (struct process_group){ thread->pid, name };
	return (struct process_group){ thread->pid,       name ?: task->name, task->user,
				       task->io_priority, task->cgroup,       thread->command };
}

static struct process_group describe_process(struct meta *meta, const struct process *thread,
					     uint64_t clock_ns)
{
	struct process_group group = describe_thread(meta, thread, clock_ns);
	uint32_t leader_pid = meta_thread_group(meta, thread->pid, clock_ns);
	const struct task *leader;

	if (!leader_pid || leader_pid == thread->pid)
		return group;
	leader = meta_task(meta, leader_pid, clock_ns);
	group.pid = leader_pid;
	if (leader && leader->name)
		group.name = leader->name;
	return group;
}

static struct process_group describe_group(const struct process_groups *groups,
					   const struct process *thread, uint64_t clock_ns)
{
	struct process_group own;
	struct party party;

	if (!thread)
		return (struct process_group){ NO_PID };
	if (groups->grouping == GROUP_BY_PROCESS)
		return describe_process(groups->meta, thread, clock_ns);
	own = describe_thread(groups->meta, thread, clock_ns);
	switch (groups->grouping) {
	case GROUP_BY_NAME:
		party = party_from_process(thread);
		return (struct process_group){ NO_PID, own.name, .cgroup = party.cgroup,
					       .command = party.command };
	case GROUP_BY_USER:
		return (struct process_group){ NO_PID, .user = own.user };
	case GROUP_BY_CGROUP:
		return (struct process_group){ NO_PID, .cgroup = own.cgroup };
	default:
		return own;
	}
}

/* A pid under another name has run another program, or is another process. */
static uint64_t key_of(const struct process_group *group)
{
	const char *parts[] = { group->name, group->user, group->cgroup, group->command };
	uint64_t key = (uint64_t)group->pid;

	for (size_t i = 0; i < (group->pid == NO_PID ? ARRAY_SIZE(parts) : 1); i++)
		key = key * 0x9e3779b97f4a7c15 + hash_string(parts[i] ?: "");
	return key;
}

void *process_groups_find(struct process_groups *groups, const struct process *thread,
			  uint64_t clock_ns)
{
	struct process_group now = describe_group(groups, thread, clock_ns), *group;

	group = map_get_or_add(&groups->records, key_of(&now), groups->record_bytes);
	if (!group)
		return NULL;
	if (!group->order) {
		group->order = (uint32_t)groups->records.count;
		group->pid = now.pid;
		if (now.name && !(group->name = string_pool_add(&groups->names, now.name)))
			return NULL;
	}
	group->user = now.user ?: group->user;
	group->io_priority = now.io_priority ?: group->io_priority;
	group->cgroup = now.cgroup ?: group->cgroup;
	group->command = now.command ?: group->command;
	return group;
}

void process_groups_free(struct process_groups *groups, void (*free_record)(void *record))
{
	map_free(&groups->records, free_record);
	string_pool_free(&groups->names);
}
