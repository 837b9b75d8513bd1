/* blkparse's text, in any encoding. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* With a sound first line the reader sees all that follows; without, the probe does. */
	int file = fuzz_file(size % 2 ? "8,0 0 1 0.0 7 Q R 8 + 8 [a]\n" : "", data, size);

	fuzz_track(&file, 1, false);
	return 0;
}
