/* The conversion that ioparse runs in a child process, where no tool can watch it. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "formats/import/tracedat/convert.h"

/* As trace-cmd-report.txt beside it shows: 831 events, of which the second is this Q. */
static void test_events_are_those_that_trace_cmd_reports(void **state)
{
	(void)state;
#ifdef HAVE_LIBTRACECMD
	FILE *messages = tmpfile();
	struct tracedat_message message, queue = { 0 };
	size_t count = 0;

	tracedat_convert(open("tests/data/corpus/four-recorders/trace.dat", O_RDONLY), messages);
	rewind(messages);
	while (fread(&message, sizeof(message), 1, messages) && message.kind == TRACEDAT_HIT)
		if (++count == 2)
			queue = message;
	fclose(messages);
	assert_int_equal(message.kind, TRACEDAT_END);
	assert_int_equal(count, 831);
	assert_string_equal(tracepoints[queue.tracepoint].name, "block_bio_queue");
	assert_int_equal((queue.hit.time_ns + 500) / 1000, 23228271);
	assert_int_equal(queue.hit.pid, 201);
	assert_string_equal(queue.hit.comm.text, "fio");
	assert_int_equal(queue.hit.fields.dev, device_number(8, 0));
	assert_int_equal(queue.hit.fields.sector, 35976);
	assert_int_equal(queue.hit.fields.nr_sector, 8);
	assert_int_equal(queue.hit.fields.rwbs, CATEGORY_READ | CATEGORY_META);
#else
	skip();
#endif
}

/* libtracecmd does not free all that it allocates. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libtracecmd\nleak:libtraceevent\n";
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_events_are_those_that_trace_cmd_reports) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
