#include "parse/listing/listing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "parse/commands.h"
#include "parse/console.h"

#define DEFAULT_BATCH 512
#define MAX_SECONDS 9e9

enum {
	ALL_MESSAGES = OPTION_LONG_ONLY,
	THREADS
};

static const struct option_spec specs[] = {
	{ 'i', "input", "TRACE", "read this trace, or - for standard input; may be repeated" },
	{ 'D', "input-directory", "DIR", "look for traces in this folder" },
	{ 'o', "output", "FILE", "write the text to this file" },
	{ 'd', "dump-binary", "FILE", "write a merged trace for btt, iowatcher or fio" },
	{ 'O', "no-text-output", NULL, "write no text" },
	{ 'M', "no-msgs", NULL, "leave messages out of the -d file" },
	{ 'a', "act-mask", "NAME", "show only this category: read, write, issue, complete, ..." },
	{ 'A', "set-mask", "HEX", "show only the categories in this mask" },
	{ ALL_MESSAGES, "all-messages", NULL, "show the scheduler's messages that blkparse drops" },
	{ 'w', "stopwatch", "[START:]END", "show only these seconds of the trace" },
	{ 'f', "format", "FORMAT", "lay out each event like this: '%T.%9t %a %S %n %C\\n'" },
	{ 'F', "format-spec", "ACTION,FORMAT", "the same for one action: 'C,%S done\\n'" },
	{ 't', "track-ios", NULL, "add the nanoseconds since the request's previous step" },
	{ 'q', "quiet", NULL, "leave out the summary of each device" },
	{ 's', "per-program-stats", NULL, "add a summary of each process" },
	{ 'S', "sort-program-stats", "KEY",
	  "-s, sorted by N (name), Q R W C (KiB) or q r w c (count)" },
	{ 'h', "hash-by-name", NULL, "in -s, join processes of the same name" },
	{ 'b', "batch", "COUNT", "events to look ahead for process names (512)" },
	THREADS_OPTION(THREADS),
	{ 'v', "verbose", NULL, "warn of events that -t cannot pair" },
	{ 'V', "version", NULL, "show the version" },
	{ 0 },
};

static const struct command_help help = {
	.name = "ioparse",
	.usage = "[OPTION]... -i TRACE\n   or: ioparse COMMAND [OPTION]... TRACE...",
	.summary = "Lists every event of a block I/O trace as blkparse does, and takes its "
		   "flags.\nCaution: fio replays a -d file onto whichever local device has the "
		   "trace's numbers,\n"
		   "and overwrites it. Always give fio "
		   "--replay_redirect=SCRATCH_FILE.\n\n" SUBCOMMANDS_HELP,
	.examples = "  ioparse report trace                 was it the queue or the device?\n"
		    "  ioparse -i trace | less              every event\n"
		    "  ioparse -i trace -a complete -w 2:3  the completions of one second\n"
		    "  ioparse -i trace -O -d trace.bin     a file for btt\n"
		    "  iocap -d /dev/sda -o - | ioparse -i -\n",
};

/* These are in the order of enum event_category. */
static const char *const category_names[] = {
	"read", "write",  "flush", "sync", "queue",   "requeue",  "issue", "complete", "fs",
	"pc",   "notify", "ahead", "meta", "discard", "drv_data", "fua",   NULL,
};

static int add_category(uint32_t *mask, const char *name, struct error *error)
{
	int bit = option_choice(name, category_names, error);

	if (bit < 0)
		return bit;
	*mask |= 1u << bit;
	return 0;
}

static int parse_mask(uint32_t *mask, const char *text, struct error *error)
{
	char *end;
	unsigned long value = strtoul(text, &end, 16);

	if (*end || !value || value > UINT16_MAX)
		return error_set(error, EINVAL, "'%s' is not a hexadecimal mask from 1 to ffff",
				 text);
	*mask = value;
	return 0;
}

/* A plain number goes through a double, so that it rounds as in blkparse. */
static int parse_time(const char *text, uint64_t *ns)
{
	char *end;
	double seconds = strtod(text, &end);
	int64_t duration_ns;

	if (end > text && !*end && seconds >= 0) {
		*ns = (uint64_t)(MIN(seconds, MAX_SECONDS) * NS_PER_S);
		return 0;
	}
	if (parse_duration(text, &duration_ns))
		return -EINVAL;
	*ns = duration_ns;
	return 0;
}

static int parse_window(struct listing_settings *settings, const char *text, struct error *error)
{
	const char *colon = strchr(text, ':');
	char start[64];

	/* As in blkparse, an END alone keeps the START of an earlier -w. */
	snprintf(start, sizeof(start), "%.*s", colon ? (int)(colon - text) : 0, text);
	if ((colon && parse_time(start, &settings->start_ns)) ||
	    parse_time(colon ? colon + 1 : text, &settings->end_ns))
		return error_set(error, EINVAL,
				 "'%s' is not END or START:END in seconds, such as 1.5:3", text);
	if (settings->start_ns >= settings->end_ns)
		return error_set(error, EINVAL, "'%s' must end after it starts", text);
	return 0;
}

static int parse_order(char *order, const char *text, struct error *error)
{
	if (strlen(text) != 1 || !strchr(PROGRAM_ORDERS, text[0]))
		return error_set(error, EINVAL, "'%s' is not one of the letters %s", text,
				 PROGRAM_ORDERS);
	*order = text[0];
	return 0;
}

static int parse_batch(uint32_t *batch, const char *text, struct error *error)
{
	uint64_t count;

	if (parse_count(text, INT32_MAX, &count))
		return error_set(error, EINVAL, "'%s' is not a number of events", text);
	*batch = count ? count : DEFAULT_BATCH;
	return 0;
}

static void apply_switch(struct listing_settings *settings, int key)
{
	settings->no_text |= key == 'O';
	settings->no_messages |= key == 'M';
	settings->all_messages |= key == ALL_MESSAGES;
	settings->track |= key == 't';
	settings->quiet |= key == 'q';
	settings->by_name |= key == 'h';
	settings->verbose |= key == 'v';
	settings->version |= key == 'V';
	if (key == 's' && !settings->program_order)
		settings->program_order = 'N';
}

static int apply(void *arg, int key, const char *argument, struct error *error)
{
	struct listing_settings *settings = arg;

	switch (key) {
	case 'i':
		settings->names[settings->name_count++] = argument;
		return 0;
	case 'D':
		settings->directory = argument;
		return 0;
	case 'o':
		settings->text_path = strcmp(argument, "-") != 0 ? argument : NULL;
		return 0;
	case 'd':
		settings->dump_path = argument;
		return 0;
	case 'a':
		return add_category(&settings->mask, argument, error);
	case 'A':
		return parse_mask(&settings->mask, argument, error);
	case 'w':
		return parse_window(settings, argument, error);
	case 'f':
		return formats_set_general(&settings->formats, argument, error);
	case 'F':
		return formats_set_for_action(&settings->formats, argument, error);
	case 'S':
		return parse_order(&settings->program_order, argument, error);
	case 'b':
		return parse_batch(&settings->batch, argument, error);
	case THREADS:
		return console_parse_threads(&settings->threads, argument, error);
	default:
		apply_switch(settings, key);
		return 0;
	}
}

/* Neither file need exist yet, so this compares their folders and last names. */
static bool name_same_file(const char *one, const char *other)
{
	const char *const paths[] = { one, other };
	struct stat folders[ARRAY_SIZE(paths)];

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		char folder[PATH_MAX];

		snprintf(folder, sizeof(folder), "%.*s.", (int)(basename(paths[i]) - paths[i]),
			 paths[i]);
		if (stat(folder, &folders[i]))
			return false;
	}
	return folders[0].st_dev == folders[1].st_dev && folders[0].st_ino == folders[1].st_ino &&
	       !strcmp(basename(one), basename(other)) && strcmp(one, "/dev/null") != 0;
}

static int check_together(struct listing_settings *settings)
{
	bool dumps_to_stdout = settings->dump_path && !strcmp(settings->dump_path, "-");

	if (!settings->name_count)
		return usage_error(&help, "name a trace with -i, or use '-i -' for standard input");
	if (settings->formats.need_tracking && !settings->track)
		return usage_error(&help, "the field %%u needs -t");
	if (dumps_to_stdout && isatty(STDOUT_FILENO))
		return usage_error(&help, "-d writes binary data; name a file, or use a pipe");
	if (dumps_to_stdout && !settings->text_path)
		settings->no_text = true;
	if (!settings->no_text && settings->text_path && settings->dump_path &&
	    name_same_file(settings->text_path, settings->dump_path))
		return usage_error(&help, "-o and -d name the same file");
	return STATUS_DONE;
}

bool listing_settings_parse(struct listing_settings *settings, int argc, char **argv, int *status)
{
	const struct option_group group = { specs, apply, settings };
	int operand;

	*settings = (struct listing_settings){ .end_ns = UINT64_MAX, .batch = DEFAULT_BATCH };
	settings->names = calloc(argc, sizeof(*settings->names));
	if (!settings->names) {
		perror(help.name);
		*status = STATUS_FAILED;
		return false;
	}
	operand = console_parse_options(argc, argv, &help, &group, 1, status);
	if (!operand)
		return false;
	if (settings->version) {
		*status = puts("ioparse version " IOCAP_VERSION) < 0 || fflush(stdout)
				  ? STATUS_FAILED
				  : STATUS_DONE;
		return false;
	}
	while (operand < argc)
		settings->names[settings->name_count++] = argv[operand++];
	settings->all_messages |= !!(settings->mask & CATEGORY_NOTIFY);
	*status = check_together(settings);
	return *status == STATUS_DONE;
}

void listing_settings_free(struct listing_settings *settings)
{
	formats_free(&settings->formats);
	free(settings->names);
}
