#include "capture/supervisor.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/console.h"
#include "capture/summary.h"

#define TICK_NS NS_PER_S
/* sudo and timeout can deliver one signal twice, which must not read as impatience. */
#define SAME_SIGNAL_NS NS_PER_S
#define SLOW_OUTPUT_NS (5 * NS_PER_S)

struct supervisor {
	struct session session;
	int signals;
	int64_t signalled_ns; /* when it was first asked to stop, or 0 */
	bool is_impatient;    /* it was asked again */
	bool command_has_ended;
	bool *is_gone; /* by target */
};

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
		summary_show_progress(session, true);
	} else if (signal_asks_to_stop(signal.ssi_signo)) {
		command_forward(&session->command, &signal);
		supervisor->signalled_ns = supervisor->signalled_ns ?: now_ns;
		supervisor->is_impatient = now_ns - supervisor->signalled_ns > SAME_SIGNAL_NS;
	}
}

/* Waits for a signal, the deadline or `bell`, which may be -1. Returns whether the bell rang. */
static bool await(struct supervisor *supervisor, int bell, int64_t deadline_ns)
{
	struct pollfd waits[] = { { supervisor->signals, POLLIN }, { bell, POLLIN } };

	wait_until(waits, ARRAY_SIZE(waits), deadline_ns);
	if (waits[0].revents)
		take_signal(supervisor);
	return waits[1].revents;
}

/* True only at the look after the last one went, so that its failed requests are recorded. */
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
		console_say("Stopping, since no device is left.");
		return false;
	}
	/* The terminal may be shared with the command, or with whatever reads the pipe. */
	if (!session->settings->command && session->settings->destination != TO_PIPE)
		summary_show_progress(session, false);
	return true;
}

static void record(struct supervisor *supervisor)
{
	const struct session *session = &supervisor->session;
	int64_t deadline_ns = deadline_after(session->settings->duration_ns);
	int64_t tick_ns = deadline_after(TICK_NS);

	while (!await(supervisor, writer_bell(session->writer), MIN(deadline_ns, tick_ns))) {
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

/* Returns false if the user would not wait. */
static bool await_output(struct supervisor *supervisor)
{
	int64_t hint_ns = deadline_after(SLOW_OUTPUT_NS);

	while (!await(supervisor, writer_bell(supervisor->session.writer), hint_ns)) {
		if (supervisor->is_impatient)
			return false;
		if (clock_ns(CLOCK_MONOTONIC) < hint_ns)
			continue;
		console_say(
			"Tracing is off, but the output is slow. Press Ctrl-C to give up on it.");
		supervisor->signalled_ns =
			supervisor->signalled_ns ?: supervisor->session.stopped_ns;
		hint_ns = INT64_MAX;
	}
	return true;
}

static int conclude(struct supervisor *supervisor, struct error *error)
{
	struct session *session = &supervisor->session;
	int result;

	session_stop(session);
	if (!await_output(supervisor)) {
		session_leave_kernel(session);
		console_say("iocap: gave up on the output, which lacks the latest events");
		_exit(STATUS_FAILED); /* a thread is stuck in a write, and cannot be joined */
	}
	session_leave_kernel(session);
	if (writer_state(session->writer) == WRITER_HAS_ENOUGH)
		console_say("Stopped at %s.", session->recorder ? "--max-dumps" : "--max-size");
	result = session_finish(session, error);
	/* Ctrl-C reaches both ends of a pipe. */
	if (result == -EPIPE && supervisor->signalled_ns &&
	    session->settings->destination == TO_PIPE)
		return 0;
	if (!result)
		summary_show_result(session);
	return result;
}

/* The end of a capture is no reason to harm the workload. */
static void await_command(struct supervisor *supervisor)
{
	const struct session *session = &supervisor->session;

	if (session->command.pid && !supervisor->signalled_ns)
		console_say("Waiting for %s to end.", session->settings->command[0]);
	while (session->command.pid && !supervisor->is_impatient)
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
		result = conclude(&supervisor, &error);
	}
	session_leave_kernel(session);
	status = result ? console_fail(&error, result) : STATUS_DONE;
	await_command(&supervisor);
	session_free(session);
	free(supervisor.is_gone);
	return session->command.status ?: status;
}
