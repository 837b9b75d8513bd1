/* Arrays that grow. */
#pragma once

#include <stddef.h>

/*
 * Makes room for `needed` elements in `array` (NULL at first), whose size_t `capacity` it updates.
 * New elements are zeroed. Yields 0, or -ENOMEM and leaves the array as it was.
 */
#define array_reserve(array, capacity, needed)                                                     \
	((size_t)(needed) <= (capacity)                                                            \
		 ? 0                                                                               \
		 : array_grow(&(array), &(capacity), needed, sizeof(*(array))))

int array_grow(void *array_address, size_t *capacity, size_t needed, size_t element_size);
