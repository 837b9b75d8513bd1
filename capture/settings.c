#include "capture/settings.h"

#include <ctype.h>

#include "base/array.h"
#include "base/options.h"
#include "base/units.h"
#include "capture/network/network.h"
#include "capture/system/console.h"

#define usage_error(...)                                                                           \
	(console_print("iocap: " __VA_ARGS__), console_print("Try 'iocap --help'."), STATUS_USAGE)

#define MIN_RING_BYTES (1 << 20)
#define MIN_SIZE_LIMIT (64 << 10)
#define MAX_KEPT_DUMPS 10000
#define MAX_BUFFER_KIB (1 << 20)
#define LIFECYCLE (CATEGORY_QUEUE | CATEGORY_REQUEUE | CATEGORY_ISSUE | CATEGORY_COMPLETE)

enum {
	FLAG_STACK = OPTION_LONG_ONLY,
	FLAG_PLUGS,
	FLAG_LIGHT,
	FLAG_FILES,
	FLAG_WAITS,
	FLAG_CALL_STACKS,
	FLAG_COMPRESS,
	FLAG_MAX_SIZE,
	FLAG_RING,
	FLAG_TRIGGER_LATENCY,
	FLAG_TRIGGER_ERROR,
	FLAG_TRIGGER_WAIT,
	FLAG_AFTER,
	FLAG_MAX_DUMPS,
	FLAG_KEEP,
	FLAG_ON_DUMP,
	FLAG_METRICS,
	FLAG_BIND,
	FLAG_MAX_STORAGE,
	FLAG_END,
};

static const struct option_spec specs[] = {
	{ 'd', "dev", "DEVICE", "a block device, or a mount point or file on one; repeatable" },
	{ 'I', "input-devs", "FILE", "read devices from FILE, one on each line" },
	{ FLAG_STACK, "stack", NULL, "also trace every device beneath them" },
	{ 'o', "output", "NAME",
	  "write NAME.blktrace.CPU (default: the device's name); - for a pipe" },
	{ 'D', "output-dir", "FOLDER", "write in FOLDER" },
	{ 'w', "stopwatch", "DURATION", "stop after this long: 30, 500ms, 10m" },
	{ FLAG_MAX_SIZE, "max-size", "SIZE", "stop after this many bytes of records: 500M" },
	{ FLAG_COMPRESS, "compress", NULL, "write zstd" },
	{ FLAG_FILES, "files", NULL, "record open files too, for `ioparse files`" },
	{ FLAG_WAITS, "waits", NULL, "record what threads wait for too, for `ioparse waits`" },
	{ FLAG_CALL_STACKS, "call-stacks", "[=N]",
	  "record submissions' kernel stacks too, or one in about N" },
	{ FLAG_LIGHT, "light", NULL, "cost less, by leaving out the G events" },
	{ FLAG_PLUGS, "plugs", NULL, "record plugs and unplugs too" },
	{ 'a', "act-mask", "KIND",
	  "keep only this kind: read, write, issue, complete...; repeatable" },
	{ 'A', "set-mask", "HEX", "the same as a bit mask" },
	{ 'b', "buffer-size", "KIB", "size of each buffer (default: up to 2048)" },
	{ 'n', "num-sub-buffers", "COUNT", "buffers for each CPU (default: 4)" },
	{ FLAG_RING, "ring", "SIZE",
	  "keep the latest SIZE in memory; write it on SIGUSR1 or a trigger" },
	{ FLAG_TRIGGER_LATENCY, "trigger-latency", "DURATION",
	  "trigger when a request takes or hangs this long" },
	{ FLAG_TRIGGER_ERROR, "trigger-error", NULL, "trigger when a request fails" },
	{ FLAG_TRIGGER_WAIT, "trigger-wait", "DURATION",
	  "trigger when an application waits this long; implies --waits" },
	{ FLAG_AFTER, "after", "DURATION", "record this long after a trigger (default: 5s)" },
	{ FLAG_MAX_DUMPS, "max-dumps", "COUNT", "stop after this many dumps (default: 10)" },
	{ FLAG_KEEP, "keep", "COUNT", "never stop, and keep only the newest COUNT dumps" },
	{ FLAG_ON_DUMP, "on-dump", "COMMAND", "run this with sh for each dump, whose name is $1" },
	{ FLAG_METRICS, "metrics", "FILE", "keep Prometheus metrics in FILE, for node_exporter" },
	{ 'h', "host", "HOST", "send the capture to a listener" },
	{ 'l', "listen", NULL, "receive captures from iocap -h or blktrace -h" },
	{ 'p', "port", "PORT", "for -h and -l (default: 8462)" },
	{ FLAG_BIND, "bind", "ADDRESS", "listen only on this address" },
	{ FLAG_MAX_STORAGE, "max-storage", "SIZE",
	  "store at most this much for all clients (default: half of the free space)" },
	{ 's', "no-sendfile", NULL, "accepted for blktrace's sake; does nothing" },
	{ 'r', "relay", "PATH", "where tracefs or debugfs is mounted" },
	{ 'k', "kill", NULL, "clean up after killed iocaps, and stop any on the named devices" },
	{ 'V', "version", NULL, "show the version" },
	{ 'v', NULL, NULL, "the same" },
	{ 0 },
};

static const struct command_help help = {
	"iocap",
	"[OPTION...] DEVICE... [-- COMMAND...]",
	"Records the block I/O of devices, for ioparse or blkparse to read. It needs root, and "
	"runs\n"
	"until Ctrl-C, -w or the end of COMMAND.",
	"  iocap -d /dev/sda -o trace -w 30\n"
	"  iocap -d /var/lib/postgresql --stack --files -o trace -- pgbench -T 60\n"
	"  iocap -d /dev/sda -o - | ioparse -i -\n"
	"  iocap -d /dev/nvme0n1 --ring 256M --trigger-latency 500ms -D /var/tmp\n",
};

/* The names are in the order of their bits. */
static const char *const mask_names[] = {
	"read", "write",  "flush", "sync", "queue",   "requeue",  "issue", "complete", "fs",
	"pc",   "notify", "ahead", "meta", "discard", "drv_data", "fua",   NULL,
};

struct parsing {
	struct settings *settings;
	const char *output, *output_folder;
	bool given[FLAG_END];
};

static int add_device(struct settings *settings, const char *path)
{
	if (array_reserve(settings->devices, settings->device_capacity,
			  settings->device_count + 1) ||
	    !(settings->devices[settings->device_count] = strdup(path)))
		return -ENOMEM;
	settings->device_count++;
	return 0;
}

static int add_devices_from(struct settings *settings, const char *path, struct error *error)
{
	FILE *stream = fopen(path, "re");
	size_t capacity = 0;
	char *line = NULL;
	int result = 0;

	if (!stream)
		return error_set(error, errno, "cannot read %s: %s", path, strerror(errno));
	for (ssize_t length; !result && (length = getline(&line, &capacity, stream)) > 0;) {
		const char *start;

		while (length && isspace((unsigned char)line[length - 1]))
			line[--length] = '\0';
		start = line + strspn(line, " \t");
		if (*start && *start != '#')
			result = add_device(settings, start);
	}
	free(line);
	fclose(stream);
	return result;
}

static int add_to_mask(uint32_t *mask, const char *name, struct error *error)
{
	int bit = option_choice(strcasecmp(name, "barrier") ? name : "flush", mask_names, error);

	if (bit >= 0)
		*mask |= 1u << bit;
	return MIN(bit, 0);
}

static int set_mask(uint32_t *mask, const char *text, struct error *error)
{
	char *end;
	unsigned long bits = strtoul(text, &end, 16);

	if (*end || !bits || bits > UINT16_MAX)
		return error_set(error, EINVAL, "'%s' is not a hexadecimal mask from 1 to ffff",
				 text);
	*mask = bits;
	return 0;
}

static int set_count(uint64_t *count, const char *text, uint64_t min, uint64_t max,
		     struct error *error)
{
	if (!parse_count(text, max, count) && *count >= min)
		return 0;
	return error_set(error, EINVAL, "'%s' is not a number from %s to %s", text,
			 format_count(min).text, format_count(max).text);
}

/* The kernel's filter samples by bits, so N is rounded to the nearest power of two. */
static int set_sampling(uint32_t *sampling, const char *text, struct error *error)
{
	uint64_t count = 1;
	int result = text ? set_count(&count, text, 1, MAX_STACK_SAMPLING, error) : 0;

	for (*sampling = 1; !result && 3 * (uint64_t)*sampling <= 2 * count;)
		*sampling *= 2;
	return result;
}

static int set_size(uint64_t *bytes, const char *text, uint64_t min, struct error *error)
{
	if (!parse_size(text, bytes) && *bytes >= min)
		return 0;
	return error_set(error, EINVAL, "'%s' is not a size of at least %s, such as 256M or 2G",
			 text, format_bytes((double)min).text);
}

static int set_duration(int64_t *ns, const char *text, int64_t min_ns, struct error *error)
{
	if (!parse_duration(text, ns) && *ns >= min_ns)
		return 0;
	return error_set(error, EINVAL, "'%s' is not a duration%s, such as 500ms, 30s or 10m", text,
			 min_ns ? " above zero" : "");
}

static int set_text(const char **text, const char *value, struct error *error)
{
	*text = value;
	return *value ? 0 : error_set(error, EINVAL, "the value is empty");
}

static int apply(void *arg, int key, const char *value, struct error *error)
{
	struct parsing *parsing = arg;
	struct settings *settings = parsing->settings;

	parsing->given[key] = true;
	switch (key) {
	case 'd':
		return add_device(settings, value);
	case 'I':
		return add_devices_from(settings, value, error);
	case 'o':
		return set_text(&parsing->output, value, error);
	case 'D':
		return set_text(&parsing->output_folder, value, error);
	case 'r':
		return set_text(&settings->tracefs, value, error);
	case 'h':
		return set_text(&settings->host, value, error);
	case FLAG_BIND:
		return set_text(&settings->bind, value, error);
	case FLAG_ON_DUMP:
		return set_text(&settings->recorder.on_dump, value, error);
	case FLAG_METRICS:
		return set_text(&settings->recorder.metrics_path, value, error);
	case 'a':
		return add_to_mask(&settings->mask, value, error);
	case 'A':
		return set_mask(&settings->mask, value, error);
	case 'b':
		return set_count(&settings->buffer_kib, value, 1, MAX_BUFFER_KIB, error);
	case 'n':
		return set_count(&settings->buffer_count, value, 1, 1024, error);
	case 'p':
		return set_count(&settings->port, value, 0, UINT16_MAX, error);
	case FLAG_CALL_STACKS:
		return set_sampling(&settings->stack_sampling, value, error);
	case FLAG_MAX_DUMPS:
		return set_count(&settings->recorder.max_dumps, value, 1, 1000000, error);
	case FLAG_KEEP:
		return set_count(&settings->recorder.keep, value, 1, MAX_KEPT_DUMPS, error);
	case FLAG_MAX_STORAGE:
		return set_size(&settings->max_storage_bytes, value, MIN_SIZE_LIMIT, error);
	case FLAG_MAX_SIZE:
		return set_size(&settings->max_bytes, value, MIN_SIZE_LIMIT, error);
	case FLAG_RING:
		return set_size(&settings->recorder.ring_bytes, value, MIN_RING_BYTES, error);
	case 'w':
		return set_duration(&settings->duration_ns, value, 1, error);
	case FLAG_TRIGGER_LATENCY:
		return set_duration(&settings->recorder.latency_ns, value, 1, error);
	case FLAG_TRIGGER_WAIT:
		return set_duration(&settings->recorder.wait_ns, value, 1, error);
	case FLAG_AFTER:
		return set_duration(&settings->recorder.after_ns, value, 0, error);
	default:
		return 0;
	}
}

/* Each of a row's `flags` either needs the row's `other` flag, or cannot be used with it. */
static const struct {
	int flags[20];
	bool needs;
	int other;
} rules[] = {
	{ { FLAG_TRIGGER_LATENCY, FLAG_TRIGGER_ERROR, FLAG_TRIGGER_WAIT, FLAG_AFTER, FLAG_MAX_DUMPS,
	    FLAG_KEEP, FLAG_ON_DUMP, FLAG_METRICS },
	  true,
	  FLAG_RING },
	{ { FLAG_MAX_DUMPS }, false, FLAG_KEEP },
	{ { FLAG_BIND, FLAG_MAX_STORAGE }, true, 'l' },
	{ { FLAG_LIGHT }, false, 'l' },
	{ { FLAG_PLUGS }, false, FLAG_LIGHT },
	{ { FLAG_MAX_SIZE }, false, FLAG_RING },
	{ { 'o', 'D', FLAG_COMPRESS, FLAG_RING }, false, 'h' },
	{ { 'd', 'I', 'o', 'h', 'k', 'a', 'A', FLAG_STACK, FLAG_PLUGS, FLAG_FILES, FLAG_COMPRESS,
	    FLAG_MAX_SIZE, FLAG_RING, FLAG_WAITS, FLAG_CALL_STACKS },
	  false,
	  'l' },
};

static struct label flag_name(int key)
{
	const struct option_spec *spec = specs;
	struct label name = { { '-', (char)key } };

	while (spec->key != key)
		spec++;
	if (key >= OPTION_LONG_ONLY)
		snprintf(name.text, sizeof(name.text), "--%s", spec->name);
	return name;
}

static int check_rules(const bool *given)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		for (const int *flag = rules[i].flags; *flag; flag++)
			if (given[*flag] && given[rules[i].other] != rules[i].needs)
				return usage_error("%s %s %s", flag_name(*flag).text,
						   rules[i].needs ? "needs" : "does not go with",
						   flag_name(rules[i].other).text);
	return STATUS_DONE;
}

static int check(const struct settings *settings, const bool *given)
{
	bool has_trigger = settings->recorder.latency_ns || settings->recorder.on_error;

	if (settings->mode == MODE_CAPTURE && !settings->device_count)
		return usage_error("name a device to trace, as in `iocap -d /dev/sda`");
	if (settings->mode == MODE_LISTEN && settings->device_count)
		return usage_error("-l takes no device");
	if (settings->command && (!*settings->command || settings->mode != MODE_CAPTURE))
		return usage_error("-- must be followed by a command to trace");
	if (settings->destination == TO_PIPE && given[FLAG_RING])
		return usage_error("--ring writes files, so it does not go with -o -");
	if (given[FLAG_METRICS] &&
	    (settings->mask || !strcmp(settings->recorder.metrics_path, "-")))
		return usage_error("--metrics needs %s",
				   settings->mask ? "every event, so it does not go with -a or -A"
						  : "the name of a file");
	if (settings->mask && !(settings->mask & ~(CATEGORY_NOTIFY | CATEGORY_DRIVER_DATA)))
		return usage_error(
			"ftrace has no notify or drv_data events, so this mask keeps nothing");
	if (has_trigger && settings->mask && (settings->mask & LIFECYCLE) &&
	    !(settings->mask & CATEGORY_COMPLETE))
		return usage_error("a trigger needs completions: add -a complete");
	if (settings->plugs && settings->mask && !(settings->mask & CATEGORY_QUEUE))
		return usage_error("--plugs needs the queue's events: add -a queue");
	return check_rules(given);
}

/* -o may hold a path, which is within -D unless it is absolute. */
static int place_output(struct settings *settings, const char *folder, const char *output)
{
	const char *slash = output ? strrchr(output, '/') : NULL;

	settings->name = !slash ? output : slash[1] ? slash + 1 : NULL;
	settings->may_create_folder = slash ? !settings->name : folder != NULL;
	if (!slash)
		settings->folder = strdup(folder ?: ".");
	else if (!folder || *output == '/')
		settings->folder = strndup(output, MAX(slash - output, 1));
	else if (asprintf(&settings->folder, "%s/%.*s", folder, (int)(slash - output), output) < 0)
		settings->folder = NULL;
	return settings->folder ? 0 : -ENOMEM;
}

static void apply_switches(struct settings *settings, const struct parsing *parsing)
{
	const bool *given = parsing->given;

	settings->mode = given['l'] ? MODE_LISTEN : given['k'] ? MODE_KILL : MODE_CAPTURE;
	if (parsing->output && !strcmp(parsing->output, "-"))
		settings->destination = TO_PIPE;
	else if (given['h'])
		settings->destination = TO_SERVER;
	else if (given[FLAG_RING])
		settings->destination = TO_RING;
	settings->stack = given[FLAG_STACK];
	settings->light = given[FLAG_LIGHT];
	settings->plugs = given[FLAG_PLUGS];
	settings->files = given[FLAG_FILES];
	settings->waits = given[FLAG_WAITS] || given[FLAG_TRIGGER_WAIT];
	settings->compress = given[FLAG_COMPRESS];
	settings->recorder.on_error = given[FLAG_TRIGGER_ERROR];
	if (settings->mask == UINT16_MAX)
		settings->mask = 0;
}

static int split_off_command(struct settings *settings, int argc, char **argv)
{
	int count = 1;

	while (count < argc && strcmp(argv[count], "--") != 0)
		count++;
	if (count < argc)
		settings->command = argv + count + 1;
	return count;
}

bool settings_parse(struct settings *settings, int argc, char **argv, int *status)
{
	static char long_help[] = "--help";
	struct parsing parsing = { settings };
	const struct option_group group = { specs, apply, &parsing };
	struct error error = { 0 };
	int operand, result = 0;

	*settings = (struct settings){ .command_line = calloc(argc + 1, sizeof(*argv)),
				       .buffer_count = DEFAULT_BUFFER_COUNT,
				       .port = DEFAULT_PORT,
				       .recorder = { .after_ns = 5 * NS_PER_S, .max_dumps = 10 } };
	if (settings->command_line)
		memcpy(settings->command_line, argv, argc * sizeof(*argv));
	/* As in blktrace, -h names a host. On its own, it can only be a request for help. */
	if (argc == 2 && !strcmp(argv[1], "-h"))
		argv[1] = long_help;
	argc = split_off_command(settings, argc, argv);
	operand = options_parse(argc, argv, &group, 1, &error);
	*status = operand < 0 ? usage_error("%s", error.message) : STATUS_DONE;
	if (operand == OPTIONS_WANT_HELP && options_write_help(stdout, &help, &group, 1))
		*status = STATUS_FAILED;
	if (operand <= 0)
		return false;
	if (parsing.given['V'] || parsing.given['v']) {
		puts("iocap " IOCAP_VERSION);
		return false;
	}
	while (!result && operand < argc)
		result = add_device(settings, argv[operand++]);
	if (result || !settings->command_line ||
	    place_output(settings, parsing.output_folder, parsing.output)) {
		fputs("iocap: out of memory\n", stderr);
		*status = STATUS_FAILED;
		return false;
	}
	apply_switches(settings, &parsing);
	*status = check(settings, parsing.given);
	return !*status;
}

void settings_free(struct settings *settings)
{
	while (settings->device_count)
		free(settings->devices[--settings->device_count]);
	free(settings->devices);
	free(settings->command_line);
	free(settings->folder);
}
