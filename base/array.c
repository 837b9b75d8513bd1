#include "base/array.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

int array_grow(void *array_address, size_t *capacity, size_t needed, size_t element_size)
{
	size_t larger = MAX(needed, *capacity * 2);
	char *array;

	memcpy(&array, array_address, sizeof(array));
	array = reallocarray(array, larger, element_size);
	if (!array)
		return -ENOMEM;
	memset(array + *capacity * element_size, 0, (larger - *capacity) * element_size);
	memcpy(array_address, &array, sizeof(array));
	*capacity = larger;
	return 0;
}
