/* blkparse's default lines: "8,0 3 1 0.000000000 697 G W 223490 + 8 [kjournald]". */
#include <ctype.h>

#include "base/units.h"
#include "formats/blktrace/layout.h"
#include "formats/import/text/dialect.h"

/* Some versions print only the low 32 bits of the seconds, so that -1 ns reads 1266874889.7. */
#define LOST_BY_32_BITS_NS ((UINT64_C(4) << 32) * NS_PER_S)

struct line {
	struct span rest;
	struct event *event;
	uint8_t *payload;
	struct span name;
};

static bool scan_range(struct line *line)
{
	uint32_t sectors;

	if (!scan_u64(&line->rest, &line->event->block.sector) ||
	    !scan_sectors(&line->rest, &sectors))
		return false;
	line->event->block.bytes = sectors * SECTOR_BYTES;
	return true;
}

static void set_number(struct line *line, uint64_t number)
{
	store_be64(line->payload, number);
	line->event->payload_bytes = NUMBER_PAYLOAD_BYTES;
}

/* Takes a SCSI command such as "(12 00 24 00 ..)", where the dots stand for more zeroes. */
static bool scan_command(struct line *line)
{
	struct span rest = line->rest;
	size_t length = 0;
	uint64_t byte = 0;

	if (!scan_text(&rest, "("))
		return false;
	while (length < MAX_PAYLOAD_BYTES - 1 && span_length(rest) > 2 &&
	       isxdigit((unsigned char)rest.at[0]) && isxdigit((unsigned char)rest.at[1]) &&
	       !isxdigit((unsigned char)rest.at[2])) {
		scan_hex(&rest, &byte);
		line->payload[length++] = byte;
		scan_blanks(&rest);
	}
	if (scan_text(&rest, ".."))
		line->payload[length++] = 0;
	if (!scan_text(&rest, ")"))
		return false;
	line->event->payload_bytes = length;
	line->rest = rest;
	return true;
}

/* Skips the time in parentheses that -t adds. */
static void skip_elapsed(struct line *line)
{
	struct span rest = line->rest;
	uint64_t elapsed_ns;

	if (scan_text(&rest, "(") && scan_u64(&rest, &elapsed_ns) && scan_text(&rest, ")"))
		line->rest = rest;
}

/* Takes a range, a number alone, or neither. Returns how many numbers there were, or -1. */
static int scan_numbers(struct line *line, uint64_t *alone)
{
	struct span rest = line->rest;

	if (!scan_u64(&rest, alone))
		return 0;
	if (scan_text(&rest, "+"))
		return scan_range(line) ? 2 : -1;
	line->rest = rest;
	return 1;
}

static void mark_passthrough(struct line *line)
{
	line->event->categories = (line->event->categories & ~CATEGORY_FS) | CATEGORY_PC;
	line->event->flags &= ~EVENT_FS_UNKNOWN;
	scan_command(line);
}

/* A passthrough command has its length in bytes where others have a range. */
static bool scan_submission(struct line *line)
{
	uint64_t bytes;
	int numbers = scan_numbers(line, &bytes);

	if (numbers == 1) {
		line->event->block.bytes = bytes;
		mark_passthrough(line);
	}
	skip_elapsed(line);
	return numbers >= 0 && scan_name(&line->rest, &line->name);
}

/* An empty request has only its sector, and a passthrough command not even that. */
static bool scan_completion(struct line *line)
{
	int numbers = scan_numbers(line, &line->event->block.sector);
	int32_t error;

	if (!numbers)
		mark_passthrough(line);
	skip_elapsed(line);
	if (numbers < 0 || !scan_error(&line->rest, &error))
		return false;
	line->event->block.error = error;
	return true;
}

static bool scan_unplug(struct line *line)
{
	uint64_t count;

	if (!scan_name(&line->rest, &line->name) || !scan_u64(&line->rest, &count))
		return false;
	set_number(line, count);
	return true;
}

static bool scan_split(struct line *line)
{
	struct event *event = line->event;
	uint64_t remainder;

	if (!scan_u64(&line->rest, &event->block.sector) || !scan_text(&line->rest, "/") ||
	    !scan_u64(&line->rest, &remainder))
		return false;
	event->block.bytes = (uint32_t)(remainder - event->block.sector) * SECTOR_BYTES;
	set_number(line, remainder);
	return scan_name(&line->rest, &line->name);
}

static bool scan_remap(struct line *line)
{
	struct remap remap = { .to_device = line->event->device };

	if (!scan_range(line) ||
	    !scan_remap_source(&line->rest, &remap.from_device, &remap.from_sector))
		return false;
	remap_store(line->payload, remap);
	line->event->payload_bytes = REMAP_PAYLOAD_BYTES;
	return true;
}

static bool scan_message(struct line *line)
{
	struct event *event = line->event;

	scan_blanks(&line->rest);
	event->categories = CATEGORY_NOTIFY;
	event->payload_bytes = MIN(span_length(line->rest), MAX_PAYLOAD_BYTES);
	memcpy(line->payload, line->rest.at, event->payload_bytes);
	if (lost_text_parse(line->rest.at, event->payload_bytes, &event->lost.count))
		event->kind = EVENT_LOST;
	line->rest.at = line->rest.end;
	return true;
}

static const struct action {
	char letters[3];
	uint8_t code;
	uint8_t flags;
	uint32_t categories;
	bool (*scan)(struct line *line);
} actions[] = {
	{ "Q", EVENT_QUEUE, 0, CATEGORY_QUEUE, scan_submission },
	{ "G", EVENT_GET_REQUEST, 0, CATEGORY_QUEUE, scan_submission },
	{ "D", EVENT_ISSUE, 0, CATEGORY_ISSUE | CATEGORY_FS, scan_submission },
	{ "C", EVENT_COMPLETE, EVENT_FS_UNKNOWN, CATEGORY_COMPLETE, scan_completion },
	{ "I", EVENT_INSERT, 0, CATEGORY_QUEUE | CATEGORY_FS, scan_submission },
	{ "A", EVENT_REMAP, EVENT_FS_UNKNOWN, CATEGORY_QUEUE, scan_remap },
	{ "M", EVENT_BACK_MERGE, EVENT_FS_UNKNOWN, CATEGORY_QUEUE, scan_submission },
	{ "P", EVENT_PLUG, 0, CATEGORY_QUEUE, scan_submission },
	{ "U", EVENT_UNPLUG, 0, CATEGORY_QUEUE, scan_unplug },
	{ "UT", EVENT_UNPLUG_TIMER, 0, CATEGORY_QUEUE, scan_unplug },
	{ "m", EVENT_MESSAGE, 0, CATEGORY_NOTIFY, scan_message },
	{ "F", EVENT_FRONT_MERGE, 0, CATEGORY_QUEUE, scan_submission },
	{ "X", EVENT_SPLIT, 0, 0, scan_split },
	{ "R", EVENT_REQUEUE, 0, CATEGORY_REQUEUE | CATEGORY_FS, scan_completion },
	{ "S", EVENT_SLEEP, 0, CATEGORY_QUEUE, scan_submission },
	{ "B", EVENT_BOUNCE, 0, 0, scan_submission },
	{ "ZP", EVENT_ZONE_PLUG, 0, CATEGORY_QUEUE, scan_submission },
	{ "ZU", EVENT_ZONE_UNPLUG, 0, CATEGORY_QUEUE, scan_unplug },
};

static const struct action *find_action(struct span word)
{
	char letters[sizeof(actions->letters)] = "";

	if (span_length(word) >= sizeof(letters))
		return NULL;
	memcpy(letters, word.at, span_length(word));
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!memcmp(actions[i].letters, letters, sizeof(letters)))
			return &actions[i];
	return NULL;
}

/* The action may follow a cgroup: its id in two halves, "1a2,0", or from ftrace also its path. */
static const struct action *scan_action(struct span *rest, uint64_t *cgroup_id)
{
	struct span word = scan_word(rest), id = word;
	uint64_t low, high;

	if (scan_hex(&id, &low) && scan_text(&id, ",") && scan_hex(&id, &high) && scan_end(&id))
		*cgroup_id = high << 32 | low;
	else if (!scan_text(&word, "/") && !span_is(word, "<...>"))
		return find_action(word);
	return find_action(scan_word(rest));
}

bool scan_blkparse_action(struct span rest, struct event *event, struct thread_name *name,
			  uint8_t payload[MAX_PAYLOAD_BYTES])
{
	const struct action *action = scan_action(&rest, &event->cgroup_id);
	struct line line = { .event = event, .payload = payload };
	uint32_t categories;

	if (!action || !scan_rwbs(&rest, &categories))
		return false;
	/* N is how blkparse writes a read of no bytes. */
	event->categories =
		action->categories | categories | (categories & CATEGORY_WRITE ? 0 : CATEGORY_READ);
	event->kind = action->code;
	/* Messages carry the id 1 when no cgroup was recorded. */
	event->flags = action->flags | (event->cgroup_id > 1 ? EVENT_HAS_CGROUP : 0);
	event->payload = payload;
	line.rest = rest;
	line.name = (struct span){ rest.at, rest.at };
	if (!action->scan(&line) || !scan_end(&line.rest))
		return false;
	*name = thread_name_of(line.name.at,
			       span_is(line.name, "(null)") ? 0 : span_length(line.name));
	return true;
}

/* If nothing was captured, the summary is the only sign of blkparse's text. */
static int read_summary(struct span line, struct text_parser *parser)
{
	const char *colon;
	uint64_t count;

	if (scan_text(&line, "Input file") && span_find(line, ".blktrace.")) {
		parser->has_summary = true;
		return LINE_IGNORED;
	}
	if (scan_text(&line, "Throughput (R/W):") ||
	    (scan_text(&line, "Skips:") && span_find(line, "forward")))
		return LINE_IGNORED;
	if (!scan_text(&line, "Events (") || !(colon = span_find(line, "): ")))
		return LINE_FOREIGN;
	line.at = colon + strlen("): ");
	if (!scan_u64(&line, &count) || !span_find(line, "entries"))
		return LINE_FOREIGN;
	parser->has_summary = true;
	parser->summary_events += count;
	return LINE_IGNORED;
}

static int read_event(struct span rest, struct batch_builder *builder)
{
	uint8_t payload[MAX_PAYLOAD_BYTES];
	struct event event = { 0 };
	struct thread_name name;

	if (!scan_device(&rest, &event.device) || (rest.at < rest.end && !is_blank(*rest.at)) ||
	    !(scan_end(&rest) || is_digit(*rest.at)))
		return LINE_FOREIGN;
	if (!scan_u32(&rest, &event.cpu) || event.cpu >= CPU_LIMIT ||
	    !scan_u32(&rest, &event.sequence) || !scan_time(&rest, &event.time_ns) ||
	    !scan_u32(&rest, &event.pid) || !scan_blkparse_action(rest, &event, &name, payload))
		return LINE_UNREADABLE;
	if (time_has_wrapped(event.time_ns + LOST_BY_32_BITS_NS) ||
	    time_has_wrapped(event.time_ns)) {
		event.time_ns = builder->latest_ns;
		builder->wrapped_count++;
	}
	batch_add(builder, &event, name);
	return LINE_READ;
}

int blkparse_line(struct span line, struct text_parser *parser)
{
	if (is_digit(*line.at))
		return read_event(line, &parser->builder);
	return read_summary(line, parser);
}

/* Prose does not hold a device, a CPU, a sequence and a time in a row by chance. */
static bool starts_like_event(struct span rest)
{
	uint64_t time_ns;
	uint32_t number;

	return scan_device(&rest, &number) && scan_u32(&rest, &number) &&
	       scan_u32(&rest, &number) && scan_time(&rest, &time_ns);
}

int prefixed_blkparse_line(struct span line, struct text_parser *parser)
{
	if (*line.at == '#')
		return LINE_FOREIGN;
	for (const char *comma = line.at; (comma = memchr(comma, ',', line.end - comma)); comma++) {
		struct span rest = { comma, line.end };

		while (rest.at > line.at && is_digit(rest.at[-1]))
			rest.at--;
		if (starts_like_event(rest))
			return read_event(rest, &parser->builder);
	}
	return LINE_FOREIGN;
}
