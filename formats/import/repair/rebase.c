/*
 * `blkparse -d` counts events from zero, but leaves the kernel's times on process and clock notes
 * and writes them early. The kernel notes a process just before its first event, so the earliest
 * such note tells, to a few microseconds, when zero was.
 */
#include <stdlib.h>

#include "base/array.h"
#include "base/units.h"
#include "formats/import/repair/private.h"

#define MAX_LEADING_NOTES 65536

struct leading_note {
	struct event event;
	uint8_t name[PROCESS_NAME_BYTES];
};

struct rebaser {
	struct source source;
	struct source *inner;
	/* Early notes are held until the first event's time shows if they need rebasing. */
	struct leading_note *notes;
	size_t note_count, note_capacity, notes_given;
	bool has_begun, is_rebased;
	uint64_t latest_ns;
	const struct event *next, *end; /* what is left of the inner batch */
	struct event events[BATCH_EVENTS];
};

static int keep_note(struct rebaser *rebaser, const struct event *event)
{
	struct leading_note *note;

	if (array_reserve(rebaser->notes, rebaser->note_capacity, rebaser->note_count + 1))
		return -ENOMEM;
	note = &rebaser->notes[rebaser->note_count++];
	note->event = *event;
	note->event.payload_bytes = MIN(event->payload_bytes, sizeof(note->name));
	memcpy(note->name, event->payload, note->event.payload_bytes);
	return 0;
}

static void begin(struct rebaser *rebaser, uint64_t first_ns)
{
	const size_t count = rebaser->note_count;
	uint64_t zero_ns = UINT64_MAX, earliest_ns = UINT64_MAX;

	for (size_t i = 0; i < count; i++) {
		const struct event *note = &rebaser->notes[i].event;

		earliest_ns = MIN(earliest_ns, note->time_ns);
		if (note->kind == EVENT_PROCESS)
			zero_ns = MIN(zero_ns, note->time_ns);
	}
	rebaser->has_begun = true;
	rebaser->latest_ns = first_ns;
	/* A dump cut with -w does not start at zero. */
	rebaser->is_rebased = !first_ns || (count && earliest_ns > first_ns + NS_PER_S);
	for (size_t i = 0; i < count && rebaser->is_rebased; i++) {
		struct event *note = &rebaser->notes[i].event;

		if (note->kind == EVENT_CLOCK && zero_ns != UINT64_MAX)
			note->clock.wall_ns += zero_ns - note->time_ns + first_ns;
		note->time_ns = first_ns;
	}
}

static int refill(struct rebaser *rebaser, struct error *error)
{
	int count = rebaser->end - rebaser->next;

	if (count)
		return count;
	count = rebaser->inner->read(rebaser->inner, &rebaser->next, error);
	rebaser->end = count > 0 ? rebaser->next + count : rebaser->next;
	return count;
}

static int find_first_event(struct rebaser *rebaser, struct error *error)
{
	while (!rebaser->has_begun) {
		int result = refill(rebaser, error);

		if (!result)
			rebaser->has_begun = true;
		else if (result > 0 && (event_starts_clock(rebaser->next) ||
					rebaser->note_count == MAX_LEADING_NOTES))
			begin(rebaser, rebaser->next->time_ns);
		else if (result > 0)
			result = keep_note(rebaser, rebaser->next++);
		if (result < 0)
			return result;
	}
	return 0;
}

static bool has_process_or_clock(const struct event *event, const struct event *end)
{
	while (event < end && event_starts_clock(event))
		event++;
	return event < end;
}

static int read_rebased(struct source *source, const struct event **events, struct error *error)
{
	struct rebaser *rebaser = container_of(source, struct rebaser, source);
	struct event *target = rebaser->events, *full = target + BATCH_EVENTS;
	int result = find_first_event(rebaser, error);

	if (result)
		return result;
	for (; rebaser->notes_given < rebaser->note_count && target < full; target++) {
		const struct leading_note *note = &rebaser->notes[rebaser->notes_given++];

		*target = note->event;
		target->payload = note->name;
	}
	if (target == rebaser->events) {
		result = refill(rebaser, error);
		if (result <= 0)
			return result;
		if (!rebaser->is_rebased || !has_process_or_clock(rebaser->next, rebaser->end)) {
			*events = rebaser->next;
			rebaser->next = rebaser->end;
			rebaser->latest_ns = rebaser->end[-1].time_ns;
			return result;
		}
	}
	for (; rebaser->next < rebaser->end && target < full; target++) {
		*target = *rebaser->next++;
		if (event_starts_clock(target) || !rebaser->is_rebased)
			rebaser->latest_ns = target->time_ns;
		else
			target->time_ns = MIN(target->time_ns, rebaser->latest_ns);
	}
	*events = rebaser->events;
	return target - rebaser->events;
}

static void free_rebaser(struct source *source)
{
	struct rebaser *rebaser = container_of(source, struct rebaser, source);

	source_free(rebaser->inner);
	free(rebaser->notes);
	free(rebaser);
}

int rebase_notes(struct source **source)
{
	struct rebaser *rebaser = calloc(1, sizeof(*rebaser));

	if (!rebaser)
		return -ENOMEM;
	rebaser->source = (struct source){ read_rebased, free_rebaser };
	rebaser->inner = *source;
	*source = &rebaser->source;
	return 0;
}
