/* Any bytes as a sub-buffer of Linux 6.12 must give whole records in time order. */
#include "capture/ftrace/decoder.h"
#include "tests/fuzz/fuzz.h"
/* Fuzz targets link none of the unit tests' helpers. */
#include "tests/unit/capture/saved_kernel.c" /* NOLINT(bugprone-suspicious-include) */

#define SDB (8 << 20 | 16)

static void check(void *owner, struct chunk *chunk)
{
	uint64_t events = chunk->totals.events, time_ns = 0;
	size_t at = 0;

	(void)owner;
	for (; at < chunk->totals.bytes; at += raw_record_bytes(chunk->records + at)) {
		if (raw_record_time(chunk->records + at) < time_ns)
			abort();
		time_ns = raw_record_time(chunk->records + at);
	}
	if (at != chunk->totals.bytes || at > CHUNK_BYTES)
		abort();
	chunk_cut(chunk, at);
	if (chunk->totals.events != events)
		abort();
	free(chunk);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct target list[] = { { SDB + 1, SDB, 2048, 1 << 17, { 1 } },
					{ SDB + 2, SDB, 1 << 17, 1 << 19 },
					{ 0, 0, 0, UINT64_MAX } };
	static const struct targets targets = { .list = list, .count = ARRAY_SIZE(list) };
	static struct schema *schemas[2];

	for (int plugs = 0; plugs <= 1; plugs++) {
		struct subbuffer page = subbuffer_open(data, size, sizeof(uint64_t));
		struct decoder *decoder;

		schemas[plugs] = schemas[plugs] ?: saved_schema("6.12", plugs);
		decoder = decoder_create(
			&(struct decoder_options){ schemas[plugs], &targets, .deliver = check }, 0);
		decoder_feed(decoder, &page);
		decoder_flush(decoder);
		decoder_free(decoder);
	}
	return 0;
}
