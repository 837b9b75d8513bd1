/* Places spans, given in the order in which they end, on few lanes where none overlap. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Zeroed is empty. */
struct lanes {
	struct lane {
		int64_t free_from_ns;
		int number;
	} * by_end;
	size_t count, capacity;
};

/* Returns the lane, which is the former `count` if it is new, or -ENOMEM. */
int lanes_place(struct lanes *lanes, int64_t start_ns, int64_t end_ns);
void lanes_free(struct lanes *lanes);
