#include "tests/unit/harness.h"

#include <poll.h>
#include <stdatomic.h>

#include "capture/output/writer.h"

#define CPUS 9
#define ROUNDS 40
#define RECORDS_IN_CHUNK 25
#define RECORDS (CPUS * ROUNDS * RECORDS_IN_CHUNK)

/* Its functions run on the writer's threads, where cmocka cannot fail a test. */
struct witness {
	struct sink sink;
	uint64_t latest_ns[CPUS];
	uint64_t next_ns;
	atomic_uint disorders, finishes;
	int answer;
};

static int take_chunk(struct sink *sink, const struct chunk *chunk, struct error *error)
{
	struct witness *witness = container_of(sink, struct witness, sink);

	witness->disorders += raw_record_time(chunk->records) <= witness->latest_ns[chunk->cpu];
	witness->latest_ns[chunk->cpu] =
		raw_record_time(chunk->records + chunk->totals.bytes - RECORD_HEADER_BYTES);
	return witness->answer ? error_set(error, -witness->answer, "refused") : 0;
}

static int take_record(struct sink *sink, const uint8_t *record, struct error *error)
{
	struct witness *witness = container_of(sink, struct witness, sink);

	(void)error;
	witness->disorders += raw_record_time(record) != ++witness->next_ns;
	return 0;
}

static int finish(struct sink *sink, uint64_t lost_events, struct error *error)
{
	(void)lost_events, (void)error;
	container_of(sink, struct witness, sink)->finishes++;
	return 0;
}

static const struct sink_type by_chunk = { take_chunk, .finish = finish };
static const struct sink_type by_record = { NULL, take_record, .finish = finish };

/* The CPUs take turns, so that the times of all their records are 1, 2, 3 and so on. */
static struct chunk *make_chunk(uint32_t cpu, uint64_t round)
{
	struct chunk *chunk = chunk_create(cpu, 0, CHUNK_BYTES);
	uint8_t *end = chunk->records;

	for (uint64_t i = round * RECORDS_IN_CHUNK; i < (round + 1) * RECORDS_IN_CHUNK; i++)
		end = record_encode(end, &(struct event){ i * CPUS + cpu + 1, .cpu = cpu,
							  .kind = EVENT_QUEUE });
	chunk_cut(chunk, end - chunk->records);
	return chunk;
}

static struct writer *write_everything(struct witness *witness, uint64_t max_bytes)
{
	struct writer *writer;

	assert_int_equal(writer_create(&writer, &(struct writer_options){ &witness->sink, CPUS, 1,
									  max_bytes }),
			 0);
	assert_int_equal(writer_start(writer), 0);
	for (uint64_t round = 0; round < ROUNDS; round++) {
		for (uint32_t cpu = CPUS; cpu--;)
			writer_add(writer, make_chunk(cpu, round));
		writer_advance(writer, (round + 1) * RECORDS_IN_CHUNK * CPUS - 50);
	}
	writer_end(writer);
	assert_int_equal(poll(&(struct pollfd){ writer_done_fd(writer), POLLIN }, 1, -1), 1);
	assert_int_equal(witness->disorders, 0);
	return writer;
}

static void test_shards_keep_each_cpu_in_order_and_finish_once(void **state)
{
	struct witness witness = { { &by_chunk, 4 } };
	struct writer *writer = write_everything(&witness, 0);

	(void)state;
	assert_int_equal(writer_state(writer), WRITER_ENDED);
	assert_int_equal(writer_totals(writer).events, RECORDS);
	assert_int_equal(writer_cpu_totals(writer, 2).events, RECORDS / CPUS);
	assert_int_equal(witness.finishes, 1);
	writer_free(writer);
}

static void test_records_of_all_cpus_come_in_time_order(void **state)
{
	struct witness witness = { { &by_record } };

	(void)state;
	writer_free(write_everything(&witness, 0));
	assert_int_equal(witness.next_ns, RECORDS);
}

static void test_a_limit_cuts_every_cpu_at_one_moment(void **state)
{
	struct witness witness = { { &by_chunk, 4 } };
	struct writer *writer = write_everything(&witness, 1000 * RECORD_HEADER_BYTES + 47);

	(void)state;
	assert_int_equal(writer_state(writer), WRITER_AT_LIMIT);
	assert_int_equal(writer_totals(writer).events, 1000);
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		assert_in_range(witness.latest_ns[cpu], 1001 - CPUS, 1000);
	assert_int_equal(witness.finishes, 1);
	writer_free(writer);
}

static void test_a_failure_is_kept_and_ends_the_writing(void **state)
{
	struct witness witness = { { &by_chunk, 4 }, .answer = -ENOSPC };
	struct writer *writer = write_everything(&witness, 0);
	struct error error;

	(void)state;
	assert_int_equal(writer_failure(writer, &error), -ENOSPC);
	assert_string_equal(error.message, "refused");
	assert_int_equal(writer_totals(writer).events, 0);
	writer_free(writer);
	assert_int_equal(witness.finishes, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_shards_keep_each_cpu_in_order_and_finish_once),
		cmocka_unit_test(test_records_of_all_cpus_come_in_time_order),
		cmocka_unit_test(test_a_limit_cuts_every_cpu_at_one_moment),
		cmocka_unit_test(test_a_failure_is_kept_and_ends_the_writing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
