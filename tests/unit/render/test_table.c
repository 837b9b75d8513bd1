#include "render/table.h"
#include "tests/unit/harness.h"

static const struct column columns[] = {
	{ "name", "NAME", TYPE_TEXT, 6 },
	{ "id", NULL, TYPE_INTEGER },
	{ "total_ns", "TOTAL", TYPE_DURATION, 8 },
	{ "rate", "RATE", TYPE_REAL, 6 },
};

/* Renders the first rows, with a break after the second. The text lasts until the next call. */
static const char *render(enum format format, bool fit, size_t row_count)
{
	static char buffer[OUTPUT_BUFFER_BYTES];
	struct output output = { buffer, buffer + sizeof(buffer), buffer, -1 };
	struct table_options options = { format, "rows", columns, ARRAY_SIZE(columns), fit };
	struct table *table = table_open(&output, &options);
	const struct value rows[][ARRAY_SIZE(columns)] = {
		{ value_text("fio"), value_integer(-1), value_measure(35100000),
		  value_real(-2.125) },
		{ value_text(NULL), VALUE_NULL, value_measure(-1), value_real(NAN) },
		{ value_text("=A\x1b\n\",\\\xff"), value_integer(0), value_measure(7),
		  value_real(3) },
	};

	for (size_t i = 0; i < row_count; i++) {
		assert_int_equal(table_add(table, rows[i]), 0);
		assert_int_equal(i == 1 ? table_break(table) : 0, 0);
	}
	assert_int_equal(row_count ? table_note(table, "A %s.", "\"note\"\a") : 0, 0);
	assert_int_equal(table_finish(table, NULL), 0);
	table_free(table);
	*output.cursor = '\0';
	return buffer;
}

static void test_streamed_text_recovers_from_a_wide_cell(void **state)
{
	(void)state;
	assert_string_equal(render(FORMAT_TEXT, false, 3), "NAME      TOTAL   RATE\n"
							   "fio     35.1 ms  -2.13\n"
							   "-             -      -\n\n"
							   "NAME      TOTAL   RATE\n"
							   "=A??\",\\?   7 ns   3.00\n\n"
							   "A \"note\"?.\n");
}

static void test_each_fitted_block_has_its_own_widths(void **state)
{
	(void)state;
	assert_string_equal(render(FORMAT_TEXT, true, 3), "NAME    TOTAL   RATE\n"
							  "fio   35.1 ms  -2.13\n"
							  "-           -      -\n\n"
							  "NAME      TOTAL  RATE\n"
							  "=A??\",\\?   7 ns  3.00\n\n"
							  "A \"note\"?.\n");
}

static void test_csv_quotes_and_defuses_formulas(void **state)
{
	(void)state;
	assert_string_equal(render(FORMAT_CSV, false, 3), "name,id,total_ns,rate\n"
							  "fio,-1,35100000,-2.125\n"
							  ",,,\n"
							  "\"'=A??\"\",\\?\",0,7,3.0\n");
}

static void test_json_survives_hostile_text(void **state)
{
	json_t *document = json_loads(render(FORMAT_JSON, false, 3), 0, NULL);
	const char *name, *note;
	double rate;

	(void)state;
	assert_int_equal(json_unpack(document, "{s:[{s:f},{s:n,s:n},{s:s}!],s:[s]}", "rows", "rate",
				     &rate, "name", "rate", "name", &name, "notes", &note),
			 0);
	assert_true(rate == -2.125);
	assert_string_equal(name, "=A??\",\\?");
	assert_string_equal(note, "A \"note\"?.");
	json_decref(document);
}

static void test_no_rows_is_still_a_document(void **state)
{
	json_t *document = json_loads(render(FORMAT_JSON, false, 0), 0, NULL);

	(void)state;
	assert_int_equal(json_unpack(document, "{s:[!],s:[!]}", "rows", "warnings"), 0);
	json_decref(document);
	assert_string_equal(render(FORMAT_CSV, false, 0), "name,id,total_ns,rate\n");
	assert_string_equal(render(FORMAT_TEXT, false, 0), "NAME      TOTAL   RATE\n");
	assert_string_equal(render(FORMAT_TEXT, true, 0), "NAME  TOTAL  RATE\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_streamed_text_recovers_from_a_wide_cell),
		cmocka_unit_test(test_each_fitted_block_has_its_own_widths),
		cmocka_unit_test(test_csv_quotes_and_defuses_formulas),
		cmocka_unit_test(test_json_survives_hostile_text),
		cmocka_unit_test(test_no_rows_is_still_a_document),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
