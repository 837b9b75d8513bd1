#include <inttypes.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/blktrace/layout.h"
#include "parse/listing/summary.h"

/* This holds any line without its payload, and the spare bytes that copying a snippet writes. */
#define LINE_ROOM 256

#define RWBS_LOW_BITS (CATEGORY_WRITE | CATEGORY_FLUSH | CATEGORY_SYNC)
#define RWBS_HIGH_BITS (CATEGORY_AHEAD | CATEGORY_META | CATEGORY_DISCARD | CATEGORY_FUA)
#define RWBS_HIGH_SHIFT 7

#define ACTION_BIT(action) (1u << (action))
#define ENDS_WITH_ERROR (ACTION_BIT(EVENT_COMPLETE) | ACTION_BIT(EVENT_REQUEUE))
#define HAS_OWN_LAYOUT                                                                             \
	(ACTION_BIT(EVENT_PLUG) | ACTION_BIT(EVENT_UNPLUG) | ACTION_BIT(EVENT_UNPLUG_TIMER) |      \
	 ACTION_BIT(EVENT_SPLIT) | ACTION_BIT(EVENT_REMAP))

static inline unsigned rwbs_index(uint32_t categories, bool has_data)
{
	return (categories & RWBS_LOW_BITS) | (categories & RWBS_HIGH_BITS) >> RWBS_HIGH_SHIFT |
	       has_data;
}

static void set_second(struct standard_lines *lines, uint64_t time_ns)
{
	lines->second_start_ns = time_ns - time_ns % NS_PER_S;
	lines->seconds.length = sprintf(lines->seconds.text, "%5" PRIu64 ".", time_ns / NS_PER_S);
}

void standard_lines_init(struct standard_lines *lines)
{
	for (unsigned index = 0; index < RWBS_COMBINATIONS; index++) {
		uint32_t categories =
			(index & RWBS_LOW_BITS) | (index << RWBS_HIGH_SHIFT & RWBS_HIGH_BITS);
		char *text = lines->rwbs_columns[index].text;
		char *end = pad_field(text, put_rwbs(text, categories, index & 1), 3, ' ');

		*end++ = ' ';
		lines->rwbs_columns[index].length = end - text;
	}
	for (int action = 0; action < BLOCK_EVENT_KINDS; action++) {
		const char *letters = action_letters(action, false);

		sprintf(lines->action_columns[action], "%2.2s ", letters ? letters : "");
	}
	set_second(lines, 0);
}

/* Writes everything before the pid. blkparse prints the sequence as a signed number. */
static inline char *put_line_start(struct standard_lines *lines, char *at,
				   const struct snippet *columns, uint32_t sequence,
				   uint64_t time_ns)
{
	uint32_t nanoseconds;

	at = put_snippet(at, columns);
	if (likely(sequence < WORD_LIMIT))
		at = put_spaced_word(at, sequence);
	else
		at = pad_field(at, put_signed(at, (int32_t)sequence), WORD_DIGITS, ' ');
	*at++ = ' ';
	if (unlikely(time_ns - lines->second_start_ns >= NS_PER_S))
		set_second(lines, time_ns);
	nanoseconds = time_ns - lines->second_start_ns;
	at = put_snippet(at, &lines->seconds);
	*at++ = (char)('0' + nanoseconds / WORD_LIMIT);
	at = put_word(at, nanoseconds % WORD_LIMIT);
	*at++ = ' ';
	return at;
}

static inline char *put_range(char *at, const struct event *event)
{
	at = put_literal(put_unsigned(at, event->block.sector), " + ");
	at = put_short_word(at, event->block.bytes / SECTOR_BYTES);
	*at++ = ' ';
	return at;
}

static char *put_elapsed(char *at, uint64_t elapsed_ns)
{
	*at++ = '(';
	return put_literal(pad_field(at, put_unsigned(at, elapsed_ns), 8, ' '), ") ");
}

/* Writes the error or the process. It avoids a branch, because actions are hard to predict. */
static inline char *put_ending(char *at, const struct listing_line *line)
{
	static const struct snippet success = { "[0]\n", 4 };
	const struct snippet *const endings[] = { &line->program->ending, &success };
	bool shows_error = ENDS_WITH_ERROR >> line->event->kind & 1;

	if (unlikely(line->event->block.error) && shows_error) {
		*at++ = '[';
		return put_literal(put_short_word(at, (uint16_t)line->event->block.error), "]\n");
	}
	return put_snippet(at, endings[shows_error]);
}

static char *put_transfer(char *at, const struct listing_line *line)
{
	const struct event *event = line->event;

	if (likely(event->block.bytes >= SECTOR_BYTES))
		at = put_range(at, event);
	else if (ENDS_WITH_ERROR & ACTION_BIT(event->kind))
		at = put_literal(put_unsigned(at, event->block.sector), " ");
	if (line->elapsed_ns != ELAPSED_UNKNOWN)
		at = put_elapsed(at, line->elapsed_ns);
	return put_ending(at, line);
}

static char *put_passthrough(char *at, const struct listing_line *line)
{
	const struct event *event = line->event;

	if (event->kind == EVENT_GET_REQUEST || event->kind == EVENT_SLEEP)
		return put_transfer(at, line);
	if (!(ENDS_WITH_ERROR & ACTION_BIT(event->kind)))
		at = put_literal(put_unsigned(at, event->block.bytes), " ");
	if (event_has_command(event))
		at = put_literal(put_command(put_literal(at, "("), event), ") ");
	return put_ending(at, line);
}

static char *put_remap(char *at, const struct event *event)
{
	struct remap remap = event_remap(event);

	at = put_literal(put_range(at, event), "<- (");
	at = put_literal(put_unsigned(at, device_major(remap.from_device)), ",");
	at = put_literal(put_unsigned(at, device_minor(remap.from_device)), ") ");
	return put_literal(put_unsigned(at, remap.from_sector), "\n");
}

static char *put_own_layout(char *at, const struct listing_line *line)
{
	const struct event *event = line->event;
	uint32_t number = event_payload_number(event);

	switch (event->kind) {
	case EVENT_PLUG:
		return put_snippet(at, &line->program->ending);
	case EVENT_SPLIT:
		at = put_literal(put_unsigned(at, event->block.sector), " / ");
		at = put_literal(put_unsigned(at, number), " ");
		return put_snippet(at, &line->program->ending);
	case EVENT_REMAP:
		return put_remap(at, event);
	default:
		at = put_snippet(at, &line->program->ending);
		at[-1] = ' ';
		return put_literal(put_unsigned(at, number), "\n");
	}
}

void standard_print(struct standard_lines *lines, struct output *output,
		    const struct listing_line *line)
{
	const struct snippet *columns = line->columns;
	const struct event *event = line->event;
	char *at = output_reserve(output, LINE_ROOM + 3 * (size_t)event->payload_bytes);
	unsigned rwbs = rwbs_index(event->categories, event->block.bytes);
	struct snippet target_columns;

	/* A remap is listed under its target, which is not the event's device for a partition. */
	if (event->kind == EVENT_REMAP && event_remap(event).to_device != event->device) {
		target_columns = source_columns(event_remap(event).to_device, event->cpu);
		columns = &target_columns;
	}
	at = put_line_start(lines, at, columns, event->sequence, line->time_ns);
	at = put_snippet(at, &line->program->pid_column);
	memcpy(at, lines->action_columns[event->kind], sizeof(lines->action_columns[0]));
	at += sizeof(lines->action_columns[0]) - 1;
	memcpy(at, &lines->rwbs_columns[rwbs], sizeof(lines->rwbs_columns[0]));
	at += lines->rwbs_columns[rwbs].length;
	if (unlikely(event_is_passthrough(event)))
		output->cursor = put_passthrough(at, line);
	else if (HAS_OWN_LAYOUT & ACTION_BIT(event->kind))
		output->cursor = put_own_layout(at, line);
	else
		output->cursor = put_transfer(at, line);
}

/* A byte outside ' ' to '~' has its top bit set already, by the subtraction or by the addition. */
static bool is_plain_ascii(const char *text, size_t length)
{
	uint64_t seen = 0;

	if (length < sizeof(seen))
		return false;
	for (size_t at = 0; at < length; at += sizeof(seen)) {
		uint64_t word = load_le64(text + MIN(at, length - sizeof(seen)));

		seen |= word | (word - WORD_OF(' ')) | (word + WORD_OF(1));
	}
	return !(seen & WORD_OF(0x80));
}

/* A final newline, as from `echo`, is kept. Any other is replaced, since it could forge a line. */
static char *put_message(char *at, const struct event *event)
{
	const char *text = (const char *)event->payload;
	size_t length = strnlen(text, event->payload_bytes);

	if (likely(is_plain_ascii(text, length)))
		return mempcpy(at, text, length);
	at += text_sanitize(at, length + 1, text, length);
	if (length && text[length - 1] == '\n')
		at[-1] = '\n';
	return at;
}

void standard_print_message(struct standard_lines *lines, struct output *output,
			    const struct listing_line *line)
{
	const struct event *event = line->event;
	char *at = output_reserve(output, LINE_ROOM + event->payload_bytes);

	if (event->kind == EVENT_MESSAGE && !event->payload_bytes)
		return;
	at = put_literal(put_line_start(lines, at, line->columns, 0, line->time_ns),
			 "    0  m   N ");
	if (event->kind == EVENT_LOST)
		at += lost_text_format(at, event->lost.count);
	else
		at = put_message(at, event);
	output->cursor = put_literal(at, "\n");
}
