#include "capture/session.h"

#include <limits.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/system/console.h"

#define TICK_NS NS_PER_S
/* sudo and timeout can deliver one signal twice, which must count as one request to stop. */
#define SAME_SIGNAL_NS NS_PER_S
#define SLOW_OUTPUT_NS (5 * NS_PER_S)

struct supervisor {
	struct session session;
	int signals;
	int64_t signalled_ns; /* when it was first asked to stop, or 0 */
	bool is_asked_twice;  /* it was asked again */
	bool command_has_ended;
	bool *is_gone; /* by target */
};

/* Unless `is_asked_for`, the progress is a status line. */
static void show_progress(const struct session *session, bool is_asked_for)
{
	long seconds = (long)((clock_ns(CLOCK_MONOTONIC) - session->started_ns) / NS_PER_S);
	struct chunk_totals total = writer_totals(session->writer);
	char line[160];
	int length;

	if (session->recorder)
		total.bytes = MIN(total.bytes, session->settings->recorder.ring_bytes);
	length = snprintf(line, sizeof(line), "%ld:%02ld:%02ld  %s events  %s  %s lost",
			  seconds / 3600, seconds / 60 % 60, seconds % 60,
			  format_count(total.events).text, format_bytes((double)total.bytes).text,
			  format_count(total.lost).text);
	if (session->recorder)
		snprintf(line + length, sizeof(line) - length, "  %u dumped",
			 recorder_dumps(session->recorder));
	if (is_asked_for)
		console_print("%s", line);
	else
		console_status("%s", line);
}

static void show_row(const char *title, struct chunk_totals totals)
{
	console_print("%7s %15s %11s %13s", title, format_count(totals.events).text,
		      format_bytes((double)totals.bytes).text, format_count(totals.lost).text);
}

/* The block events are whole whatever became of the side stream, so its failure is a warning. */
static void show_side_stream(struct waits *waits)
{
	struct waits_totals totals;
	struct error error = { 0 };
	int result = waits_result(waits, &totals, &error);

	show_row("Side", (struct chunk_totals){ totals.events, totals.lost, totals.bytes });
	if (result)
		console_warn("the side stream ends early: %s", error_message(&error, result));
	else if (totals.is_at_limit)
		console_warn("the side stream reached --max-size first, and ends early");
	if (totals.gaps)
		console_warn(
			"the side stream lost events, and marks where; use larger buffers (-b)");
}

static void show_result(const struct session *session)
{
	struct chunk_totals total = writer_totals(session->writer);
	char text[PATH_MAX];

	console_print("%7s %15s %11s %13s", "CPU", "Events", "Size", "Lost");
	for (size_t cpu = 0; cpu < session->cpu_count; cpu++) {
		struct chunk_totals totals = writer_cpu_totals(session->writer, cpu);

		snprintf(text, sizeof(text), "%zu", cpu);
		if (totals.events || totals.lost)
			show_row(text, totals);
	}
	show_row("Total", total);
	if (session->waits)
		show_side_stream(session->waits);
	if (total.lost)
		console_warn(
			"%s events (%.2g%%) were lost, and the trace marks where; use larger "
			"buffers (-b), or write to a faster disk",
			format_count(total.lost).text,
			MIN(100.0 * (double)total.lost / (double)(total.lost + total.events), 99));
	else if (!total.events)
		console_warn(
			"no events were recorded: the device was idle, or the page cache served "
			"all I/O");
	if (session->recorder && !recorder_dumps(session->recorder))
		console_print(session->settings->recorder.keep
				      ? "No dump was written."
				      : "Nothing triggered, so nothing was written.");
	if (session->files) {
		file_sink_describe(session->files, text, sizeof(text));
		console_print("Recorded %s. Next: ioparse report %s",
			      format_duration(session->stopped_ns - session->started_ns).text,
			      text);
	}
}

static void take_signal(struct supervisor *supervisor)
{
	struct signalfd_siginfo signal = signals_take(supervisor->signals);
	struct session *session = &supervisor->session;
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (signal.ssi_signo == SIGCHLD) {
		supervisor->command_has_ended |= command_reap(&session->command);
	} else if (signal.ssi_signo == SIGUSR1 && session->recorder) {
		recorder_request(session->recorder, now_ns);
	} else if (signal.ssi_signo == SIGUSR1) {
		show_progress(session, true);
	} else if (signal_asks_to_stop(signal.ssi_signo)) {
		command_forward(&session->command, &signal);
		supervisor->signalled_ns = supervisor->signalled_ns ?: now_ns;
		supervisor->is_asked_twice = now_ns - supervisor->signalled_ns > SAME_SIGNAL_NS;
	}
}

/* Waits for a signal, the deadline or `fd`, which may be -1. Returns whether `fd` is readable. */
static bool await(struct supervisor *supervisor, int fd, int64_t deadline_ns)
{
	struct pollfd waits[] = { { supervisor->signals, POLLIN }, { fd, POLLIN } };

	wait_until(waits, ARRAY_SIZE(waits), deadline_ns);
	if (waits[0].revents)
		take_signal(supervisor);
	return waits[1].revents;
}

/* Returns true one tick after the last device went, so that its failed requests are recorded. */
static bool all_devices_have_gone(struct supervisor *supervisor)
{
	const struct targets *targets = supervisor->session.targets;
	bool any_was_there = false;

	for (size_t i = 0; i < targets->count; i++) {
		if (targets->list[i].is_hidden || supervisor->is_gone[i])
			continue;
		any_was_there = true;
		supervisor->is_gone[i] = !target_exists(targets, &targets->list[i]);
		if (supervisor->is_gone[i])
			console_warn("%s has disappeared", targets->list[i].name);
	}
	return !any_was_there;
}

/* Returns whether there is still anything to record. */
static bool tick(struct supervisor *supervisor)
{
	const struct session *session = &supervisor->session;

	if (!instance_is_on(session->instance)) {
		console_warn("tracing was switched off from outside, as by `iocap -k`");
		return false;
	}
	if (all_devices_have_gone(supervisor)) {
		console_print("Stopping, since no device is left.");
		return false;
	}
	/* The terminal may be shared with the command, or with whatever reads the pipe. */
	if (!session->settings->command && session->settings->destination != TO_PIPE)
		show_progress(session, false);
	return true;
}

static void record(struct supervisor *supervisor)
{
	const struct session *session = &supervisor->session;
	int64_t deadline_ns = deadline_after(session->settings->duration_ns);
	int64_t tick_ns = deadline_after(TICK_NS);

	while (!await(supervisor, writer_done_fd(session->writer), MIN(deadline_ns, tick_ns))) {
		int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		if (supervisor->signalled_ns || supervisor->command_has_ended ||
		    now_ns >= deadline_ns)
			return;
		if (now_ns < tick_ns)
			continue;
		if (!tick(supervisor))
			return;
		tick_ns = now_ns + TICK_NS;
	}
}

/* Waits for `done_fd`, unless the user gives up. */
static void await_output(struct supervisor *supervisor, int done_fd)
{
	int64_t hint_ns = deadline_after(SLOW_OUTPUT_NS);

	while (done_fd >= 0 && !await(supervisor, done_fd, hint_ns)) {
		if (supervisor->is_asked_twice) {
			session_leave_kernel(&supervisor->session);
			console_print(
				"iocap: gave up on the output, which lacks the latest events");
			/* A thread is stuck in a write, and cannot be joined. */
			_exit(STATUS_FAILED);
		}
		if (clock_ns(CLOCK_MONOTONIC) < hint_ns)
			continue;
		console_print(
			"Tracing is off, but the output is slow. Press Ctrl-C to give up on it.");
		supervisor->signalled_ns =
			supervisor->signalled_ns ?: supervisor->session.stopped_ns;
		hint_ns = INT64_MAX;
	}
}

struct closing {
	struct sink *sink;
	struct error *error;
	int done_fd, result;
};

static void *run_close(void *arg)
{
	struct closing *closing = arg;

	closing->result = closing->sink->type->close(closing->sink, closing->error);
	eventfd_write(closing->done_fd, 1);
	return NULL;
}

/* A thread does the writing, so that the user can give up on a pipe or a server that hangs. */
static int close_sink(struct supervisor *supervisor, struct error *error)
{
	struct closing closing = { supervisor->session.sink, error };
	struct worker worker = { 0 };

	if (!closing.sink->type->close)
		return 0;
	closing.done_fd = eventfd(0, EFD_CLOEXEC);
	if (closing.done_fd >= 0 && !worker_start(&worker, "iocap-writer", run_close, &closing))
		await_output(supervisor, closing.done_fd);
	else
		run_close(&closing);
	worker_join(&worker);
	close(closing.done_fd);
	return closing.result;
}

static int finish_capture(struct supervisor *supervisor, struct error *error)
{
	struct session *session = &supervisor->session;
	int result;

	session_stop(session);
	await_output(supervisor, writer_done_fd(session->writer));
	if (session->waits)
		await_output(supervisor, waits_done_fd(session->waits));
	session_leave_kernel(session);
	if (writer_state(session->writer) == WRITER_AT_LIMIT)
		console_print("Stopped at %s.", session->recorder ? "--max-dumps" : "--max-size");
	result = session_finish(session, error) ?: close_sink(supervisor, error);
	/* Ctrl-C also stops the reader of the pipe, so a broken pipe is then no error. */
	if (result == -EPIPE && supervisor->signalled_ns &&
	    session->settings->destination == TO_PIPE)
		return 0;
	if (!result)
		show_result(session);
	return result;
}

/* The command is the user's workload, so we wait for it and never kill it. */
static void await_command(struct supervisor *supervisor)
{
	const struct session *session = &supervisor->session;

	if (session->command.pid && !supervisor->signalled_ns)
		console_print("Waiting for %s to end.", session->settings->command[0]);
	while (session->command.pid && !supervisor->is_asked_twice)
		await(supervisor, -1, INT64_MAX);
}

int supervise_capture(const struct settings *settings, const struct targets *targets)
{
	struct supervisor supervisor = { { settings, targets },
					 signals_open(),
					 .is_gone = calloc(targets->count, sizeof(bool)) };
	struct session *session = &supervisor.session;
	struct error error = { 0 };
	int result = supervisor.is_gone ? MIN(supervisor.signals, 0) : -ENOMEM, status;

	result = result ?: session_start(session, &error);
	if (!result) {
		record(&supervisor);
		result = finish_capture(&supervisor, &error);
	}
	session_leave_kernel(session);
	status = result ? console_fail(&error, result) : STATUS_DONE;
	await_command(&supervisor);
	session_free(session);
	free(supervisor.is_gone);
	return session->command.status ?: status;
}
