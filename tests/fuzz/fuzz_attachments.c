/* Any records after a first attachment are read to their end, from a file and from a pipe. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/blktrace/attachment.h"
#include "formats/blktrace/decode.h"
#include "formats/context/meta.h"
#include "formats/trace.h"
#include "tests/fuzz/fuzz.h"

/* A pipe takes this much without a reader. */
#define MAX_PIPED_BYTES 60000
/* A few compressed bytes can hold any number. */
#define MAX_BATCHES 100

static void read_all(int descriptor, enum attachment_use use)
{
	char path[32];
	struct warnings warnings = { 0 };
	struct trace_options options = { .names = &(const char *){ path },
					 .name_count = 1,
					 .side_events = true,
					 .attachments = use,
					 .warnings = &warnings };
	const struct event *events;
	struct error error = { 0 };
	struct trace *trace;
	struct meta *meta;
	int count = 1;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
	if (!trace_open(&trace, &options, &error)) {
		meta = meta_open_attached(trace, &warnings);
		for (int i = 0; count > 0 && i < MAX_BATCHES; i++)
			count = trace_read(trace, &events, &error);
		assert(count >= 0);
		meta_refresh(meta);
		meta_thread_group(meta, 1, 0);
		meta_free(meta);
		trace_free(trace);
	}
	close(descriptor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int ends[2];

	if (size < MAGIC_BYTES || !starts_like_record(data, size))
		return 0;
	if (size % 3 == 0 || size > MAX_PIPED_BYTES) {
		read_all(fuzz_file("", data, size), ATTACHMENTS_WHOLE);
		return 0;
	}
	assert(!pipe(ends) && write(ends[1], data, size) == (ssize_t)size);
	close(ends[1]);
	read_all(ends[0], size % 3 == 1 ? ATTACHMENTS_WHOLE : ATTACHMENTS_STREAMED);
	return 0;
}
