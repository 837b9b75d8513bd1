#include <sys/mman.h>
#include <unistd.h>

#include "capture/waits/storage.h"
#include "tests/unit/harness.h"

/* An exit takes at least 7 bytes, so this many turn the smallest ring over several times. */
#define FLOOD 200000

struct replayed {
	struct stack_pool pool;
	size_t exits, count;
	struct side_event others[8];
};

static int create_file(void *arg, const char *suffix, struct error *error)
{
	(void)suffix, (void)error;
	return dup(*(int *)arg);
}

static void replay(struct side_ring *ring, uint64_t first_ns, uint64_t until_ns,
		   struct replayed *found)
{
	static uint8_t bytes[1 << 20];
	int fd = memfd_create("dump", 0);
	struct side_files_options options = { &(struct context_output){ &fd, create_file }, 1 };
	struct side_decoder *decoder = side_decoder_create(&found->pool);
	const uint8_t *at = bytes, *end;
	struct side_files *files;
	struct side_event event;
	struct error error;

	assert_int_equal(side_files_open(&files, &options, &error), 0);
	assert_int_equal(side_ring_replay(ring, files, first_ns, until_ns), 0);
	side_files_flush(files);
	writer_end(side_files_writer(files));
	poll(&(struct pollfd){ writer_done_fd(side_files_writer(files)), POLLIN }, 1, -1);
	side_files_free(files);
	end = bytes + pread(fd, bytes, sizeof(bytes), 0);
	while (side_decode(decoder, &at, end, &event) > 0 &&
	       found->count < ARRAY_SIZE(found->others))
		if (event.kind == SIDE_EXIT)
			found->exits++;
		else
			found->others[found->count++] = event;
	assert_ptr_equal(at, end);
	side_decoder_free(decoder);
	close(fd);
}

/* Threads 1 and 2 sleep at times 1 and 2, and `third` follows. Exits then come at 10, 11, ... */
static struct side_ring *flooded_ring(struct stack_pool *pool, struct side_event third)
{
	const char *frame = string_pool_add(&pool->names, "wait_for_ever");
	struct side_ring *ring = side_ring_create(1);

	for (uint32_t pid = 1; pid <= 2; pid++)
		side_ring_add(ring, &(struct side_event){
					    pid,
					    "",
					    { NULL, pid, pid, "sleeper" },
					    .kind = SIDE_SLEEP,
					    .sleep.stack = stack_pool_add(pool, &frame, 1) });
	side_ring_add(ring, &third);
	for (uint64_t i = 0; i < FLOOD; i++)
		assert_int_equal(
			side_ring_add(ring, &(struct side_event){ 10 + i, "", .kind = SIDE_EXIT }),
			0);
	return ring;
}

static const struct side_event second_wakes = { 3, "", .kind = SIDE_WAKE, .wake.pid = 2 };

static void test_a_sleep_outlasts_its_segment(void **state)
{
	struct replayed found = { 0 };
	struct side_ring *ring = flooded_ring(&found.pool, second_wakes);

	(void)state;
	replay(ring, FLOOD - 100, FLOOD - 1, &found);
	assert_int_equal(found.exits, 100);
	assert_int_equal(found.count, 1);
	assert_int_equal(found.others[0].thread.pid, 1);
	assert_int_equal(found.others[0].flags, SIDE_ALREADY_ASLEEP);
	assert_int_equal(found.others[0].time_ns, FLOOD - 100);
	assert_int_equal(found.others[0].sleep.earlier_ns, FLOOD - 101);
	assert_string_equal(found.others[0].sleep.stack->frames[0], "wait_for_ever");
	side_ring_free(ring);
	stack_pool_free(&found.pool);
}

static void test_what_the_ring_has_dropped_is_marked(void **state)
{
	struct replayed found = { 0 };
	struct side_ring *ring = flooded_ring(&found.pool, second_wakes);

	(void)state;
	replay(ring, 5, FLOOD + 9, &found);
	assert_int_equal(found.others[0].kind, SIDE_LOST);
	assert_int_equal(found.others[0].time_ns, 5);
	assert_in_range(found.exits, 1, FLOOD / 2);
	assert_int_equal(found.others[0].lost.until_ns + found.exits, FLOOD + 9);
	side_ring_free(ring);
	stack_pool_free(&found.pool);
}

static void test_a_sleep_whose_wake_up_may_be_lost_is_no_hang(void **state)
{
	struct replayed found = { 0 };
	struct side_ring *ring = flooded_ring(
		&found.pool, (struct side_event){ 3, "", .kind = SIDE_LOST, .lost.until_ns = 4 });

	(void)state;
	replay(ring, FLOOD - 100, FLOOD - 1, &found);
	assert_int_equal(found.exits, 100);
	assert_int_equal(found.count, 0);
	side_ring_free(ring);
	stack_pool_free(&found.pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_sleep_outlasts_its_segment),
		cmocka_unit_test(test_what_the_ring_has_dropped_is_marked),
		cmocka_unit_test(test_a_sleep_whose_wake_up_may_be_lost_is_no_hang),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
