#include "tests/unit/harness.h"

#include "base/util.h"
#include "formats/tracepoint.h"

static void test_letters_of_old_and_new_kernels(void **state)
{
	static const struct {
		const char *letters;
		uint32_t categories;
	} cases[] = {
		{ "", 0 },
		{ "N", 0 },
		{ "RAM", CATEGORY_READ | CATEGORY_AHEAD | CATEGORY_META },
		{ "FF", CATEGORY_READ | CATEGORY_FLUSH },
		{ "FWFS", CATEGORY_FLUSH | CATEGORY_WRITE | CATEGORY_FUA | CATEGORY_SYNC },
		{ "DE", CATEGORY_WRITE | CATEGORY_DISCARD },
		{ "WZS", CATEGORY_WRITE | CATEGORY_WRITE_ZEROES | CATEGORY_SYNC },
		{ "ZAS", CATEGORY_WRITE | CATEGORY_ZONE_APPEND | CATEGORY_SYNC },
		{ "ZR", CATEGORY_WRITE | CATEGORY_ZONE_RESET },
		{ "ZRAS", CATEGORY_WRITE | CATEGORY_ZONE_RESET_ALL | CATEGORY_SYNC },
		{ "ZF", CATEGORY_WRITE | CATEGORY_ZONE_FINISH },
		{ "ZO", CATEGORY_WRITE | CATEGORY_ZONE_OPEN },
		{ "ZC", CATEGORY_WRITE | CATEGORY_ZONE_CLOSE },
		{ "Z?", CATEGORY_WRITE },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(rwbs_categories(cases[i].letters, strlen(cases[i].letters)),
				 cases[i].categories);
}

static uint32_t kind(const char *name, struct tracepoint_fields fields)
{
	uint8_t payload[TRACEPOINT_PAYLOAD_BYTES];
	struct event event;

	tracepoint_to_event(tracepoint_find(name, strlen(name)), &fields, &event, payload);
	return event.categories & (CATEGORY_FS | CATEGORY_PC | CATEGORY_READ | CATEGORY_WRITE);
}

#define KIND(name, ...) kind("block_" name, (struct tracepoint_fields){ __VA_ARGS__ })

static void test_the_letter_n_is_a_write_or_a_passthrough_command(void **state)
{
	const uint32_t write = CATEGORY_FS | CATEGORY_WRITE,
		       passthrough = CATEGORY_PC | CATEGORY_READ;

	(void)state;
	assert_int_equal(KIND("bio_queue", 0), CATEGORY_WRITE);
	assert_int_equal(KIND("rq_issue", .nr_sector = 8), write);
	assert_int_equal(KIND("rq_issue", .sector = 8192), write);
	assert_int_equal(KIND("rq_complete", 0), write);
	assert_int_equal(KIND("rq_issue", 0), passthrough);
	assert_int_equal(KIND("rq_issue", .bytes = 36), passthrough);
	assert_int_equal(KIND("rq_complete", .sector = UINT64_MAX), passthrough);
	assert_int_equal(KIND("rq_complete", .rwbs = CATEGORY_READ, .has_cmd = true), passthrough);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_letters_of_old_and_new_kernels),
		cmocka_unit_test(test_the_letter_n_is_a_write_or_a_passthrough_command),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
