/* cmocka, after the headers that it needs and does not include. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* UNIT_TEST=NAME in the environment runs that test alone. */
__attribute__((constructor)) static void select_unit_test(void)
{
	cmocka_set_test_filter(getenv("UNIT_TEST"));
}
