#include "capture/summary.h"

#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "capture/console.h"

void summary_show_progress(const struct session *session, bool is_asked_for)
{
	long seconds = (long)((clock_ns(CLOCK_MONOTONIC) - session->started_ns) / NS_PER_S);
	struct tally total = writer_total(session->writer);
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
		console_say("%s", line);
	else
		console_status("%s", line);
}

static void show_row(const char *title, struct tally tally)
{
	console_say("%7s %15s %11s %13s", title, format_count(tally.events).text,
		    format_bytes((double)tally.bytes).text, format_count(tally.lost).text);
}

void summary_show_result(const struct session *session)
{
	struct tally total = writer_total(session->writer);
	char text[PATH_MAX];

	console_say("%7s %15s %11s %13s", "CPU", "Events", "Size", "Lost");
	for (size_t cpu = 0; cpu < session->cpu_count; cpu++) {
		struct tally tally = writer_tally(session->writer, cpu);

		snprintf(text, sizeof(text), "%zu", cpu);
		if (tally.events || tally.lost)
			show_row(text, tally);
	}
	show_row("Total", total);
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
		console_say("Nothing triggered, so nothing was written.");
	if (session->files) {
		files_describe(session->files, text, sizeof(text));
		console_say("Recorded %s. Next: ioparse report %s",
			    format_duration(session->stopped_ns - session->started_ns).text, text);
	}
}
