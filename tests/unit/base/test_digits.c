#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/digits.h"

#define assert_prints(call, ...)                                                                   \
	do {                                                                                       \
		char text[2 * MAX_DIGITS], wanted[2 * MAX_DIGITS];                                 \
		*(call) = '\0';                                                                    \
		snprintf(wanted, sizeof(wanted), __VA_ARGS__);                                     \
		assert_string_equal(text, wanted);                                                 \
	} while (0)

static void check_value(uint64_t value)
{
	assert_prints(put_unsigned(text, value), "%" PRIu64, value);
	assert_prints(put_signed(text, (int64_t)value), "%" PRId64, (int64_t)value);
	assert_prints(put_digits(text, value, MAX_DIGITS), "%020" PRIu64, value);
	assert_prints(put_digits(text, value, 3), "%03" PRIu64, value % 1000);
	assert_prints(put_spaced_word(text, value % WORD_LIMIT), "%8" PRIu64, value % WORD_LIMIT);
}

static void every_length_prints_as_in_printf(void **state)
{
	(void)state;
	for (uint64_t power = 1, digits = 1; digits <= MAX_DIGITS; power *= 10, digits++) {
		check_value(power - 1);
		check_value(power);
	}
	check_value(UINT64_C(1) << 63);
	check_value(UINT64_MAX);
}

/* A word's two halves are divided independently, so this is every case of each. */
static void every_group_of_four_prints_as_in_printf(void **state)
{
	(void)state;
	for (uint64_t group = 0; group < 10000; group++)
		check_value(group * 10000 + 9999 - group);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_length_prints_as_in_printf),
		cmocka_unit_test(every_group_of_four_prints_as_in_printf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
