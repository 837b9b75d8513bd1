#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyze/track/dispatcher.h"
#include "formats/input.h"
#include "formats/trace.h"
#include "tests/fuzz/fuzz.h"

#define MAX_FILES 2
/* A few compressed bytes can hold any number. */
#define MAX_EVENTS 100000

int fuzz_file(const char *head, const uint8_t *data, size_t size)
{
	int descriptor = memfd_create("fuzz", 0);
	bool is_written = write(descriptor, head, strlen(head)) == (ssize_t)strlen(head) &&
			  write(descriptor, data, size) == (ssize_t)size;

	assert(is_written);
	return descriptor;
}

static void check_event(const struct event *event)
{
	static uint8_t copy[UINT16_MAX];

	assert(event->kind && !event_is_side(event) && event->cpu < CPU_LIMIT);
	if (event->payload_bytes)
		memcpy(copy, event->payload, event->payload_bytes);
	__asm__ volatile("" : : "r"(copy) : "memory");
}

static void track(struct trace *trace, struct warnings *warnings, struct error *error)
{
	struct dispatcher *dispatcher =
		dispatcher_create(&(struct dispatcher_options){ .warnings = warnings });
	const struct event *events;
	int count, total = 0;

	assert(dispatcher);
	while (total < MAX_EVENTS && (count = trace_read(trace, &events, error)) > 0) {
		for (int i = 0; i < count; i++)
			check_event(&events[i]);
		if (dispatcher_feed(dispatcher, events, count, error))
			break;
		total += count;
	}
	/* Damage is a warning. Only text without one readable event fails, or a zstd window. */
	assert(count >= 0 || ((count == -EMEDIUMTYPE || count == -ENOMEM) && error->message[0]));
	if (!count)
		dispatcher_finish(dispatcher);
	dispatcher_free(dispatcher);
}

void fuzz_track(const int *descriptors, size_t count, bool keep_duplicates)
{
	char paths[MAX_FILES][32];
	const char *names[MAX_FILES] = { paths[0], paths[1] };
	struct warnings warnings = { 0 };
	struct trace_options options = { .names = names,
					 .name_count = count,
					 .keep_duplicates = keep_duplicates,
					 .warnings = &warnings };
	struct error error = { 0 };
	struct trace *trace;

	for (size_t i = 0; i < count; i++)
		snprintf(paths[i], sizeof(paths[i]), "/proc/self/fd/%d", descriptors[i]);
	if (trace_open(&trace, &options, &error)) {
		assert(error.message[0] && !strchr(error.message, '\n'));
	} else {
		track(trace, &warnings, &error);
		trace_free(trace);
	}
	for (size_t i = 0; i < count; i++)
		close(descriptors[i]);
}
