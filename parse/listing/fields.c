#include "parse/listing/line.h"

#include "base/digits.h"

char *put_device(char *target, uint32_t device)
{
	char *minor = pad_field(target, put_unsigned(target, device_major(device)), 3, ' ');

	*minor++ = ',';
	return pad_field(minor, put_unsigned(minor, device_minor(device)), -3, ' ');
}

struct snippet source_columns(uint32_t device, uint32_t cpu)
{
	struct snippet columns = { 0 };
	char *end = put_device(columns.text, device);

	*end++ = ' ';
	end = pad_field(end, put_unsigned(end, cpu), 2, ' ');
	*end++ = ' ';
	columns.length = end - columns.text;
	return columns;
}

const char *action_letters(uint8_t action, bool passthrough)
{
	static const struct {
		const char *letters;
		bool on_passthrough;
	} actions[BLOCK_EVENT_KINDS] = {
		[EVENT_QUEUE] = { "Q", true },   [EVENT_BACK_MERGE] = { "M" },
		[EVENT_FRONT_MERGE] = { "F" },   [EVENT_GET_REQUEST] = { "G", true },
		[EVENT_SLEEP] = { "S", true },   [EVENT_REQUEUE] = { "R", true },
		[EVENT_ISSUE] = { "D", true },   [EVENT_COMPLETE] = { "C", true },
		[EVENT_PLUG] = { "P" },          [EVENT_UNPLUG] = { "U" },
		[EVENT_UNPLUG_TIMER] = { "UT" }, [EVENT_INSERT] = { "I", true },
		[EVENT_SPLIT] = { "X" },         [EVENT_BOUNCE] = { "B" },
		[EVENT_REMAP] = { "A" },         [EVENT_ZONE_PLUG] = { "ZP" },
		[EVENT_ZONE_UNPLUG] = { "ZU" },
	};

	return !passthrough || actions[action].on_passthrough ? actions[action].letters : NULL;
}

char *put_rwbs(char *target, uint32_t categories, bool has_data)
{
	if (categories & CATEGORY_FLUSH)
		*target++ = 'F';
	if (categories & CATEGORY_DISCARD)
		*target++ = 'D';
	else if (categories & CATEGORY_WRITE)
		*target++ = 'W';
	else
		*target++ = has_data ? 'R' : 'N';
	if (categories & CATEGORY_FUA)
		*target++ = 'F';
	if (categories & CATEGORY_AHEAD)
		*target++ = 'A';
	if (categories & CATEGORY_SYNC)
		*target++ = 'S';
	if (categories & CATEGORY_META)
		*target++ = 'M';
	return target;
}

bool event_has_command(const struct event *event)
{
	return event_is_passthrough(event) && event->payload_bytes &&
	       (event->kind == EVENT_INSERT || event->kind == EVENT_ISSUE ||
		event->kind == EVENT_COMPLETE);
}

char *put_command(char *target, const struct event *event)
{
	static const char hexadecimal[] = "0123456789abcdef";
	size_t significant = event->payload_bytes;

	while (significant && !event->payload[significant - 1])
		significant--;
	for (size_t i = 0; i < significant; i++) {
		*target++ = hexadecimal[event->payload[i] >> 4];
		*target++ = hexadecimal[event->payload[i] & 15];
		*target++ = ' ';
	}
	return significant < event->payload_bytes ? put_literal(target, "00 ..") : target - 1;
}
