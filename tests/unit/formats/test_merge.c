/* The merge of sources, with batches of every size and sources that are not always ready. */
#include "formats/input.h"
#include "tests/unit/harness.h"

#define SOURCES 5
#define EVENTS_EACH 700

struct fake_source {
	struct source source;
	struct event events[EVENTS_EACH];
	size_t count, taken;
	unsigned seed;
	uint8_t payloads[EVENTS_EACH]; /* of one batch, and so overwritten by the next */
};

static int read_fake(struct source *source, const struct event **events, struct error *error)
{
	struct fake_source *fake = container_of(source, struct fake_source, source);
	size_t wanted = rand_r(&fake->seed) % 40, count = MIN(wanted, fake->count - fake->taken);

	(void)error;
	if (!wanted)
		return -EAGAIN;
	*events = fake->events + fake->taken;
	for (size_t i = 0; i < count; i++, fake->taken++) {
		fake->payloads[i] = fake->taken;
		fake->events[fake->taken].payload = &fake->payloads[i];
		fake->events[fake->taken].payload_bytes = 1;
	}
	return count;
}

static struct source *merge_fakes(struct fake_source *fakes, size_t count)
{
	struct source *sources[SOURCES], *merged;

	for (size_t i = 0; i < count; i++) {
		fakes[i].source.read = read_fake;
		fakes[i].seed = i;
		sources[i] = &fakes[i].source;
	}
	assert_int_equal(merge_sources(&merged, sources, count), 0);
	return merged;
}

static int read_batch(struct source *source, const struct event **events)
{
	struct error error;
	int count;

	while ((count = source->read(source, events, &error)) == -EAGAIN)
		continue;
	assert_true(count >= 0);
	return count;
}

static void every_event_comes_once_in_time_order_with_its_payload(void **state)
{
	static struct fake_source fakes[SOURCES];
	size_t seen[SOURCES] = { 0 };
	const struct event *events;
	uint64_t latest_ns = 0;
	struct source *merged;
	unsigned seed = 3;

	(void)state;
	/* The first source stays empty. */
	for (uint32_t cpu = 1; cpu < SOURCES; cpu++)
		for (uint64_t time_ns = 0; fakes[cpu].count < EVENTS_EACH;
		     time_ns += rand_r(&seed) % (3 * cpu))
			fakes[cpu].events[fakes[cpu].count++] = (struct event){
				.time_ns = time_ns, .cpu = cpu, .kind = EVENT_QUEUE
			};
	merged = merge_fakes(fakes, SOURCES);
	for (int count; (count = read_batch(merged, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			assert_true(event->time_ns >= latest_ns);
			assert_int_equal(*event->payload, (uint8_t)seen[event->cpu]++);
			latest_ns = event->time_ns;
		}
	}
	for (size_t cpu = 0; cpu < SOURCES; cpu++)
		assert_int_equal(seen[cpu], fakes[cpu].count);
	source_free(merged);
}

/* This is blkparse's rule, to which tests/cli holds the whole listing. */
static void a_tie_goes_to_the_source_that_was_read_last(void **state)
{
	static const uint64_t times_ns[2][3] = { { 1, 3, 4 }, { 2, 3, 4 } };
	static const uint32_t cpus[] = { 0, 1, 1, 0, 0, 1 };
	static struct fake_source fakes[2];
	const struct event *events;
	struct source *merged;
	size_t seen = 0;

	(void)state;
	for (uint32_t cpu = 0; cpu < 2; cpu++)
		for (size_t i = 0; i < 3; i++)
			fakes[cpu].events[fakes[cpu].count++] = (struct event){
				.time_ns = times_ns[cpu][i], .cpu = cpu, .kind = EVENT_QUEUE
			};
	merged = merge_fakes(fakes, 2);
	for (int count; (count = read_batch(merged, &events));)
		for (int i = 0; i < count; i++)
			assert_int_equal(events[i].cpu, cpus[seen++]);
	assert_int_equal(seen, ARRAY_SIZE(cpus));
	source_free(merged);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_comes_once_in_time_order_with_its_payload),
		cmocka_unit_test(a_tie_goes_to_the_source_that_was_read_last),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
