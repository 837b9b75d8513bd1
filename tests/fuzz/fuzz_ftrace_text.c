/* The text of ftrace, trace-cmd report and perf script. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int file = fuzz_file("# tracer: nop\n", data, size);

	fuzz_track(&file, 1, false);
	return 0;
}
