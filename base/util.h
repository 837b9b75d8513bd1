/* Small macros that C lacks. */
#pragma once

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* Gives -1, 0 or 1 for qsort(). A subtraction could overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_at, arguments_at)                                                       \
	__attribute__((format(printf, format_at, arguments_at)))
