#include <errno.h>
#include <stdio.h>

#include "formats/events/layout.h"
#include "tests/unit/harness.h"

#define EVENTS 20000

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> (*state >> 58);
}

static const char *random_name(struct stack_pool *pool, uint64_t *state, unsigned choices)
{
	char name[32];

	snprintf(name, sizeof(name), "name-%u", (unsigned)(next_random(state) % choices));
	return string_pool_add(&pool->names, name);
}

static const struct stack *random_stack(struct stack_pool *pool, uint64_t *state)
{
	const char *frames[MAX_STACK_FRAMES];
	size_t depth = 1 + next_random(state) % MAX_STACK_FRAMES;

	for (size_t i = 0; i < depth; i++)
		frames[i] = random_name(pool, state, 300);
	return stack_pool_add(pool, frames, depth);
}

/* There are more threads and texts than slots, so that they replace each other. */
static void make_event(struct side_event *event, struct stack_pool *pool, uint64_t *state,
		       uint64_t time_ns)
{
	memset(event, 0, sizeof(*event));
	event->time_ns = time_ns;
	event->text = next_random(state) % 2 ? random_name(pool, state, 3 * TEXT_SLOTS) : "";
	event->thread.pid = 1 + next_random(state) % (3 * THREAD_SLOTS);
	event->thread.tgid = next_random(state) % 2;
	event->thread.is_kernel = next_random(state) % 2;
	event->thread.cgroup = random_name(pool, state, 2);
	snprintf(event->thread.name, PROCESS_NAME_BYTES, "%s", random_name(pool, state, 2));
	event->cpu = next_random(state) % 512;
	event->flags = next_random(state);
	event->kind = SIDE_START + next_random(state) % (SIDE_KIND_LIMIT - SIDE_START);
	for (const struct body_field *field = side_bodies[event->kind - SIDE_START]; field->type;
	     field++) {
		void *value = (char *)event + field->offset;

		if (field->type == BODY_U32)
			*(uint32_t *)value = next_random(state);
		else if (field->type == BODY_U64)
			*(uint64_t *)value = next_random(state);
		else if (field->type == BODY_NAME)
			*(const char **)value = random_name(pool, state, 50);
		else
			*(const struct stack **)value = random_stack(pool, state);
	}
}

static void test_events_survive_however_the_bytes_arrive(void **unused)
{
	static uint8_t bytes[MAX_ENCODED_EVENT_BYTES];
	struct stack_pool pool = { 0 };
	struct side_encoder *encoder = side_encoder_create();
	struct side_decoder *decoder = side_decoder_create(&pool);
	uint64_t state = 1, time_ns = 0;

	(void)unused;
	for (int i = 0; i < EVENTS; i++) {
		struct side_event event, again;
		const uint8_t *at = bytes, *end;

		/* A second stream follows the first. */
		if (i == EVENTS / 2) {
			side_encoder_free(encoder);
			encoder = side_encoder_create();
		}
		make_event(&event, &pool, &state, time_ns += next_random(&state) % 1000000);
		end = side_encode(encoder, bytes, &event);
		assert_int_equal(side_decode(decoder, &at,
					     bytes + next_random(&state) % (end - bytes), &again),
				 0);
		assert_int_equal(side_decode(decoder, &at, end, &again), 1);
		assert_ptr_equal(at, end);
		assert_true(again.time_ns == event.time_ns && again.kind == event.kind &&
			    again.cpu == event.cpu && again.flags == event.flags);
		assert_string_equal(again.text, event.text);
		assert_memory_equal(&again.thread, &event.thread,
				    offsetof(struct side_thread, is_kernel) + 1);
		assert_memory_equal(&again.bio, &event.bio, sizeof(event.bio));
	}
	side_encoder_free(encoder);
	side_decoder_free(decoder);
	stack_pool_free(&pool);
}

static void test_the_largest_event_fits_and_is_stored_once(void **unused)
{
	static uint8_t bytes[2 * MAX_ENCODED_EVENT_BYTES];
	struct side_encoder *encoder = side_encoder_create();
	struct stack_pool pool = { 0 };
	const char *frames[MAX_STACK_FRAMES];
	char text[4000] = "";
	struct side_event event = { 1, text, .kind = SIDE_SLEEP };
	uint8_t *end;

	(void)unused;
	memset(text, 'x', sizeof(text) - 1);
	for (int i = 0; i < MAX_STACK_FRAMES; i++)
		frames[i] = string_pool_add(&pool.names, text + i + 1);
	event.thread =
		(struct side_thread){ string_pool_add(&pool.names, text), 1, 1, "123456789012345" };
	event.sleep.stack = stack_pool_add(&pool, frames, MAX_STACK_FRAMES);
	end = side_encode(encoder, bytes, &event);
	assert_in_range(end - bytes, MAX_STACK_FRAMES * MAX_FRAME_NAME_BYTES,
			MAX_ENCODED_EVENT_BYTES);
	assert_in_range(side_encode(encoder, end, &event) - end, 9, 10);
	side_encoder_free(encoder);
	stack_pool_free(&pool);
}

static void test_an_unknown_event_still_moves_the_clock(void **unused)
{
	static const uint8_t bytes[] = "\16\0\1iocap-events"
				       "\3\177\50\1"
				       "\2\21\2";
	struct stack_pool pool = { 0 };
	struct side_decoder *decoder = side_decoder_create(&pool);
	const uint8_t *at = bytes;
	struct side_event event;

	(void)unused;
	assert_int_equal(side_decode(decoder, &at, bytes + sizeof(bytes) - 1, &event), 1);
	assert_int_equal(event.kind, SIDE_END);
	assert_int_equal(event.time_ns, 42);
	side_decoder_free(decoder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_events_survive_however_the_bytes_arrive),
		cmocka_unit_test(test_the_largest_event_fits_and_is_stored_once),
		cmocka_unit_test(test_an_unknown_event_still_moves_the_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
