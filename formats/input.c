#include "formats/input.h"

/* The buffers are small enough to stay in the processor's caches between the read and the merge. */
#define ALL_BUFFERS_BYTES (4 << 20)
#define MAX_BUFFER_BYTES (64 << 10)
#define MIN_BUFFER_BYTES (4 << 10)

size_t input_buffer_share(size_t input_count)
{
	return MAX(MIN(ALL_BUFFERS_BYTES / input_count, MAX_BUFFER_BYTES), MIN_BUFFER_BYTES);
}

void input_free(struct input *input)
{
	stream_free(input->stream);
}

void input_note_batch(struct input *input, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count && !input->first_io.kind; i++)
		if (event_is_block(&events[i]) && events[i].block.sector)
			input->first_io = events[i];
}

void input_report_wraps(const struct input *input, uint64_t count)
{
	if (count)
		warnings_add(
			input->warnings, "out-of-order",
			"%s: blkparse met %s events too late and gave them times from before zero; "
			"each was counted at the time of the event before it",
			input->name, format_count(count).text);
}

uint32_t device_names_add(struct device_names *names, const char *name)
{
	char(*found)[DEVICE_NAME_BYTES];

	if (!names)
		return 1;
	found = map_get(&names->by_name, hash_string(name));
	if (!found) {
		found = &names->names[names->by_name.count];
		if (names->by_name.count == MAX_NAMED_DEVICES ||
		    map_put(&names->by_name, hash_string(name), found))
			return 0;
		memcpy(*found, name, strnlen(name, DEVICE_NAME_BYTES - 1));
	}
	return found - names->names + 1;
}
