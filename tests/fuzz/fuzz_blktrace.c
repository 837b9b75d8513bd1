/* Binary records, plain or compressed, as one merged file or as two files to be merged. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t first_size = size % 3 == 1 ? size / 2 : size;
	int files[2] = { fuzz_file("", data, first_size) };

	if (first_size < size)
		files[1] = fuzz_file("", data + first_size, size - first_size);
	fuzz_track(files, first_size < size ? 2 : 1, size % 5 == 1);
	return 0;
}
