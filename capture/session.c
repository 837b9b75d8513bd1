#include "capture/session.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/ftrace/instance.h"
#include "capture/network/network.h"
#include "capture/output/sink.h"
#include "capture/system/console.h"

/* The default buffers are ample, but never take much of the machine's memory. */
#define MAX_KIB_FOR_A_CPU 8192
#define MIN_KIB_FOR_A_CPU 512
#define MAX_KIB_IN_ALL (256 * 1024)
#define MAX_SHARE_OF_MEMORY 64
/* The side stream's ring is this much smaller than --ring, because its records are. */
#define SIDE_RING_ONE_IN 2
/* Block events wait this long in a pipe, so that the side events of their time go first. */
#define SIDE_STREAM_LEAD_NS NS_PER_S
#define SPARE_DESCRIPTORS 256

static bool has_side_stream(const struct settings *settings)
{
	return settings->waits || settings->stack_sampling;
}

static uint64_t memory_kib(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 1024;
}

/* Returns the size of each online CPU's buffer. */
static uint64_t buffer_kib(const struct settings *settings)
{
	uint64_t kib = MIN(MAX_KIB_IN_ALL, memory_kib() / MAX_SHARE_OF_MEMORY) /
		       sysconf(_SC_NPROCESSORS_ONLN);

	kib = MAX(MIN(kib, MAX_KIB_FOR_A_CPU), MIN_KIB_FOR_A_CPU) / DEFAULT_BUFFER_COUNT;
	return (settings->buffer_kib ?: kib) * settings->buffer_count;
}

/* A mistyped size must not wake the out-of-memory killer. */
static int check_memory(const struct settings *settings, struct error *error)
{
	uint64_t ring_kib = settings->recorder.ring_bytes / 1024;
	uint64_t kib = buffer_kib(settings) * sysconf(_SC_NPROCESSORS_ONLN) + ring_kib;

	if (has_side_stream(settings))
		kib += kib - ring_kib + ring_kib / SIDE_RING_ONE_IN;
	if (kib <= memory_kib() / 2)
		return 0;
	return error_set(
		error, ENOMEM,
		"%s of buffers is over half of this machine's memory; ask for less with %s",
		format_bytes(1024.0 * (double)kib).text, ring_kib > kib / 2 ? "--ring" : "-b");
}

static int open_instance(struct session *session, struct error *error)
{
	const struct settings *settings = session->settings;
	struct instance_options options = {
		.targets = session->targets,
		.mask = settings->mask,
		.plugs = settings->plugs,
		.is_light = settings->light,
		.buffer_kib = buffer_kib(settings),
		.wake_percent = MAX(100 / MAX(settings->buffer_count, 2), 1),
	};
	int removed = instances_remove_stale();

	if (removed)
		console_print("Cleaned up after %d killed iocap%s.", removed,
			      removed == 1 ? "" : "s");
	return instance_create(&session->instance, &options, error);
}

static int open_context(struct session *session, struct error *error)
{
	const struct settings *settings = session->settings;
	size_t count = session->targets->count;
	uint32_t *numbers = calloc(count, sizeof(*numbers));
	struct context_options options = { .devices = numbers,
					   .device_count = count,
					   .command_line = settings->command_line,
					   .masked = settings->mask,
					   .files = settings->files };
	int result;

	for (size_t i = 0; numbers && i < count; i++)
		numbers[i] = session->targets->list[i].number;
	result = numbers ? context_create(&session->context, &options, error) : -ENOMEM;
	free(numbers);
	return result;
}

static int open_server(struct session *session, struct error *error)
{
	const struct settings *settings = session->settings;
	struct client_options server = { settings->host, settings->port, session->targets,
					 session->cpu_count };
	int result;

	signals_let_kill(true);
	result = client_sink_open(&session->sink, &server, error);
	signals_let_kill(false);
	if (result || session->sink->outbox)
		return result;
	if (settings->files || has_side_stream(settings))
		return error_set(error, EPROTONOSUPPORT,
				 "the listener at %s takes only block events; run this version of "
				 "`iocap -l` there, or leave out %s",
				 settings->host,
				 settings->files   ? "--files"
				 : settings->waits ? "--waits"
						   : "--call-stacks");
	console_warn("the listener at %s takes only block events, so the capture will have no "
		     "context files; this version of `iocap -l` takes them",
		     settings->host);
	return 0;
}

static int open_sink(struct session *session, struct error *error)
{
	const struct settings *settings = session->settings;
	struct file_sink_options files = { settings->folder,   settings->may_create_folder,
					   settings->name,     session->targets,
					   session->cpu_count, settings->compress };
	int result;

	if (settings->destination == TO_PIPE || settings->destination == TO_SERVER) {
		result = settings->destination == TO_PIPE
				 ? pipe_sink_open(&session->sink, STDOUT_FILENO, settings->compress,
						  error)
				 : open_server(session, error);
		if (result || !session->sink->outbox)
			return result;
		session->output = outbox_context_output(session->sink->outbox);
		return open_context(session, error);
	}
	result = open_context(session, error);
	if (!result && settings->destination == TO_RING)
		result = recorder_open(&session->recorder, &settings->recorder, &files,
				       session->context, error);
	else if (!result)
		result = file_sink_open(&session->files, &files, error);
	if (result)
		return result;
	session->sink =
		session->files ? file_sink_base(session->files) : recorder_sink(session->recorder);
	if (session->files)
		session->output = file_sink_context_output(session->files);
	return 0;
}

static int open_pipeline(struct session *session, struct error *error)
{
	const struct settings *settings = session->settings;
	bool is_piped_with_waits = settings->destination == TO_PIPE && has_side_stream(settings);
	struct writer_options writing = { session->sink, session->cpu_count,
					  session->targets->count, settings->max_bytes,
					  is_piped_with_waits ? SIDE_STREAM_LEAD_NS : 0 };
	int result = writer_create(&session->writer, &writing) ?: open_instance(session, error);
	struct readers_options reading = { session->instance,  session->writer, session->targets,
					   session->cpu_count, settings->mask,  session->recorder };

	return result ?: readers_create(&session->readers, &reading, error);
}

static void mark(const struct session *session, enum context_moment moment)
{
	if (session->context)
		context_mark(session->context, moment);
}

static int start_recording(struct session *session, struct error *error)
{
	int result;

	mark(session, CONTEXT_BEFORE_ON);
	session->started_ns = clock_ns(CLOCK_MONOTONIC);
	result = instance_switch(session->instance, true, error);
	mark(session, CONTEXT_AFTER_ON);
	/* This mark is the fallback if the trace ends at a moment that we cannot mark. */
	mark(session, CONTEXT_BEFORE_OFF);
	result = result ?: readers_start(session->readers, error);
	if (!result && session->context)
		result = context_start(session->context,
				       session->output.create ? &session->output : NULL, error);
	return result ?: writer_start(session->writer);
}

static int open_waits(struct session *session, struct error *error)
{
	const struct settings *settings = session->settings;
	bool is_sent = session->sink->outbox;
	struct waits_options options = { .targets = session->targets,
					 .sleeps = settings->waits,
					 .stack_sampling = settings->stack_sampling,
					 .cpu_count = session->cpu_count,
					 .file_count = is_sent ? 1 : session->cpu_count,
					 .buffer_kib = buffer_kib(settings),
					 .compress = settings->compress && !is_sent,
					 .max_bytes = settings->max_bytes,
					 .ring_bytes =
						 settings->recorder.ring_bytes / SIDE_RING_ONE_IN };

	if (session->recorder)
		options.listener = recorder_waits_listener(session->recorder);
	return waits_create(&session->waits, &options, &session->output, error);
}

static int start_waits(struct session *session, struct error *error)
{
	int result = session->waits ? 0 : open_waits(session, error);

	result = result ?: waits_start(session->waits, error);
	if (!result && session->recorder)
		recorder_add_waits(session->recorder, session->waits);
	return result;
}

static void warn_of_feedback(const struct session *session)
{
	const struct settings *settings = session->settings;
	const char *output =
		settings->destination == TO_PIPE ? "/proc/self/fd/1" : settings->folder;
	const struct target *target = targets_beneath_path(session->targets, output);

	if (target && settings->destination != TO_SERVER)
		console_warn("the output lies on %s, which is being traced, so the trace will show "
			     "iocap's own writes; another disk or /dev/shm avoids that",
			     target->name);
}

static void announce(const struct session *session)
{
	const struct settings *settings = session->settings;
	char devices[256], until[128] = ". Press Ctrl-C to stop";

	targets_describe(session->targets, devices, sizeof(devices));
	if (settings->command)
		snprintf(until, sizeof(until), " while %s runs", settings->command[0]);
	else if (settings->duration_ns)
		snprintf(until, sizeof(until), " for %s",
			 format_duration(settings->duration_ns).text);
	if (session->recorder)
		console_print("Keeping the latest %s in memory; `kill -USR1 %d` writes it out.",
			      format_bytes((double)settings->recorder.ring_bytes).text, getpid());
	console_print("Tracing %s%s.", devices, until);
}

int session_start(struct session *session, struct error *error)
{
	const struct settings *settings = session->settings;
	int result;

	session->cpu_count = tracefs_cpu_count();
	allow_descriptors(session->cpu_count * (session->targets->count + 3) + SPARE_DESCRIPTORS);
	result = check_memory(settings, error) ?: open_sink(session, error);
	result = result ?: open_pipeline(session, error);
	if (result)
		return result;
	warn_of_feedback(session);
	if (session->targets->has_foreign_paths)
		console_warn("this kernel does not say which NVMe paths are whose, so the trace "
			     "will also hold the requests of other multipath namespaces");
	/*
	 * The side stream takes far longer to prepare, so block events are recorded first. But an
	 * outbox must announce all of its files before the first event.
	 */
	if (has_side_stream(settings) && session->sink->outbox)
		result = open_waits(session, error);
	result = result ?: start_recording(session, error);
	if (!result && has_side_stream(settings))
		result = start_waits(session, error);
	/* The command starts first, so that a typo in it does not destroy an old capture. */
	if (!result && settings->command) {
		announce(session);
		result = command_start(&session->command, settings->command,
				       settings->destination == TO_PIPE, error);
	}
	if (!result && session->files)
		result = file_sink_publish(session->files, error);
	if (!result && !settings->command)
		announce(session);
	return result;
}

void session_stop(struct session *session)
{
	struct error ignored;

	/* A flight recorder is not marked, because its dump may be using the context. */
	if (!session->recorder && writer_state(session->writer) == WRITER_RUNNING &&
	    instance_is_on(session->instance))
		mark(session, CONTEXT_BEFORE_OFF);
	instance_switch(session->instance, false, &ignored);
	session->stopped_ns = clock_ns(CLOCK_MONOTONIC);
	if (!session->recorder)
		mark(session, CONTEXT_AFTER_OFF);
	readers_finish(session->readers);
	if (session->waits)
		waits_stop(session->waits);
}

int session_finish(struct session *session, struct error *error)
{
	struct warnings warnings = { 0 };
	int result = writer_failure(session->writer, error);
	uint64_t *lost;

	if (result || !session->context)
		return result;
	lost = calloc(session->cpu_count, sizeof(*lost));
	if (!lost)
		return -ENOMEM;
	for (size_t cpu = 0; cpu < session->cpu_count; cpu++)
		lost[cpu] = writer_cpu_totals(session->writer, cpu).lost;
	result = context_finish(session->context,
				&(struct context_losses){ lost, session->cpu_count }, &warnings,
				error);
	for (size_t i = 0; i < warnings.count; i++)
		console_warn("%s", warnings.list[i].message);
	free(lost);
	return result;
}

void session_leave_kernel(struct session *session)
{
	struct error ignored;

	if (session->writer)
		writer_fail(session->writer, -ECANCELED, NULL);
	if (session->instance)
		instance_switch(session->instance, false, &ignored);
	readers_free(session->readers);
	instance_free(session->instance);
	waits_leave_kernel(session->waits);
	session->readers = NULL;
	session->instance = NULL;
}

void session_free(struct session *session)
{
	session_leave_kernel(session);
	writer_free(session->writer);
	sink_free(session->sink);
	waits_free(session->waits);
	context_free(session->context);
}
