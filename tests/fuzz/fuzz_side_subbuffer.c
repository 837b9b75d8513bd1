/* Any bytes as a sub-buffer of the side stream's instance must give events that can be stored. */
#include "capture/ftrace/subbuffer.h"
#include "tests/fuzz/fuzz.h"
/* Fuzz targets link none of the unit tests' helpers. */
#include "tests/unit/capture/saved_kernel.c" /* NOLINT(bugprone-suspicious-include) */

static void store(void *arg, const struct side_event *event)
{
	static uint8_t bytes[MAX_ENCODED_EVENT_BYTES];

	if (event->kind < SIDE_START || event->kind >= SIDE_KIND_LIMIT ||
	    !side_encode(arg, bytes, event))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct subbuffer page = subbuffer_open(data, size, sizeof(uint64_t));
	struct side_encoder *encoder = side_encoder_create();
	struct translator *translator = saved_translator("6.12", store, encoder);
	const uint8_t *record;
	size_t length;

	while ((record = subbuffer_next(&page, &length)))
		translator_feed(translator, 0, page.time_ns, record, length);
	translator_free(translator);
	side_encoder_free(encoder);
	return 0;
}
