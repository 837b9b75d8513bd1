#include "parse/console.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

#define BAR "########################################"
#define BAR_WIDTH ((int)sizeof(BAR) - 1)

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal)
{
	interrupted = signal;
}

const volatile sig_atomic_t *console_catch_interrupt(void)
{
	struct sigaction action = { .sa_handler = note_interrupt, .sa_flags = SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	return &interrupted;
}

void progress_update(struct progress *progress, double share)
{
	int64_t now_ns;

	if (progress->next_draw_ns < 0 || share < 0)
		return;
	if (share >= 1) {
		progress_erase(progress);
		return;
	}
	now_ns = clock_ns(CLOCK_MONOTONIC);
	if (!progress->next_draw_ns)
		progress->next_draw_ns = isatty(STDERR_FILENO) ? now_ns + NS_PER_S : -1;
	if (progress->next_draw_ns < 0 || now_ns < progress->next_draw_ns)
		return;
	fprintf(stderr, "\r[%-*.*s] %3.0f%%", BAR_WIDTH, (int)(share * BAR_WIDTH), BAR,
		share * 100);
	progress->next_draw_ns = now_ns + 100 * NS_PER_MS;
	progress->drawn = true;
}

void progress_erase(struct progress *progress)
{
	if (progress->drawn)
		fprintf(stderr, "\r%*s\r", BAR_WIDTH + 7, "");
	progress->drawn = false;
}

int console_finish(const struct warnings *warnings, bool strict, int result,
		   const struct error *error)
{
	size_t count = warnings ? warnings->count : 0;

	if (result == -EPIPE)
		return STATUS_DONE;
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "ioparse: warning: %s: %s\n", warnings->list[i].kind,
			warnings->list[i].message);
	if (result < 0) {
		fprintf(stderr, "ioparse: %s\n", error_message(error, result));
		return STATUS_FAILED;
	}
	return strict && count ? STATUS_STRICT : STATUS_DONE;
}
