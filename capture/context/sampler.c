#include "capture/context/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/context/usage.h"
#include "capture/system/process.h"
#include "capture/system/sysroot.h"
#include "formats/context/fields.h"

#define PERIOD_NS NS_PER_S
/* On a machine with very many threads the period stretches, to stay within 5% of one CPU. */
#define PERIOD_PER_CPU_TIME 20
#define IOPRIO_OF_THREAD 1

struct sampler {
	struct sampler_options options;
	struct device_list devices;
	struct disk_counters *disks;
	struct thread_sampler *threads;
	struct cgroup_sampler *cgroups;
	struct usage usage; /* of the machine, at the last sample */
	pthread_t thread;
	struct stop_channel channel;
	int exits; /* or -1 */
	bool exits_missed;
	int64_t previous_ns;
	uint64_t cpu_ticks[CPU_STATES];
};

static int io_priority(uint32_t pid)
{
	return (int)syscall(SYS_ioprio_get, IOPRIO_OF_THREAD, pid);
}

/* Returns the ticks since the last call. The kernel's iowait counter can step back. */
static json_t *sample_cpu_ticks(struct sampler *sampler)
{
	uint64_t now[CPU_STATES] = { 0 };
	json_t *passed = json_array();
	char text[256];

	if (sysroot_read(sampler->options.root, text, sizeof(text), "proc/stat") > 3)
		parse_numbers(text + strlen("cpu"), now, CPU_STATES);
	for (int i = 0; i < CPU_STATES; i++) {
		now[i] = MAX(now[i], sampler->cpu_ticks[i]);
		json_array_append_new(passed,
				      json_integer((json_int_t)(now[i] - sampler->cpu_ticks[i])));
		sampler->cpu_ticks[i] = now[i];
	}
	return passed;
}

static json_t *sample_busy_disks(struct sampler *sampler)
{
	json_t *busy = json_array();

	device_list_read_counters(&sampler->devices, sampler->options.root, sampler->disks);
	for (size_t i = 0; i < sampler->devices.count; i++) {
		const struct known_device *device = &sampler->devices.devices[i];
		const struct disk_counters *counters = &sampler->disks[i];

		if (!device->traced || !counters->values[DISK_IN_FLIGHT])
			continue;
		json_array_append_new(
			busy,
			json_pack("{so sI sI}", "device", device_to_json(device->number),
				  "in_flight", (json_int_t)counters->values[DISK_IN_FLIGHT],
				  "completed", (json_int_t)disk_counters_completed(counters)));
	}
	return busy;
}

static bool has_swapped_out(const struct usage *before, const struct usage *now)
{
	return before->counted &&
	       now->counters[USAGE_SWAP_OUT_PAGES] > before->counters[USAGE_SWAP_OUT_PAGES];
}

static void add_exit(void *arg, const struct thread_exit *ended)
{
	struct sampler *sampler = arg;

	thread_sampler_add_exit(sampler->threads, ended, sampler->previous_ns,
				clock_ns(CLOCK_MONOTONIC) - sampler->options.start_ns);
}

static void read_exits(struct sampler *sampler)
{
	if (sampler->exits < 0 || !exits_read(sampler->exits, add_exit, sampler))
		sampler->exits_missed = true;
}

/* Returns the CPU time that it took. */
static int64_t take_sample(struct sampler *sampler)
{
	int64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), now_ns;
	struct side_writer *writer = sampler->options.writer;
	struct usage before = sampler->usage;
	json_t *sample;

	read_exits(sampler);
	thread_sampler_sample(sampler->threads, sampler->previous_ns);
	cgroup_sampler_sample(sampler->cgroups);
	usage_read_machine(sampler->options.root, &sampler->usage);
	now_ns = clock_ns(CLOCK_MONOTONIC);
	if (has_swapped_out(&before, &sampler->usage))
		thread_sampler_add_growth(sampler->threads);
	sample = json_pack("{ss sI sI so so so* so*}", "type", "sample", "from_ns",
			   (json_int_t)sampler->previous_ns, "to_ns", (json_int_t)now_ns,
			   "cpu_ticks", sample_cpu_ticks(sampler), "disks",
			   sample_busy_disks(sampler), "exits_missed",
			   sampler->exits_missed ? json_true() : NULL, "arrays",
			   device_list_describe_syncing(&sampler->devices, sampler->options.root));
	usage_describe(sample, &before, &sampler->usage);
	side_writer_add(writer, sample);
	side_writer_flush(writer);
	sampler->previous_ns = now_ns;
	sampler->exits_missed = false;
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

/* Returns false once asked to stop. */
static bool read_exits_until(struct sampler *sampler, int64_t deadline_ns)
{
	enum stop_channel_event event;

	while ((event = stop_channel_wait(sampler->channel.worker, sampler->exits, deadline_ns)) ==
	       CHANNEL_OTHER)
		read_exits(sampler);
	return event == CHANNEL_TIMEOUT;
}

static void *run(void *arg)
{
	struct sampler *sampler = arg;
	int64_t next_ns;

	json_decref(sample_cpu_ticks(sampler));
	take_sample(sampler);
	next_ns = sampler->previous_ns + PERIOD_NS;
	while (!side_writer_failure(sampler->options.writer) &&
	       read_exits_until(sampler, next_ns)) {
		int64_t began_ns = clock_ns(CLOCK_MONOTONIC), cost_ns = take_sample(sampler);

		if (side_writer_rotate(sampler->options.writer))
			thread_sampler_repeat(sampler->threads);
		next_ns = began_ns + MAX(PERIOD_NS, cost_ns * PERIOD_PER_CPU_TIME);
	}
	take_sample(sampler);
	stop_channel_shut(sampler->channel.worker);
	return NULL;
}

static void sampler_free(struct sampler *sampler)
{
	thread_sampler_free(sampler->threads);
	cgroup_sampler_free(sampler->cgroups);
	device_list_free(&sampler->devices);
	free(sampler->disks);
	stop_channel_free(&sampler->channel);
	close(sampler->exits);
	close(sampler->options.root);
	free(sampler);
}

static uint64_t ticks_since_boot(int64_t monotonic_ns)
{
	int64_t suspended_ns = clock_ns(CLOCK_BOOTTIME) - clock_ns(CLOCK_MONOTONIC);

	return (uint64_t)((monotonic_ns + suspended_ns) / (NS_PER_S / sysconf(_SC_CLK_TCK)));
}

static int prepare(struct sampler *sampler, const struct device_list *devices)
{
	struct sampler_options *options = &sampler->options;
	int result = stop_channel_open(&sampler->channel);

	options->root = fcntl(options->root, F_DUPFD_CLOEXEC, 0);
	if (result || options->root < 0)
		return result ?: -errno;
	sampler->disks = calloc(devices->count + 1, sizeof(*sampler->disks));
	sampler->cgroups = cgroup_sampler_create(options->root, &sampler->devices, options->writer);
	sampler->threads = thread_sampler_create(&(struct thread_sampler_options){
		options->root, options->writer, ticks_since_boot(options->start_ns),
		options->root_is_real ? io_priority : NULL, sampler->cgroups });
	if (!sampler->disks || !sampler->cgroups || !sampler->threads)
		return -ENOMEM;
	if (options->root_is_real)
		sampler->exits = exits_listen(options->root);
	return device_list_copy(&sampler->devices, devices);
}

int sampler_start(struct sampler **started, const struct sampler_options *options)
{
	struct sampler *sampler = malloc(sizeof(*sampler));
	sigset_t all, before;
	int result;

	if (!sampler)
		return -ENOMEM;
	*sampler = (struct sampler){ *options, .exits = -1, .previous_ns = options->start_ns };
	result = prepare(sampler, options->devices);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	result = result ?: -pthread_create(&sampler->thread, NULL, run, sampler);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (result)
		sampler_free(sampler);
	else
		*started = sampler;
	return result;
}

bool sampler_stop(struct sampler *sampler, int64_t deadline_ns)
{
	if (!sampler)
		return true;
	stop_channel_shut(sampler->channel.owner);
	if (stop_channel_wait(sampler->channel.owner, -1, deadline_ns) != CHANNEL_CLOSED) {
		pthread_detach(sampler->thread);
		return false;
	}
	pthread_join(sampler->thread, NULL);
	sampler_free(sampler);
	return true;
}
