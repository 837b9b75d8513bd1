#include "capture/ftrace/instance.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <tracefs.h>
#include <unistd.h>

#include "capture/system/sysroot.h"

#define MAX_ATTEMPTS 16
#define PATH_BYTES 96
#define LARGE_SUBBUFFER_KIB 32
#define MIN_LARGE_SUBBUFFERS 32
#define CONTIGUOUS_MARGIN 4
#define INITIAL_BUFFER_KIB 1408 /* what a new instance has until we resize it */
/* These categories come from an event's flags, so any tracepoint may have them. */
#define FLAG_CATEGORIES                                                                            \
	(CATEGORY_READ | CATEGORY_WRITE | CATEGORY_FLUSH | CATEGORY_SYNC | CATEGORY_AHEAD |        \
	 CATEGORY_META | CATEGORY_DISCARD | CATEGORY_FUA)

struct instance {
	struct tracefs_instance *handle;
	const struct targets *targets; /* NULL for the side stream */
	int free_buffer;
	int on_switch;
	size_t subbuffer_bytes;
	struct schema schema;
	bool has_plugs, has_probes;
	char probe_group[INSTANCE_NAME_BYTES];
};

/* A new instance inherits the top level's options, which anyone may have changed. */
static const struct {
	const char *file, *value;
	bool is_optional;
} fixed_settings[] = {
	{ "tracing_on", "0" },
	{ "options/disable_on_free", "1" },
	{ "options/overwrite", "1" }, /* only then does the kernel mark where it lost events */
	{ "trace_clock", "mono" },
	{ "options/stacktrace", "0", true },
	{ "options/userstacktrace", "0", true },
};

int instance_set(struct instance *instance, const char *file, const char *value,
		 struct error *error)
{
	int fd = tracefs_instance_file_open(instance->handle, file, O_WRONLY | O_CLOEXEC);
	int code = fd < 0 || write(fd, value, strlen(value)) < 0 ? errno : 0;
	char doing[2 * PATH_BYTES];

	if (fd >= 0)
		close(fd);
	if (!code || !error)
		return -code;
	snprintf(doing, sizeof(doing), "set %s to %s", file, value);
	return tracefs_failure(error, code, doing);
}

static int set_number(struct instance *instance, const char *file, size_t number,
		      struct error *error)
{
	char value[32];

	snprintf(value, sizeof(value), "%zu", number);
	return instance_set(instance, file, value, error);
}

/*
 * Closing free_buffer, as our death does, stops tracing and frees the buffers. We try again if an
 * iocap in another pid namespace has the name, or an older one removes the instance as stale.
 */
static int create_instance(struct instance *instance, struct error *error)
{
	char name[INSTANCE_NAME_BYTES];
	int code = EEXIST;

	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		instance_name(name, attempt, instance->targets);
		probe_group_name(instance->probe_group, attempt);
		instance->handle = tracefs_instance_create(name);
		/* Lockdown refuses with EINVAL. */
		if (!instance->handle)
			return tracefs_failure(error, errno == EINVAL ? EPERM : errno,
					       "create an instance");
		if (tracefs_instance_is_new(instance->handle)) {
			instance->free_buffer = tracefs_instance_file_open(
				instance->handle, "free_buffer", O_WRONLY | O_CLOEXEC);
			if (instance->free_buffer >= 0)
				return 0;
			code = errno;
			tracefs_instance_destroy(instance->handle);
		}
		tracefs_instance_free(instance->handle);
		instance->handle = NULL;
	}
	return tracefs_failure(error, code, "create an instance");
}

/* Counts the free memory that is in blocks of at least this size. */
static uint64_t contiguous_kib(size_t block_kib)
{
	FILE *stream = fopen("/proc/buddyinfo", "re");
	uint64_t total = 0, counts[32];
	char line[512];

	while (stream && fgets(line, sizeof(line), stream)) {
		uint64_t kib = sysconf(_SC_PAGESIZE) / 1024;
		int at = 0;

		sscanf(line, "Node %*d, zone %*s%n", &at);
		for (size_t i = 0, count = parse_numbers(line + at, counts, ARRAY_SIZE(counts));
		     i < count; i++, kib *= 2)
			total += kib >= block_kib ? counts[i] * kib : 0;
	}
	if (stream)
		fclose(stream);
	return total;
}

/* Large sub-buffers take fewer reads, but the kernel must not have to reclaim memory for them. */
static bool wants_large_subbuffers(const struct instance_options *options)
{
	return !options->is_side &&
	       options->buffer_kib >= MIN_LARGE_SUBBUFFERS * LARGE_SUBBUFFER_KIB &&
	       contiguous_kib(LARGE_SUBBUFFER_KIB) >=
		       (uint64_t)CONTIGUOUS_MARGIN * MAX(options->buffer_kib, INITIAL_BUFFER_KIB) *
			       tracefs_cpu_count();
}

static int configure(struct instance *instance, const struct instance_options *options,
		     struct error *error)
{
	long long kib;

	for (size_t i = 0; i < ARRAY_SIZE(fixed_settings); i++) {
		int result = instance_set(instance, fixed_settings[i].file, fixed_settings[i].value,
					  fixed_settings[i].is_optional ? NULL : error);

		if (result && !fixed_settings[i].is_optional)
			return result;
	}
	instance->on_switch =
		tracefs_instance_file_open(instance->handle, "tracing_on", O_RDWR | O_CLOEXEC);
	if (instance->on_switch < 0)
		return tracefs_failure(error, errno, "open tracing_on");
	/* Older kernels have neither file. */
	set_number(instance, "buffer_percent", options->wake_percent, NULL);
	if (wants_large_subbuffers(options))
		set_number(instance, "buffer_subbuf_size_kb", LARGE_SUBBUFFER_KIB, NULL);
	if (tracefs_instance_file_read_number(instance->handle, "buffer_subbuf_size_kb", &kib))
		kib = sysconf(_SC_PAGESIZE) / 1024;
	instance->subbuffer_bytes = kib * 1024;
	return set_number(instance, "buffer_size_kb", options->buffer_kib, error);
}

static bool is_wanted(const struct tracepoint *tracepoint, const struct instance_options *options)
{
	uint32_t possible = tracepoint->categories;

	if (!options->plugs &&
	    (tracepoint->action == EVENT_PLUG || tracepoint->action == EVENT_UNPLUG))
		return false;
	if (options->is_light && tracepoint->action == EVENT_GET_REQUEST)
		return false;
	if (possible & CATEGORY_FS)
		possible |= CATEGORY_PC;
	return !options->mask || ((possible | FLAG_CATEGORIES) & options->mask);
}

static const char *event_file(char path[static PATH_BYTES], const struct tracepoint *tracepoint,
			      const char *file)
{
	snprintf(path, PATH_BYTES, "events/block/%s/%s", tracepoint->name, file);
	return path;
}

static int enable_events(struct instance *instance, const struct instance_options *options,
			 struct error *error)
{
	char *text = tracefs_instance_file_read(instance->handle, "events/header_page", NULL);
	int result = schema_read_header(&instance->schema, text ?: "", error);
	char path[PATH_BYTES];

	free(text);
	if (options->is_side)
		return result;
	for (const struct tracepoint *tracepoint = tracepoints; !result && tracepoint->name;
	     tracepoint++) {
		event_file(path, tracepoint, "format");
		if (!is_wanted(tracepoint, options) || !tracefs_file_exists(instance->handle, path))
			continue;
		text = tracefs_instance_file_read(instance->handle, path, NULL);
		result = text ? schema_add(&instance->schema, text, error)
			      : tracefs_failure(error, errno, "read a tracepoint's format");
		result = result
				 ?: instance_set(instance, event_file(path, tracepoint, "enable"),
						 "1", error);
		free(text);
	}
	if (!result && !instance->schema.count)
		return error_set(error, ENOENT,
				 "this kernel has no block tracepoints; it needs "
				 "CONFIG_EVENT_TRACING");
	return result;
}

int instance_create(struct instance **created, const struct instance_options *options,
		    struct error *error)
{
	struct instance *instance = calloc(1, sizeof(*instance));
	int result, lock;

	if (!instance)
		return -ENOMEM;
	instance->targets = options->is_side ? NULL : options->targets;
	instance->has_plugs = options->plugs;
	instance->free_buffer = instance->on_switch = -1;
	lock = instances_lock(LOCK_SH);
	result = create_instance(instance, error);
	close(lock);
	result = result ?: configure(instance, options, error);
	result = result ?: enable_events(instance, options, error);
	if (result) {
		instance_free(instance);
		return result;
	}
	*created = instance;
	return 0;
}

void instance_free(struct instance *instance)
{
	if (!instance)
		return;
	if (instance->on_switch >= 0)
		close(instance->on_switch);
	if (instance->handle) {
		int lock = instances_lock(LOCK_SH);

		/* Disable the events first, in case someone holds the instance open. */
		instance_set(instance, instance->targets ? "events/block/enable" : "events/enable",
			     "0", NULL);
		close(instance->free_buffer);
		tracefs_instance_destroy(instance->handle);
		tracefs_instance_free(instance->handle);
		close(lock);
	}
	if (instance->has_probes)
		probes_remove_orphaned();
	free(instance);
}

const char *instance_probe_group(const struct instance *instance)
{
	return instance->probe_group;
}

/* The file is shared by all of the machine's probes, and truncating it would remove them. */
int instance_add_probe(struct instance *instance, const char *definition)
{
	instance->has_probes = true;
	errno = ENOENT;
	return tracefs_instance_file_append(NULL, "kprobe_events", definition) < 0 ? -errno : 0;
}

const struct schema *instance_schema(const struct instance *instance)
{
	return &instance->schema;
}

size_t instance_subbuffer_bytes(const struct instance *instance)
{
	return instance->subbuffer_bytes;
}

int instance_switch(struct instance *instance, bool on, struct error *error)
{
	if (pwrite(instance->on_switch, on ? "1" : "0", 1, 0) < 0)
		return tracefs_failure(error, errno, "write to tracing_on");
	return 0;
}

bool instance_is_on(struct instance *instance)
{
	char state = '1';

	return pread(instance->on_switch, &state, 1, 0) < 0 || state != '0';
}

void instance_filter_disks(struct instance *instance)
{
	const struct targets *targets = instance->targets;
	char filter[4000], path[PATH_BYTES]; /* the kernel takes less than a page */
	size_t used = 0;

	for (size_t i = 0; i < targets->count && used < sizeof(filter); i++)
		used += snprintf(filter + used, sizeof(filter) - used, "%sdev == %u",
				 i ? " || " : "", targets->list[i].disk);
	for (size_t i = 0; used < sizeof(filter) && i < instance->schema.count; i++) {
		const struct event_layout *layout = &instance->schema.layouts[i];

		/* Keep other disks' G events, since only they tell which disk a P is for. */
		if (instance->has_plugs && layout->tracepoint->action == EVENT_GET_REQUEST)
			continue;
		if (layout->fields[FIELD_DEV].size)
			instance_set(instance, event_file(path, layout->tracepoint, "filter"),
				     filter, NULL);
	}
}

int instance_open_cpu(struct instance *instance, uint32_t cpu)
{
	char path[PATH_BYTES];
	int fd;

	snprintf(path, sizeof(path), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	fd = tracefs_instance_file_open(instance->handle, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

uint64_t instance_lost_events(struct instance *instance, uint32_t cpu)
{
	static const char *const counters[] = { "\noverrun:", "\ncommit overrun:",
						"\ndropped events:" };
	char path[PATH_BYTES], *text;
	uint64_t lost = 0;

	snprintf(path, sizeof(path), "per_cpu/cpu%u/stats", cpu);
	text = tracefs_instance_file_read(instance->handle, path, NULL);
	for (size_t i = 0; text && i < ARRAY_SIZE(counters); i++) {
		const char *found = strstr(text, counters[i]);

		if (found)
			lost += strtoull(found + strlen(counters[i]), NULL, 10);
	}
	free(text);
	return lost;
}
