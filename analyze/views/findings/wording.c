#include "analyze/views/findings/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct phrase say(const char *format, ...)
{
	struct phrase phrase;
	char text[2 * sizeof(phrase.text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_sanitize(phrase.text, sizeof(phrase.text), text, strlen(text));
	return phrase;
}

int64_t whole(double value)
{
	return fabs(value) < 0x1p62 ? llround(value) : INT64_C(1) << 62;
}

struct label say_time(double ns)
{
	return format_duration(whole(ns));
}

struct label say_size(double sectors)
{
	return format_bytes(round(sectors * SECTOR_BYTES));
}

struct label say_number(double number)
{
	struct label label;

	if (number >= 9.95)
		return format_count(whole(number));
	snprintf(label.text, sizeof(label.text), "%g", round(number * 10) / 10);
	return label;
}

struct label say_share(double part, double all)
{
	double percent = all > 0 ? MIN(100 * part / all, 100) : 0;
	struct label label = { "under 0.1%" };

	if (percent >= 0.1 || !percent)
		snprintf(label.text, sizeof(label.text), "%.*f%%", percent && percent < 1, percent);
	return label;
}

struct label say_count(double count, const char *noun)
{
	struct label label = format_count(whole(count));
	size_t length = strlen(label.text);
	const char *ending = strcmp(noun + strlen(noun) - 2, "sh") == 0 ? "es" : "s";

	snprintf(label.text + length, sizeof(label.text) - length, " %s%s", noun,
		 whole(count) == 1 ? "" : ending);
	return label;
}

struct phrase say_change(struct label before, struct label after)
{
	if (strcmp(before.text, after.text) == 0)
		return say("stayed at %s", after.text);
	return say("went from %s to %s", before.text, after.text);
}

const char *request_noun(const struct request *request)
{
	if (request->op == OP_WRITE && !request->sectors && request->categories & CATEGORY_FLUSH)
		return "flush request";
	if (request->op == OP_PASSTHROUGH)
		return "passthrough command";
	return request->op == OP_FLUSH ? "cache flush" : op_names[request->op];
}

const char *request_whereabouts(const struct request *request)
{
	if (request->stage == STAGE_IN_DEVICE)
		return "in the device";
	if (request->stage == STAGE_FLUSHING)
		return "waiting for a cache flush";
	if (request->stage == STAGE_WAITING)
		return "in the queue";
	return request->device->has_requests ? "waiting for a place in the queue"
					     : "in this device or beneath it";
}

struct label say_error(const struct request *request)
{
	const char *name = request_error_name(request);
	struct label label;

	if (name)
		snprintf(label.text, sizeof(label.text), "%s", name);
	else
		snprintf(label.text, sizeof(label.text), "error %d", abs(request->error));
	return label;
}

struct phrase say_request(const struct request *request, const struct party *owner)
{
	struct party submitter = party_from_process(request->process);
	struct phrase phrase = say("a %s", request_noun(request));

	if (request->sectors)
		phrase = say("%s of %s at sector %" PRIu64, phrase.text,
			     say_size(request->sectors).text, request->sector);
	if (submitter.is_known)
		phrase = say("%s by %s", phrase.text, party_title(&submitter).text);
	if (submitter.kind != PARTY_PROCESS && strcmp(owner->name, submitter.name) != 0)
		phrase = say("%s for %s", phrase.text, party_title(owner).text);
	return phrase;
}

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"

static bool is_printable(const char *word)
{
	size_t length = strlen(word);
	char *clean = malloc(length + 1);
	bool same = clean && text_sanitize(clean, length + 1, word, length) == length &&
		    strcmp(clean, word) == 0;

	free(clean);
	return same;
}

static void put_quoted(FILE *line, const char *word)
{
	if (!word[strspn(word, PLAIN_CHARACTERS)]) {
		fputs(word, line);
	} else if (is_printable(word) && !strchr(word, '\'')) {
		fprintf(line, "'%s'", word);
	} else {
		fputs("$'", line);
		for (; *word; word++)
			fprintf(line, strchr(PLAIN_CHARACTERS " ", *word) ? "%c" : "\\%03o",
				(unsigned char)*word);
		fputc('\'', line);
	}
}

/* A shell glob names one file for each CPU, but any one of them opens the whole set. */
static bool same_set(const char *name, const char *other)
{
	const char *suffix = strstr(name, ".blktrace.");

	return suffix && !strchr(suffix, '/') &&
	       strncmp(name, other, suffix - name + strlen(".blktrace.")) == 0;
}

static void put_trace(FILE *line, const struct trace_info *info)
{
	for (size_t i = 0; i < info->name_count; i++) {
		const char *name = info->names[i];

		if (strcmp(name, "-") == 0 || strncmp(name, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
		    strcmp(name, "/dev/stdin") == 0) {
			fputs(" TRACE", line);
		} else if (!i || !same_set(name, info->names[i - 1])) {
			fputs(name[0] == '-' ? " ./" : " ", line);
			put_quoted(line, name);
		}
	}
}

json_t *command_line(const struct trace_info *info, const char *view, const char *arguments)
{
	char *text = NULL;
	size_t length;
	FILE *line = open_memstream(&text, &length);
	json_t *command;

	if (!line)
		return NULL;
	fprintf(line, "ioparse %s", view);
	put_trace(line, info);
	fprintf(line, "%s%s", *arguments && *arguments != ' ' ? " " : "", arguments);
	command = fclose(line) ? NULL : json_string(text);
	free(text);
	return command;
}

static void add_bound(struct selection *selection, const char *flag, int64_t ms)
{
	size_t length = strlen(selection->text);

	snprintf(selection->text + length, sizeof(selection->text) - length,
		 " %s %" PRId64 ".%03ds", flag, ms / 1000, (int)(ms % 1000));
}

struct selection command_selection(const struct trace_info *info, const struct device *device,
				   int64_t start_ns, int64_t end_ns)
{
	struct selection selection;

	selection.text[0] = '\0';
	if (device_is_traced(device))
		snprintf(selection.text, sizeof(selection.text), " --device %s", device->label);
	if (start_ns >= NS_PER_MS)
		add_bound(&selection, "--start", start_ns / NS_PER_MS);
	if (end_ns < info->totals->duration_ns)
		add_bound(&selection, "--end", end_ns / NS_PER_MS + 1);
	return selection;
}
