/* What people type, and what is shown to them. */
#include "base/text.h"
#include "base/units.h"
#include "base/warnings.h"
#include "tests/unit/harness.h"

static void durations_take_units(void **state)
{
	static const struct {
		const char *text;
		int64_t ns;
	} right[] = { { "250us", 250000 },  { "10ms", 10000000 },     { "1.5s", 1500000000 },
		      { "0.1", 100000000 }, { "2m", 120 * NS_PER_S }, { "7ns", 7 } };
	static const char *const wrong[] = { "",   "ms",     "-1s",
					     "1x", "1.2.3s", "99999999999999999999h",
					     "nan" };
	int64_t ns;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(right); i++) {
		assert_int_equal(parse_duration(right[i].text, &ns), 0);
		assert_int_equal(ns, right[i].ns);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_true(parse_duration(wrong[i], &ns) < 0);
}

static void sizes_and_counts_are_bounded(void **state)
{
	uint64_t value;

	(void)state;
	assert_int_equal(parse_size("2GiB", &value), 0);
	assert_int_equal(value, UINT64_C(2) << 30);
	assert_true(parse_size("99999999999999G", &value) < 0);
	assert_int_equal(parse_count("10", 10, &value), 0);
	assert_true(parse_count("11", 10, &value) < 0);
	assert_true(parse_count("-1", UINT64_MAX, &value) < 0);
}

static void figures_round_to_three_digits(void **state)
{
	(void)state;
	assert_string_equal(format_duration(35149999).text, "35.1 ms");
	assert_string_equal(format_duration(999999).text, "1.00 ms");
	assert_string_equal(format_bytes(1280.0 * 1024 * 1024).text, "1.25 GiB");
	assert_string_equal(format_count(1234567).text, "1,234,567");
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void assert_sanitized(const char *source, size_t size, const char *wanted)
{
	char text[32];

	assert_int_equal(text_sanitize(text, size, source, strlen(source)), strlen(wanted));
	assert_string_equal(text, wanted);
}

static void names_cannot_steer_a_terminal(void **state)
{
	(void)state;
	assert_sanitized("a\033[2Jb\n", 32, "a?[2Jb?");
	assert_sanitized("caf\xc3\xa9", 32, "caf\xc3\xa9");
	assert_sanitized("caf\xc3\xa9", 5, "caf");
	assert_sanitized("\xc0\xaf|\xed\xa0\x80|\xf4\x90\x80\x80", 32, "\?\?|\?\?\?|\?\?\?\?");
	assert_sanitized("\xc2\x9b|\xff|\xc3", 32, "\?\?|?|?");
}

/* The widths are Unicode's: a Han character is wide, and a combining accent has no width. */
static void width_is_counted_in_columns(void **state)
{
	(void)state;
	assert_int_equal(text_width("\u6570\u636e-1", 8), 6);
	assert_int_equal(text_width("e\u0301", 3), 1);
}

static void only_a_near_word_is_suggested(void **state)
{
	struct suggestion near = { "reprot" }, far = { "trace" };

	(void)state;
	for (const char *const *word = (const char *const[]){ "export", "report", "top", NULL };
	     *word; word++) {
		suggestion_offer(&near, *word);
		suggestion_offer(&far, *word);
	}
	assert_string_equal(near.best, "report");
	assert_null(far.best);
}

static void warnings_past_the_limit_are_counted(void **state)
{
	struct warnings warnings = { 0 };

	(void)state;
	for (int i = 0; i < MAX_WARNINGS_OF_A_KIND + 3; i++)
		warnings_add(&warnings, "damaged", "place %d", i);
	assert_int_equal(warnings.count, MAX_WARNINGS_OF_A_KIND + 1);
	assert_int_equal(warnings.list[MAX_WARNINGS_OF_A_KIND].repeats, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_take_units),
		cmocka_unit_test(sizes_and_counts_are_bounded),
		cmocka_unit_test(figures_round_to_three_digits),
		cmocka_unit_test(names_cannot_steer_a_terminal),
		cmocka_unit_test(width_is_counted_in_columns),
		cmocka_unit_test(only_a_near_word_is_suggested),
		cmocka_unit_test(warnings_past_the_limit_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
