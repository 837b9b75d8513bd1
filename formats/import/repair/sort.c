/*
 * Sorts a stream by holding events back. The stream never says that an idle CPU has no earlier
 * events to add. So events are released when the backlog is large and they are older than the
 * worst lateness seen so far, and from a pipe also when enough time has passed.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "formats/import/repair/private.h"

#define USUAL_BACKLOG_BYTES (12 << 20)
#define MAX_BACKLOG_BYTES (256 << 20)

/*
 * A tracer may buffer a quiet CPU's events for half a second. So while a pipe is empty, an event is
 * released once it has been held for HOLD_NS and is also, by our estimate, AGE_NS old.
 */
#define HOLD_NS (400 * NS_PER_MS)
#define AGE_NS (600 * NS_PER_MS)
#define TICK_NS (20 * NS_PER_MS)
#define HOLD_TICKS (HOLD_NS / TICK_NS + 1)
#define MAX_STEP_NS (100 * NS_PER_MS)

struct pipe_clock {
	int64_t read_ns;   /* the system's clock at the last look */
	uint64_t now_ns;   /* leaves out long spells in which the pipe was not being read */
	uint64_t trace_ns; /* the trace's clock is now at least this */
	uint64_t arrived_ns[HOLD_TICKS]; /* the latest event that came in each recent tick */
	uint64_t held_ns;                /* the latest event that came before those ticks */
};

struct sorter {
	struct source source;
	struct source *inner;
	const struct input *input;
	bool has_ended;
	struct backlog backlog;
	struct pipe_clock clock;

	uint64_t events_seen, cpu_changes;
	uint32_t last_cpu;
	uint64_t newest_ns, worst_lateness_ns;
	bool saw_disorder;

	uint64_t released_ns;
	bool has_warned;
	struct event events[BATCH_EVENTS];
};

/* Steps are capped: while our output blocks, the tracer blocks too, so its events are not late. */
static void clock_advance(struct pipe_clock *clock)
{
	int64_t read_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t step_ns = MIN(read_ns - clock->read_ns, MAX_STEP_NS);
	uint64_t tick = clock->now_ns / TICK_NS;

	clock->read_ns = read_ns;
	clock->now_ns += step_ns;
	clock->trace_ns += MIN(step_ns, UINT64_MAX - clock->trace_ns);
	while (tick++ < clock->now_ns / TICK_NS)
		clock->held_ns = MAX(clock->held_ns, clock->arrived_ns[tick % HOLD_TICKS]);
}

static void clock_note_arrival(struct pipe_clock *clock, uint64_t newest_ns)
{
	clock_advance(clock);
	clock->arrived_ns[clock->now_ns / TICK_NS % HOLD_TICKS] = newest_ns;
	clock->trace_ns = MAX(clock->trace_ns, newest_ns);
}

static uint64_t earlier_by(uint64_t time_ns, uint64_t span_ns)
{
	return time_ns - MIN(time_ns, span_ns);
}

static void observe(struct sorter *sorter, const struct event *events, size_t count)
{
	uint64_t newest_ns = sorter->newest_ns, changes = 0;
	uint32_t cpu = sorter->last_cpu;

	for (const struct event *event = events; event < events + count; event++) {
		changes += event->cpu != cpu;
		cpu = event->cpu;
		if (likely(event->time_ns > newest_ns)) {
			newest_ns = event->time_ns;
		} else if (event->time_ns < newest_ns ||
			   (event > events && backlog_reorders(&sorter->backlog, event))) {
			sorter->saw_disorder = true;
			sorter->worst_lateness_ns =
				MAX(sorter->worst_lateness_ns, newest_ns - event->time_ns);
		}
	}
	sorter->events_seen += count;
	sorter->cpu_changes += changes;
	sorter->last_cpu = cpu;
	sorter->newest_ns = newest_ns;
	clock_note_arrival(&sorter->clock, newest_ns);
}

static bool is_plainly_sorted(const struct sorter *sorter)
{
	return !sorter->saw_disorder && cpus_interleave(sorter->events_seen, sorter->cpu_changes);
}

static int release(struct sorter *sorter, uint64_t until_ns)
{
	size_t count = backlog_take(&sorter->backlog, sorter->events, BATCH_EVENTS, until_ns);

	for (size_t i = 0; i < count && sorter->worst_lateness_ns > JITTER_NS; i++) {
		const struct event *event = &sorter->events[i];
		uint64_t lateness_ns = earlier_by(sorter->released_ns, event->time_ns);

		if (lateness_ns <= JITTER_NS || !event_is_block(event) || sorter->has_warned)
			continue;
		sorter->has_warned = true;
		warnings_add(sorter->input->warnings, "out-of-order",
			     "%s: events of CPU %u come %s late, too late to be sorted, so some "
			     "times are wrong; give the per-CPU files if you have them",
			     sorter->input->name, event->cpu,
			     format_duration(MIN(lateness_ns, INT64_MAX)).text);
	}
	if (count)
		sorter->released_ns = MAX(sorter->released_ns, sorter->events[count - 1].time_ns);
	return count;
}

static int release_by_size(struct sorter *sorter)
{
	size_t held_bytes = sorter->backlog.held_bytes;
	uint64_t lateness_ns = MIN(sorter->worst_lateness_ns, UINT64_MAX / 4);

	if (sorter->has_ended || is_plainly_sorted(sorter) || held_bytes > MAX_BACKLOG_BYTES)
		return release(sorter, UINT64_MAX);
	if (held_bytes <= USUAL_BACKLOG_BYTES)
		return 0;
	if (lateness_ns <= JITTER_NS)
		return release(sorter, UINT64_MAX);
	return release(sorter, earlier_by(sorter->newest_ns, MAX(2 * lateness_ns, AGE_NS)));
}

static int release_by_clock(struct sorter *sorter)
{
	struct pipe_clock *clock = &sorter->clock;

	clock_advance(clock);
	if (clock->trace_ns < AGE_NS || clock->now_ns < HOLD_NS)
		return 0;
	return release(sorter, MIN(clock->held_ns, clock->trace_ns - AGE_NS));
}

static int read_sorted(struct source *source, const struct event **events, struct error *error)
{
	struct sorter *sorter = container_of(source, struct sorter, source);
	int count;

	*events = sorter->events;
	while (!(count = release_by_size(sorter)) && !sorter->has_ended) {
		const struct event *arrived;

		count = sorter->inner->read(sorter->inner, &arrived, error);
		if (count == -EAGAIN)
			return release_by_clock(sorter) ?: -EAGAIN;
		if (count < 0)
			return count;
		sorter->has_ended = !count;
		if (!count)
			continue;
		observe(sorter, arrived, count);
		if (is_plainly_sorted(sorter) && !sorter->backlog.held_bytes) {
			sorter->released_ns = sorter->newest_ns;
			*events = arrived;
			break;
		}
		if (backlog_add(&sorter->backlog, arrived, count))
			return -ENOMEM;
	}
	return count;
}

static void free_sorter(struct source *source)
{
	struct sorter *sorter = container_of(source, struct sorter, source);

	source_free(sorter->inner);
	backlog_free(&sorter->backlog);
	free(sorter);
}

/*
 * Sorts a stream that comes in chunks from each CPU, as `blktrace -o -` writes it. Equal times keep
 * their order, or with `ties_as_blkparse` go by device and sequence as they do in blkparse's pipe.
 */
static int sort_chunks(struct source **source, const struct input *input, bool ties_as_blkparse)
{
	struct sorter *sorter = calloc(1, sizeof(*sorter));

	if (!sorter)
		return -ENOMEM;
	sorter->source = (struct source){ read_sorted, free_sorter };
	sorter->inner = *source;
	sorter->input = input;
	sorter->backlog.ties_as_blkparse = ties_as_blkparse;
	sorter->clock.read_ns = clock_ns(CLOCK_MONOTONIC);
	*source = &sorter->source;
	return 0;
}

int repair_order(struct source **source, struct input *input, const struct reader *reader,
		 bool as_blkparse, struct error *error)
{
	int result = reader->may_be_chunked ? merge_sorted_runs(source, input, error) : 0;

	if (!result && reader->may_be_chunked)
		result = rebase_notes(source) ?: sort_chunks(source, input, as_blkparse);
	return result || as_blkparse ? result : drop_repeats(source, input);
}
