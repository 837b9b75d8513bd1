#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"
#include "base/units.h"
#include "parse/listing/summary.h"

#define ACTION_LETTERS "ABCDFGIMPQRSTUWX"
#define MAX_FIELD_WIDTH 4096

/* Some literal text, then a field. */
struct step {
	struct snippet text;
	char field; /* its letter, or 0 for none */
	int width;  /* as in printf */
};

struct line_format {
	size_t count;
	struct step steps[];
};

static int unescape(char letter)
{
	static const char letters[] = "nrtb", meanings[] = "\n\r\t\b";
	const char *found = letter ? strchr(letters, letter) : NULL;

	return found ? meanings[found - letters] : -EINVAL;
}

/* Reads what follows a '%', and moves `text` past it. */
static int compile_field(struct step *step, const char **text, struct error *error)
{
	bool left = **text == '-', sized;
	long width = 0;
	char *end;

	*text += left;
	sized = isdigit((unsigned char)**text);
	if (sized) {
		width = strtol(*text, &end, 10);
		*text = end;
	}
	if (width > MAX_FIELD_WIDTH)
		return error_set(error, EINVAL, "a field can be at most %d wide", MAX_FIELD_WIDTH);
	if (!**text)
		return error_set(error, EINVAL,
				 "the format ends within a field; write %%%% for a %%");
	step->field = *(*text)++;
	if (step->field == 't')
		step->width = sized ? width : 9;
	else if (!strchr("DPz", step->field))
		step->width = left ? -width : width;
	return 0;
}

static int compile_step(struct step *step, const char **text, struct error *error)
{
	while (**text && step->text.length < sizeof(step->text.text)) {
		int character = (unsigned char)*(*text)++;

		if (character == '%' && **text)
			return compile_field(step, text, error);
		if (character == '\\')
			character = unescape(*(*text)++);
		if (character < 0)
			return error_set(error, EINVAL,
					 "the only escapes are \\n, \\t, \\r and \\b");
		step->text.text[step->text.length++] = (char)character;
	}
	return 0;
}

static int compile(struct line_formats *formats, struct line_format **slot, const char *text,
		   struct error *error)
{
	struct line_format *format =
		calloc(1, sizeof(*format) + strlen(text) * sizeof(struct step));

	if (!format)
		return -ENOMEM;
	free(*slot);
	*slot = format;
	for (struct step *step = format->steps; *text; step++, format->count++) {
		int result = compile_step(step, &text, error);

		if (result)
			return result;
		formats->need_tracking |= step->field == 'u';
	}
	return 0;
}

/* blkparse's -f only fills in the actions that have no format yet, so the first one wins. */
int formats_set_general(struct line_formats *formats, const char *text, struct error *error)
{
	return formats->general ? 0 : compile(formats, &formats->general, text, error);
}

int formats_set_for_action(struct line_formats *formats, const char *text, struct error *error)
{
	if (!text[0] || text[1] != ',' || !strchr(ACTION_LETTERS, text[0]))
		return error_set(error, EINVAL,
				 "'%s' must begin with one of the letters " ACTION_LETTERS
				 " and a comma",
				 text);
	return compile(formats, &formats->by_letter[text[0] - 'A'], text + 2, error);
}

void formats_free(struct line_formats *formats)
{
	free(formats->general);
	for (int i = 0; i < FORMAT_LETTERS; i++)
		free(formats->by_letter[i]);
}

const struct line_format *formats_find(const struct line_formats *formats, const char *letters)
{
	const struct line_format *own = formats->by_letter[letters[0] - 'A'];

	return own ? own : formats->general;
}

static char *put_time_of_day(char *at, struct wall_clock *clock, const struct listing_line *line)
{
	uint64_t wall_ns =
		clock->offset_ns ? clock->offset_ns + line->event->time_ns : line->time_ns;
	time_t second = wall_ns / NS_PER_S;
	struct tm parts = { 0 };

	if (second != clock->second || !clock->text[0]) {
		localtime_r(&second, &parts);
		strftime(clock->text, sizeof(clock->text), "%H:%M:%S.", &parts);
		clock->second = second;
	}
	return put_digits(put_literal(at, clock->text), wall_ns % NS_PER_S / NS_PER_US, 6);
}

static char *put_cgroup(char *at, const struct event *event)
{
	uint64_t id = event->flags & EVENT_HAS_CGROUP ? event->cgroup_id : 0;

	return at + sprintf(at, "%" PRIx32 ",%" PRIx32, (uint32_t)id, (uint32_t)(id >> 32));
}

static char *put_field(char *at, char field, struct wall_clock *clock,
		       const struct listing_line *line)
{
	const struct event *event = line->event;

	switch (field) {
	case 'a':
		return stpcpy(at, action_letters(event->kind, false));
	case 'c':
		return put_unsigned(at, event->cpu);
	case 'C':
		return stpcpy(at, line->program->name);
	case 'd':
		return put_rwbs(at, event->categories, event->block.bytes);
	case 'D':
		return put_device(at, event->device);
	case 'e':
		return put_unsigned(at, (uint16_t)event->block.error);
	case 'g':
		return put_cgroup(at, event);
	case 'm':
		return put_unsigned(at, device_minor(event->device));
	case 'M':
		return put_unsigned(at, device_major(event->device));
	case 'n':
		return put_unsigned(at, event->block.bytes / SECTOR_BYTES);
	case 'N':
		return put_unsigned(at, event->block.bytes);
	case 'p':
		return put_unsigned(at, event->pid);
	case 'P':
		return event_has_command(event) ? put_command(at, event) : at;
	case 's':
		return put_unsigned(at, event->sequence);
	case 'S':
		return put_unsigned(at, event->block.sector);
	case 't':
		return put_unsigned(at, line->time_ns % NS_PER_S);
	case 'T':
		return put_unsigned(at, line->time_ns / NS_PER_S);
	case 'u':
		return line->elapsed_ns == ELAPSED_UNKNOWN
			       ? put_literal(at, "-")
			       : put_unsigned(at, line->elapsed_ns / NS_PER_US);
	case 'U':
		return put_unsigned(at, (uint32_t)event_payload_number(event));
	case 'z':
		return put_time_of_day(at, clock, line);
	default:
		*at = field;
		return at + 1;
	}
}

void format_print(const struct line_format *format, struct output *output, struct wall_clock *clock,
		  const struct listing_line *line)
{
	size_t room =
		sizeof(struct snippet) + MAX_FIELD_WIDTH + 3 * (size_t)line->event->payload_bytes;

	for (const struct step *step = format->steps; step < format->steps + format->count;
	     step++) {
		char *at = put_snippet(output_reserve(output, room), &step->text);

		if (step->field)
			at = pad_field(at, put_field(at, step->field, clock, line), step->width,
				       step->field == 't' ? '0' : ' ');
		output->cursor = at;
	}
}
