#include "formats/context/tasks.h"

#include <stdlib.h>

#include "base/array.h"
#include "formats/context/fields.h"
#include "formats/context/private.h"

#define MAX_TASKS (1 << 22)

struct numbered_task {
	struct task task;
	size_t order; /* in the file: of two records of one time, the later is right */
};

struct task_list {
	struct numbered_task *sorted; /* by pid, then time */
	size_t count, capacity;
};

static int compare_tasks(const void *left, const void *right)
{
	const struct numbered_task *one = left, *other = right;

	if (one->task.pid != other->task.pid)
		return one->task.pid < other->task.pid ? -1 : 1;
	if (one->task.since_ns != other->task.since_ns)
		return one->task.since_ns < other->task.since_ns ? -1 : 1;
	return one->order < other->order ? -1 : 1;
}

static struct task read_task(const json_t *record, struct string_pool *strings)
{
	return (struct task){
		.pid = (uint32_t)field_unsigned(record, "pid"),
		.thread_group = (uint32_t)field_unsigned(record, "tgid"),
		.since_ns = field_unsigned(record, "since_ns"),
		.name = field_text(record, "name", strings),
		.user = field_text(record, "user", strings),
		.io_priority = field_text(record, "io_priority", strings),
		.cgroup = field_text(record, "cgroup", strings),
		.command = field_text(record, "command", strings),
	};
}

static void load_tasks(struct meta *meta, struct task_list *tasks)
{
	struct side_file *file = side_file_open(meta, CONTEXT_SAMPLES);
	const json_t *record;

	while (file && (record = side_file_next(file, "\"task\""))) {
		if (!record_is(record, "task"))
			continue;
		if (tasks->count == MAX_TASKS ||
		    array_reserve(tasks->sorted, tasks->capacity, tasks->count + 1)) {
			side_file_reject(file, "too many threads");
			break;
		}
		tasks->sorted[tasks->count] =
			(struct numbered_task){ read_task(record, &meta->strings), tasks->count };
		tasks->count++;
	}
	side_file_free(file);
	if (tasks->count)
		qsort(tasks->sorted, tasks->count, sizeof(*tasks->sorted), compare_tasks);
}

void task_list_free(struct task_list *tasks)
{
	if (tasks)
		free(tasks->sorted);
	free(tasks);
}

static size_t first_task_after(const struct task_list *tasks, uint32_t pid, uint64_t clock_ns)
{
	size_t low = 0, high = tasks->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct task *task = &tasks->sorted[middle].task;

		if (task->pid < pid || (task->pid == pid && task->since_ns <= clock_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct task *meta_task(struct meta *meta, uint32_t pid, uint64_t clock_ns)
{
	const struct task_list *tasks;
	size_t after;

	if (!meta_has_samples(meta))
		return NULL;
	if (!meta->tasks) {
		meta->tasks = calloc(1, sizeof(*meta->tasks));
		if (!meta->tasks)
			return NULL;
		load_tasks(meta, meta->tasks);
	}
	tasks = meta->tasks;
	after = first_task_after(tasks, pid, clock_ns);
	if (after && tasks->sorted[after - 1].task.pid == pid)
		return &tasks->sorted[after - 1].task;
	/* iocap notices an idle thread late, so a later record of it will do. */
	if (after < tasks->count && tasks->sorted[after].task.pid == pid)
		return &tasks->sorted[after].task;
	return NULL;
}

uint32_t meta_thread_group(struct meta *meta, uint32_t pid, uint64_t clock_ns)
{
	const struct task *task = meta_task(meta, pid, clock_ns);

	return task ? task->thread_group : 0;
}
