/* Text in every dialect and encoding. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* After a line that marks a trace the reader sees all that follows; without, the probe
	 * does. */
	int file = fuzz_file(size % 2 ? "# tracer: nop\n" : "", data, size);

	fuzz_track(&file, 1, false);
	return 0;
}
