#include "capture/context/sampler.h"

#include <stdlib.h>
#include <string.h>

#include "capture/context/procfs.h"
#include "formats/context/fields.h"

/* A thread that no sample saw is always recorded if it reached a disk or moved this much. */
#define NOTABLE_BYTES (1 << 20)
/* Other threads may have submitted I/O too, as sync does, but a build starts thousands a second. */
#define MAX_QUIET_EXITS_IN_A_SAMPLE 32
#define MIN_GROWTH_BYTES (4 << 20)
#define PRIORITY_CLASS_SHIFT 13
#define PRIORITY_LEVEL_MASK 7

struct sampled_thread {
	uint32_t thread_group;
	uint64_t start_ticks;
	uint64_t counters[IO_COUNTERS]; /* as far as they have been recorded */
	uint64_t major_faults;
	uint64_t identity; /* a hash of its latest task record; 0 to write another */
	uint64_t name_hash;
	unsigned round; /* when it was last seen */
	bool ended;     /* but it stays in /proc until it is reaped */
	char *role;     /* the latest that its title named, or NULL */
};

struct process {
	uint64_t counters[IO_COUNTERS];
	uint64_t anonymous_bytes; /* at the first sample, or as last recorded */
	unsigned round;           /* when it was last seen */
	unsigned listed_round;    /* when its threads were last listed */
};

struct thread_sampler {
	struct thread_sampler_options options;
	struct map processes, threads, users;
	unsigned round;
	unsigned quiet_exits; /* since the last sample */
	bool repeat;
};

/* This is a process whose threads are being read. What they share is read when first needed. */
struct visit {
	uint32_t pid;
	uint64_t since_ns;
	bool described;
	uint32_t user;
	uint64_t swap_bytes; /* read only after a major fault */
	char cgroup[PATH_MAX];
};

struct thread_sampler *thread_sampler_create(const struct thread_sampler_options *options)
{
	struct thread_sampler *sampler = calloc(1, sizeof(*sampler));

	if (sampler)
		sampler->options = *options;
	return sampler;
}

static void sampled_thread_free(void *value)
{
	struct sampled_thread *thread = value;

	free(thread->role);
	free(thread);
}

void thread_sampler_free(struct thread_sampler *sampler)
{
	if (!sampler)
		return;
	map_free(&sampler->processes, free);
	map_free(&sampler->threads, sampled_thread_free);
	map_free(&sampler->users, free);
	free(sampler);
}

/* The format is iotop's. A thread that has set no priority gets "none", as in ionice. */
static json_t *describe_priority(int priority)
{
	static const char *const classes[] = { "none", "rt", "be", "idle" };
	unsigned class = (unsigned)priority >> PRIORITY_CLASS_SHIFT;

	if (class >= ARRAY_SIZE(classes))
		return NULL;
	if (class == 0 || class == 3)
		return json_string(classes[class]);
	return json_sprintf("%s/%d", classes[class], priority & PRIORITY_LEVEL_MASK);
}

static void record_task(struct thread_sampler *sampler, uint32_t pid, struct sampled_thread *thread,
			const char *name, const struct visit *visit, int priority)
{
	const char *user = user_name(sampler->options.root, &sampler->users, visit->user);
	uint64_t identity = (hash_string(name) * 31 + hash_string(visit->cgroup)) * 31 +
			    ((uint64_t)visit->user << 32 | (uint32_t)priority);

	if (thread->role)
		identity = identity * 31 + hash_string(thread->role);
	if (identity == thread->identity)
		return;
	thread->identity = identity;
	thread->name_hash = hash_string(name);
	side_writer_add(sampler->options.writer,
			json_pack("{ss sI sI sI so so* so* so* ss*}", "type", "task", "pid",
				  (json_int_t)pid, "tgid", (json_int_t)thread->thread_group,
				  "since_ns", (json_int_t)visit->since_ns, "name",
				  text_to_json(name), "user", user ? text_to_json(user) : NULL,
				  "io_priority", describe_priority(priority), "cgroup",
				  visit->cgroup[0] ? text_to_json(visit->cgroup) : NULL, "command",
				  thread->role));
}

static uint64_t disk_bytes_since(const struct sampled_thread *thread,
				 const uint64_t counters[IO_COUNTERS])
{
	uint64_t before = thread->counters[IO_READ_BYTES] + thread->counters[IO_WRITE_BYTES];

	return MAX(counters[IO_READ_BYTES] + counters[IO_WRITE_BYTES], before) - before;
}

/* An exit's counters are rounded down, so they can lie below the last sample's. */
static void record_io(struct thread_sampler *sampler, uint32_t pid, struct sampled_thread *thread,
		      const struct visit *visit, const uint64_t counters[IO_COUNTERS],
		      uint64_t major_faults)
{
	uint64_t bytes = disk_bytes_since(thread, counters);
	json_t *record = NULL;

	if (bytes && sampler->options.cgroups)
		cgroup_sampler_add_activity(sampler->options.cgroups, visit->cgroup, bytes);
	for (int i = 0; i < IO_COUNTERS; i++) {
		if (counters[i] <= thread->counters[i])
			continue;
		if (!record)
			record = json_pack("{ss sI}", "type", "io", "pid", (json_int_t)pid);
		json_object_set_new(record, io_counter_names[i],
				    json_integer((json_int_t)(counters[i] - thread->counters[i])));
		thread->counters[i] = counters[i];
	}
	if (!record)
		return;
	if (major_faults > thread->major_faults) {
		json_object_set_new(
			record, "major_faults",
			json_integer((json_int_t)(major_faults - thread->major_faults)));
		thread->major_faults = major_faults;
		if (visit->swap_bytes)
			json_object_set_new(record, "swap_bytes",
					    json_integer((json_int_t)visit->swap_bytes));
	}
	side_writer_add(sampler->options.writer, record);
}

static void forget_role(struct sampled_thread *thread)
{
	free(thread->role);
	thread->role = NULL;
}

/*
 * Returns the entry of the thread that now has this pid. An entry made by an exit has no start
 * time.
 */
static struct sampled_thread *identify(struct thread_sampler *sampler, uint32_t pid,
				       const struct task_status *status,
				       const uint64_t counters[IO_COUNTERS])
{
	struct sampled_thread *thread = map_get(&sampler->threads, pid);

	if (thread &&
	    (thread->start_ticks == status->start_ticks || (thread->ended && !thread->start_ticks)))
		return thread;
	thread = map_get_or_add(&sampler->threads, pid, sizeof(*thread));
	if (!thread)
		return NULL;
	forget_role(thread);
	*thread = (struct sampled_thread){ 0 };
	if (status->start_ticks < sampler->options.start_ticks) {
		memcpy(thread->counters, counters, sizeof(thread->counters));
		thread->major_faults = status->major_faults;
	}
	return thread;
}

/*
 * Reading a title must not hang the sampler. In a process with several threads it can wait for one
 * that holds the mmap lock during I/O, and in one that is swapped out it can wait for the swap
 * disk, which is worth the risk only for a process that uses a disk. Servers that set titles fork.
 */
static void update_role(int root, uint32_t pid, struct sampled_thread *thread,
			const struct task_status *status, bool uses_disk)
{
	char role[ROLE_BYTES];

	if (thread->name_hash != hash_string(status->name))
		forget_role(thread);
	if (status->is_kernel_thread || status->thread_count > 1 ||
	    (!uses_disk && (thread->role || procfs_memory(root, pid).swap_bytes)))
		return;
	procfs_role(root, pid, role);
	if (role[0]) {
		free(thread->role);
		thread->role = strdup(role);
	}
}

static void sample_thread(struct thread_sampler *sampler, struct visit *visit, uint32_t pid)
{
	const struct thread_sampler_options *options = &sampler->options;
	struct sampled_thread *thread = map_get(&sampler->threads, pid);
	uint64_t counters[IO_COUNTERS] = { 0 };
	struct task_status status;

	procfs_thread_io(options->root, visit->pid, pid, counters);
	if (thread && thread->identity && !memcmp(counters, thread->counters, sizeof(counters))) {
		thread->round = sampler->round;
		return;
	}
	if (!procfs_thread_status(options->root, visit->pid, pid, &status) ||
	    !(thread = identify(sampler, pid, &status, counters)))
		return;
	thread->thread_group = visit->pid;
	thread->start_ticks = status.start_ticks;
	thread->round = sampler->round;
	if (!visit->described) {
		visit->user = procfs_user(options->root, visit->pid);
		procfs_cgroup(options->root, visit->pid, visit->cgroup);
		visit->described = true;
	}
	if (status.major_faults > thread->major_faults && !visit->swap_bytes)
		visit->swap_bytes = procfs_memory(options->root, visit->pid).swap_bytes;
	if (!thread->identity || disk_bytes_since(thread, counters) ||
	    thread->name_hash != hash_string(status.name))
		update_role(options->root, pid, thread, &status,
			    disk_bytes_since(thread, counters));
	record_task(sampler, pid, thread, status.name, visit,
		    options->io_priority ? options->io_priority(pid) : -1);
	record_io(sampler, pid, thread, visit, counters, status.major_faults);
}

static void sample_process(struct thread_sampler *sampler, uint32_t pid, uint64_t since_ns)
{
	struct process *process = map_get_or_add(&sampler->processes, pid, sizeof(*process));
	uint64_t counters[IO_COUNTERS] = { 0 };
	struct visit visit;
	uint32_t thread;
	DIR *folder;

	if (!process)
		return;
	process->round = sampler->round;
	if (sampler->round == 1)
		process->anonymous_bytes =
			procfs_memory(sampler->options.root, pid).anonymous_bytes;
	procfs_process_io(sampler->options.root, pid, counters);
	if (process->listed_round && !sampler->repeat &&
	    !memcmp(counters, process->counters, sizeof(counters)))
		return;
	memcpy(process->counters, counters, sizeof(counters));
	process->listed_round = sampler->round;
	visit = (struct visit){ pid, since_ns };
	folder = sysroot_open_folder(sampler->options.root, "proc/%u/task", pid);
	while (next_numbered_entry(folder, &thread))
		sample_thread(sampler, &visit, thread);
	close_folder(folder);
}

static bool keep_process(void *arg, void *value)
{
	const struct thread_sampler *sampler = arg;
	const struct process *process = value;

	return process->round == sampler->round;
}

/* A thread that has gone is kept for one more round, because its exit message may still arrive. */
static bool keep_thread(void *arg, void *value)
{
	const struct thread_sampler *sampler = arg;
	struct sampled_thread *thread = value;
	const struct process *process = map_get(&sampler->processes, thread->thread_group);

	if (process && process->listed_round <= thread->round)
		thread->round = sampler->round;
	return sampler->round - thread->round <= 1;
}

void thread_sampler_sample(struct thread_sampler *sampler, uint64_t since_ns)
{
	DIR *folder = sysroot_open_folder(sampler->options.root, "proc");
	uint32_t pid;

	sampler->round++;
	sampler->quiet_exits = 0;
	while (next_numbered_entry(folder, &pid))
		sample_process(sampler, pid, since_ns);
	close_folder(folder);
	sampler->repeat = false;
	map_sweep(&sampler->processes, keep_process, free, sampler);
	map_sweep(&sampler->threads, keep_thread, sampled_thread_free, sampler);
}

void thread_sampler_add_growth(struct thread_sampler *sampler)
{
	for (size_t i = 0; i < sampler->processes.capacity; i++) {
		struct process *process = sampler->processes.slots[i].value;
		uint32_t pid = (uint32_t)sampler->processes.slots[i].key;
		uint64_t bytes;

		if (!process)
			continue;
		bytes = procfs_memory(sampler->options.root, pid).anonymous_bytes;
		process->anonymous_bytes = MIN(process->anonymous_bytes, bytes);
		if (bytes - process->anonymous_bytes < MIN_GROWTH_BYTES)
			continue;
		side_writer_add(sampler->options.writer,
				json_pack("{ss sI sI sI}", "type", "growth", "pid", (json_int_t)pid,
					  "anonymous_bytes", (json_int_t)bytes, "growth_bytes",
					  (json_int_t)(bytes - process->anonymous_bytes)));
		process->anonymous_bytes = bytes;
	}
}

static bool is_notable(const uint64_t counters[IO_COUNTERS])
{
	return counters[IO_READ_BYTES] || counters[IO_WRITE_BYTES] ||
	       counters[IO_CANCELLED_WRITE_BYTES] ||
	       counters[IO_RCHAR] + counters[IO_WCHAR] >= NOTABLE_BYTES;
}

void thread_sampler_add_exit(struct thread_sampler *sampler, const struct thread_exit *ended,
			     uint64_t since_ns, uint64_t elapsed_ns)
{
	const struct thread_sampler_options *options = &sampler->options;
	struct sampled_thread *thread = map_get(&sampler->threads, ended->pid);
	struct visit visit = { .since_ns = since_ns, .user = ended->user };

	if (!thread || thread->ended) {
		if (ended->lifetime_ns > elapsed_ns ||
		    (!is_notable(ended->counters) &&
		     ++sampler->quiet_exits > MAX_QUIET_EXITS_IN_A_SAMPLE) ||
		    !(thread = map_get_or_add(&sampler->threads, ended->pid, sizeof(*thread))))
			return;
		forget_role(thread);
		*thread = (struct sampled_thread){ ended->thread_group, .round = sampler->round };
	}
	/* The thread is new, or has run another program since its last sample. */
	if (!thread->identity || thread->name_hash != hash_string(ended->name)) {
		if (thread->name_hash != hash_string(ended->name))
			forget_role(thread);
		/* The cgroup can still be read if the process has not been reaped yet. */
		procfs_cgroup(options->root, thread->thread_group ?: ended->pid, visit.cgroup);
		record_task(sampler, ended->pid, thread, ended->name, &visit,
			    options->io_priority ? options->io_priority(ended->pid) : -1);
	}
	thread->ended = true;
	record_io(sampler, ended->pid, thread, &visit, ended->counters, ended->major_faults);
}

void thread_sampler_repeat(struct thread_sampler *sampler)
{
	for (size_t i = 0; i < sampler->threads.capacity; i++) {
		struct sampled_thread *thread = sampler->threads.slots[i].value;

		if (thread)
			thread->identity = 0;
	}
	sampler->repeat = true;
}
