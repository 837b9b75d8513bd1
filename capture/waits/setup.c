#include "capture/waits/setup.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define PATH_BYTES 160
#define FILTER_BYTES 3500 /* the kernel takes less than a page */
#define MAX_FILTERED_DISKS 100
#define WAKE_PERCENT 25
/* This many threads can be in fsync at once before a return probe misses one. */
#define MAX_RETURNS 1024
#define ALL_WAITS                                                                                  \
	(FEATURE_SLEEPS | FEATURE_SLEEP_STACKS | FEATURE_BIOS | FEATURE_FSYNC | FEATURE_JOURNAL |  \
	 FEATURE_WRITEBACK | FEATURE_TASKS | FEATURE_DRIVERS | FEATURE_MESSAGES)

/* The names are in the order of the features' bits. */
static const char *const feature_names[] = {
	"threads' waits",
	"the reasons for waits",
	"the stacks of submissions",
	"each bio's file, cgroup and true submitter",
	"some starts or ends of fsync",
	"some journal commits",
	"some writeback and its dirtiers",
	"the names and cgroups of short-lived processes",
	"drivers' timeouts and errors",
	"kernel messages",
};

struct preparation {
	struct side_setup *setup;
	const struct waits_options *options;
	uint32_t wanted; /* enum side_feature */
	char bio_arguments[PROBE_BYTES];
};

/* Only the first cause is told for each feature. */
static void PRINTF_LIKE(3, 4)
	do_without(struct side_setup *setup, enum side_feature feature, const char *format, ...)
{
	size_t used = strlen(setup->missing);
	char cause[256] = "because ";
	va_list arguments;

	if (setup->start.missing & feature)
		return;
	setup->start.missing |= feature;
	va_start(arguments, format);
	vsnprintf(cause + strlen(cause), sizeof(cause) - strlen(cause), format, arguments);
	va_end(arguments);
	snprintf(setup->missing + used, sizeof(setup->missing) - used, "%s%s, %s",
		 used ? "; and " : "the capture lacks ", feature_names[__builtin_ctz(feature)],
		 strstr(setup->missing, cause) ? "for the same reason" : cause);
}

/*
 * A filter cannot count, so it samples by the sector. Each term compares a low bit with one that is
 * eight higher, which halves both small I/O and large aligned I/O.
 */
static const char *submission_filter(const struct waits_options *options,
				     char filter[static FILTER_BYTES])
{
	const struct targets *targets = options->targets;
	char *end = filter;

	if (targets->count > MAX_FILTERED_DISKS)
		end = stpcpy(end, "(dev != 0");
	for (size_t i = 0; i < targets->count && targets->count <= MAX_FILTERED_DISKS; i++)
		end += sprintf(end, "%sdev == %u", i ? " || " : "(", targets->list[i].disk);
	end = stpcpy(end, ")");
	for (unsigned bit = 8; bit < 8 * options->stack_sampling; bit *= 2)
		end += sprintf(end, " && (!(sector & %u) || (sector & %u && sector & %u))",
			       bit | bit << 8, bit, bit << 8);
	return filter;
}

static int set_event(struct instance *instance, const char *folder, const char *file,
		     const char *value)
{
	char path[2 * PATH_BYTES];

	snprintf(path, sizeof(path), "%s/%s", folder, file);
	return instance_set(instance, path, value, NULL);
}

static int learn_format(struct side_setup *setup, const struct side_source *source,
			const char *name, char folder[static PATH_BYTES])
{
	char path[2 * PATH_BYTES], *format;
	int result;

	snprintf(folder, PATH_BYTES, "events/%s/%s",
		 source->system ?: instance_probe_group(setup->instance), name);
	snprintf(path, sizeof(path), "%s/format", folder);
	/* Only the top level lists the stack's record. */
	format = tracefs_read(path);
	result = format && *format ? translator_add_source(setup->translator, source, format)
				   : -ENOENT;
	free(format);
	return result;
}

static int define_probe(struct preparation *preparation, const struct side_source *source)
{
	char probe[2 * PROBE_BYTES];
	const char *group = instance_probe_group(preparation->setup->instance);

	if (source->kind == SIDE_BIO)
		snprintf(probe, sizeof(probe), "p:%s/%s submit_bio_noacct%s", group, source->name,
			 preparation->bio_arguments);
	else
		snprintf(probe, sizeof(probe), "r%d:%s/%s %s ret=$retval:s32", MAX_RETURNS, group,
			 source->name, source->name);
	return instance_add_probe(preparation->setup->instance, probe);
}

static int enable(struct preparation *preparation, const struct side_source *source)
{
	struct side_setup *setup = preparation->setup;
	char folder[PATH_BYTES], text[FILTER_BYTES], trigger[FILTER_BYTES + 32];
	bool is_submission = source->kind == SIDE_SUBMISSION;
	const char *filter =
		is_submission ? submission_filter(preparation->options, text) : source->filter;
	int result = learn_format(setup, source, source->name, folder);

	if (result == -ENOENT && source->old_name)
		result = learn_format(setup, source, source->old_name, folder);
	if (!result && filter)
		result = set_event(setup->instance, folder, "filter", filter);
	if (!result && (is_submission || (source->kind == SIDE_SLEEP &&
					  preparation->wanted & FEATURE_SLEEP_STACKS))) {
		snprintf(trigger, sizeof(trigger), "stacktrace if %s", filter);
		result = set_event(setup->instance, folder, "trigger", trigger);
	}
	return result ?: set_event(setup->instance, folder, "enable", "1");
}

static void add_source(struct preparation *preparation, const struct side_source *source)
{
	struct side_setup *setup = preparation->setup;
	int result;

	if (!(preparation->wanted & source->feature) ||
	    (source->expected_with &&
	     faccessat(preparation->options->targets->root, source->expected_with, F_OK, 0)))
		return;
	result = source->system ? 0 : define_probe(preparation, source);
	if (result) {
		do_without(setup, source->feature, "the kernel refuses a kprobe (%s)",
			   strerror(-result));
		return;
	}
	result = enable(preparation, source);
	if (result == -ENOENT)
		do_without(setup, source->feature, "this kernel has no event %s", source->name);
	else if (result)
		do_without(setup, source->feature, "the event %s cannot be used (%s)", source->name,
			   strerror(-result));
	else
		setup->start.features |= source->feature;
	/* Sleeps that nothing ends would look like hangs. Their source comes after the wake-ups'.
	 */
	if (result && source->feature == FEATURE_SLEEPS) {
		preparation->wanted &= ~(FEATURE_SLEEPS | FEATURE_SLEEP_STACKS);
		setup->start.features &= ~FEATURE_SLEEPS;
	}
}

static void check_stacks(struct preparation *preparation)
{
	char *format = tracefs_read("events/ftrace/kernel_stack/format");
	char *help = tracefs_read("README");
	const char *cause = NULL;

	if (!format || !help || !strstr(help, "stacktrace"))
		cause = "this kernel cannot record stacks";
	else if (!symbols_are_readable(preparation->options->targets->root))
		cause = "/proc/kallsyms is absent or hides its addresses";
	free(format);
	free(help);
	for (uint32_t feature = FEATURE_SLEEP_STACKS; cause && feature <= FEATURE_SUBMISSION_STACKS;
	     feature *= 2) {
		if (preparation->wanted & feature)
			do_without(preparation->setup, feature, "%s", cause);
		preparation->wanted &= ~feature;
	}
}

static void check_btf(struct preparation *preparation, struct bio_bits *bits)
{
	int result = preparation->wanted & FEATURE_BIOS
			     ? bio_probe_describe(BTF_PATH, preparation->bio_arguments, bits)
			     : 0;

	if (!result)
		return;
	do_without(preparation->setup, FEATURE_BIOS, "%s",
		   result == -ENOENT ? BTF_PATH " is absent or unreadable"
				     : "this kernel's bios are not as iocap knows them");
	preparation->wanted &= ~FEATURE_BIOS;
}

int side_setup(struct side_setup *setup, const struct waits_options *options,
	       struct translator_options translating, struct error *error)
{
	struct instance_options buffers = { options->targets, .is_side = true,
					    .buffer_kib = options->buffer_kib,
					    .wake_percent = WAKE_PERCENT };
	struct preparation preparation = {
		setup, options,
		(options->sleeps ? ALL_WAITS : FEATURE_TASKS) |
			(options->stack_sampling ? FEATURE_SUBMISSION_STACKS : 0)
	};
	int result = instance_create(&setup->instance, &buffers, error);
	char folder[PATH_BYTES];

	if (result)
		return result;
	check_stacks(&preparation);
	check_btf(&preparation, &translating.bio_bits);
	translating.targets = options->targets;
	translating.cpu_count = options->cpu_count;
	translating.long_bytes = instance_schema(setup->instance)->long_bytes;
	translating.stack_sampling = options->stack_sampling;
	translating.has_stacks = preparation.wanted & FEATURE_SLEEP_STACKS;
	setup->translator = translator_create(&translating);
	if (!setup->translator)
		return -ENOMEM;
	if (preparation.wanted & (FEATURE_SLEEP_STACKS | FEATURE_SUBMISSION_STACKS) &&
	    learn_format(setup, &stack_source, stack_source.name, folder))
		return error_set(error, EPROTO,
				 "this kernel's format for stacks is not understood; a newer iocap "
				 "may know it");
	for (const struct side_source *source = side_sources; source->name; source++)
		add_source(&preparation, source);
	setup->start.features |= preparation.wanted & FEATURE_SLEEP_STACKS;
	setup->start.cpu_count = options->file_count;
	if (!translator_has_proc(setup->translator))
		do_without(setup, FEATURE_TASKS,
			   "iocap runs in a pid namespace, whose /proc shows other pids");
	return 0;
}
