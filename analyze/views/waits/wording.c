/* Says in plain words what a thread waited for. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyze/views/waits/internal.h"
#include "base/text.h"

#define MAX_CGROUP_SAID 48 /* A longer path is shortened, as a container's is. */

struct words compose(const char *format, ...)
{
	struct words raw, words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw.text, sizeof(raw.text), format, arguments);
	va_end(arguments);
	/* A long path may have been cut within a character. */
	text_sanitize(words.text, sizeof(words.text), raw.text, strlen(raw.text));
	return words;
}

struct words say_thread(const struct process *process)
{
	struct party party = party_from_process(process);

	if (process->is_kernel && process->name[0])
		return compose("%s", process->name);
	return compose("%s", party_title(&party).text);
}

struct words say_dirtier(const struct process *process)
{
	struct party party = party_from_process(process);

	if (!party.cgroup || !strcmp(party.cgroup, "/") || strlen(party.cgroup) > MAX_CGROUP_SAID)
		return compose("%s dirtied them.", party_title(&party).text);
	return compose("%s, in %s, dirtied them.", party.command ?: party.name, party.cgroup);
}

static struct words say_limit(const struct wait *wait)
{
	switch (wait->limit) {
	case LIMIT_IO_MAX:
		return compose("while its I/O was held back by a cgroup's io.max");
	case LIMIT_WBT:
		return compose("for writeback throttling (wbt) to let a write through");
	case LIMIT_MEMORY_HIGH:
		return compose("because its cgroup was above memory.high");
	default:
		return compose("while its cgroup was throttled by %s", limit_names[wait->limit]);
	}
}

static struct words say_io(const struct wait *wait, const char *noun, const char *preposition)
{
	if (wait->file && wait->stack && wait->stack->awaits_page)
		return compose("for pages of %s to be written", wait->file);
	if (wait->file)
		return compose("for a %s %s %s", noun, preposition, wait->file);
	return compose("for a %s", noun);
}

struct words say_awaited(const struct wait *wait)
{
	const char *function = wait->stack ? wait->stack->function : "an unknown function";

	if (wait->limit)
		return say_limit(wait);
	switch (wait->reason) {
	case REASON_READ:
		return say_io(wait, "read", "from");
	case REASON_WRITE:
		return say_io(wait, "write", "to");
	case REASON_FLUSH:
		return compose("for the device to flush its cache");
	case REASON_JOURNAL:
		if (wait->committer)
			return compose("for commit %" PRIu64 " of the journal", wait->commit);
		if (wait->commit)
			return compose("for the journal's blocks of commit %" PRIu64, wait->commit);
		return compose("for the file system's journal, in %s", function);
	case REASON_DIRTY_LIMIT:
		return compose("at the limit on dirty pages");
	case REASON_NO_TAG:
		return compose("for a free request, because the device's queue was full");
	case REASON_SWAP:
		return compose("for a page from swap");
	case REASON_RECLAIM:
		return compose("for memory to be freed");
	case REASON_LOCK:
		return compose("for a lock in %s", function);
	case REASON_FROZEN:
		return compose("for a frozen file system to be thawed");
	default:
		return compose("in %s", function);
	}
}

struct words say_wait(const struct wait *wait)
{
	bool is_whole =
		wait->finished && (!wait->began_earlier || wait->ended_ns < wait->duration_ns);
	struct words during = { "" };

	if (wait->fsync_start_ns != TIME_ABSENT)
		during = compose("During an fsync%s%s, ", wait->fsync_file ? " of " : "",
				 wait->fsync_file ?: "");
	return compose("%s%s waited %s%s %s%s.", during.text, say_thread(wait->process).text,
		       wait->certain_ns < wait->duration_ns ? "up to "
		       : is_whole                           ? ""
							    : "at least ",
		       format_duration(wait->duration_ns).text, say_awaited(wait).text,
		       wait->finished ? "" : ", and was still waiting when the trace ended");
}

static struct words say_times(const struct awaited_request *request)
{
	const struct {
		int64_t ns;
		const char *place;
	} spans[] = { { request->held_ns ?: TIME_ABSENT, "held by io.max" },
		      { request->queue_ns, "in the queue" },
		      { request->flush_ns, "awaiting a cache flush" },
		      { request->service_ns, "in the device" } };
	struct words times = { "" };

	if (!request->finished)
		return compose("was still unfinished after %s",
			       format_duration(request->ended_ns - request->start_ns).text);
	if (request->queue_ns == TIME_ABSENT && !request->held_ns)
		return compose("took %s",
			       format_duration(request->ended_ns - request->start_ns).text);
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++)
		if (spans[i].ns != TIME_ABSENT)
			times = compose("%s%s %s %s", times.text,
					!*times.text                ? "spent"
					: i + 1 < ARRAY_SIZE(spans) ? ","
								    : " and",
					format_duration(spans[i].ns).text, spans[i].place);
	return times;
}

struct words say_awaited_request(const struct awaited_request *request)
{
	struct words what = compose("a cache flush"), failure = { "" };

	if (request->op != OP_FLUSH)
		what = compose("a %s of %s", op_names[request->op],
			       format_bytes((double)request->sectors * SECTOR_BYTES).text);
	if (request->file)
		what = compose("%s %s %s", what.text, request->op == OP_READ ? "from" : "to",
			       request->file);
	if (request->error)
		failure = compose(" It failed with %s.",
				  strerrorname_np(abs(request->error)) ?: "an error");
	return compose("request %" PRIu64 " on %s, %s. It %s.%s", request->id,
		       device_title(request->device), what.text, say_times(request).text,
		       failure.text);
}
