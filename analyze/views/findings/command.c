#include "analyze/views/findings/command.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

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

/* A shell's glob names a file for each CPU, and any one of them means them all. */
static bool same_set(const char *name, const char *other)
{
	const char *suffix = strstr(name, ".blktrace.");

	return suffix && !strchr(suffix, '/') &&
	       strncmp(name, other, suffix - name + strlen(".blktrace.")) == 0;
}

static void put_trace(FILE *line, const struct analysis_options *options)
{
	for (size_t i = 0; i < options->name_count; i++) {
		const char *name = options->names[i];

		if (strcmp(name, "-") == 0 || strncmp(name, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
		    strcmp(name, "/dev/stdin") == 0) {
			fputs(" TRACE", line);
		} else if (!i || !same_set(name, options->names[i - 1])) {
			fputs(name[0] == '-' ? " ./" : " ", line);
			put_quoted(line, name);
		}
	}
}

json_t *command_line(const struct analysis *analysis, const char *view, const char *arguments)
{
	char *text = NULL;
	size_t length;
	FILE *line = open_memstream(&text, &length);
	json_t *command;

	if (!line)
		return NULL;
	fprintf(line, "ioparse %s", view);
	put_trace(line, &analysis->options);
	fprintf(line, " %s", arguments);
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

struct selection command_selection(const struct analysis *analysis, const struct device *device,
				   int64_t start_ns, int64_t end_ns)
{
	struct selection selection;

	snprintf(selection.text, sizeof(selection.text), "--device %s", device->label);
	if (start_ns >= NS_PER_MS)
		add_bound(&selection, "--start", start_ns / NS_PER_MS);
	if (end_ns < tracker_totals(analysis->tracker)->duration_ns)
		add_bound(&selection, "--end", end_ns / NS_PER_MS + 1);
	return selection;
}
