#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "formats/context/fields.h"
#include "formats/context/private.h"

/* Two readings of a clock at the start of one capture differ by less than this. */
#define START_SLACK_NS (5 * NS_PER_S)
/* A trace's first event may lie this far outside the span that the meta gives. */
#define SPAN_SLACK_NS (20 * NS_PER_MS)
#define MAX_UTC_OFFSET_S (24 * 3600)
#define MAX_SWAP_AREAS 32
#define MAX_DEVICES_BENEATH 256

static bool accept_heading(struct meta *meta, const char *path, const json_t *heading)
{
	uint64_t version = field_unsigned(heading, "version");

	if (version != CONTEXT_VERSION) {
		warnings_add(meta->warnings, "context-version",
			     "%s is ignored: it has version %" PRIu64
			     ", and this ioparse reads version %d; use the ioparse that came with "
			     "that iocap",
			     path, version, CONTEXT_VERSION);
		return false;
	}
	if (meta->heading && strcmp(field_string(heading, "capture_id"),
				    field_string(meta->heading, "capture_id")) != 0) {
		warnings_add(meta->warnings, "context-stale",
			     "%s is ignored: it is from another capture than %s; remove it", path,
			     meta->heading_path);
		return false;
	}
	return true;
}

static void find_source(struct meta *meta, enum context_file kind)
{
	struct context_source *source = &meta->sources[kind];
	json_t *heading;

	if (!source->path)
		return;
	heading = context_read_heading(meta, kind);
	source->usable = heading && accept_heading(meta, source->path, heading);
	if (source->usable && !meta->heading) {
		meta->heading = sanitized_copy(heading);
		meta->heading_path = source->path;
	}
	json_decref(heading);
}

static void index_devices(struct meta *meta)
{
	json_t *device;
	size_t index;

	json_array_foreach(json_object_get(meta->heading, "devices"), index, device) {
		uint32_t number = field_device(device, "device");

		if (number && map_put(&meta->devices, number, device))
			return;
	}
}

static struct meta *load(struct meta *meta, struct warnings *warnings)
{
	meta->warnings = warnings;
	for (int kind = 0; kind < CONTEXT_FILE_COUNT; kind++)
		find_source(meta, kind);
	if (!meta->heading) {
		meta_free(meta);
		return NULL;
	}
	index_devices(meta);
	return meta;
}

struct meta *meta_open(const char *base_path, struct warnings *warnings)
{
	struct meta *meta = base_path ? calloc(1, sizeof(*meta)) : NULL;

	for (int kind = 0; meta && kind < CONTEXT_FILE_COUNT; kind++)
		if (asprintf(&meta->sources[kind].path, "%s%s", base_path, context_suffixes[kind]) <
		    0)
			meta->sources[kind].path = NULL;
	return meta ? load(meta, warnings) : NULL;
}

struct meta *meta_open_attached(const struct trace *trace, struct warnings *warnings)
{
	struct meta *meta = calloc(1, sizeof(*meta));

	for (int kind = 0; meta && kind < CONTEXT_FILE_COUNT; kind++) {
		const char *name, *path = trace_attachment(trace, context_suffixes[kind], &name);

		if (path)
			meta->sources[kind] = (struct context_source){ strdup(name), path };
	}
	return meta ? load(meta, warnings) : NULL;
}

void meta_refresh(struct meta *meta)
{
	const struct context_source *source = meta ? &meta->sources[CONTEXT_META] : NULL;
	json_t *heading, *copy = NULL;

	if (!source || !source->usable || !source->attached_path || meta->first_heading)
		return;
	heading = context_read_heading(meta, CONTEXT_META);
	if (heading && accept_heading(meta, source->path, heading))
		copy = sanitized_copy(heading);
	json_decref(heading);
	if (!copy)
		return;
	meta->first_heading = meta->heading;
	meta->heading = copy;
	if (meta->rewrite)
		meta->rewrite(meta->rewrite_arg, copy);
	index_devices(meta);
}

void meta_rewrite(struct meta *meta, void (*rewrite)(void *arg, json_t *record), void *arg)
{
	if (!meta)
		return;
	meta->rewrite = rewrite;
	meta->rewrite_arg = arg;
	rewrite(arg, meta->heading);
}

void meta_free(struct meta *meta)
{
	if (!meta)
		return;
	for (int kind = 0; kind < CONTEXT_FILE_COUNT; kind++)
		free(meta->sources[kind].path);
	task_list_free(meta->tasks);
	file_index_free(meta->files);
	map_free(&meta->devices, NULL);
	string_pool_free(&meta->strings);
	json_decref(meta->heading);
	json_decref(meta->first_heading);
	free(meta);
}

static bool are_close(uint64_t one_ns, uint64_t other_ns)
{
	return MAX(one_ns, other_ns) - MIN(one_ns, other_ns) <= START_SLACK_NS;
}

static bool event_fits(const json_t *heading, const struct event *event)
{
	const json_t *start = json_object_get(heading, "start");
	uint64_t start_ns = field_unsigned(start, "clock_ns");
	uint64_t end_ns = field_unsigned(json_object_get(heading, "end"), "clock_ns");

	if (event_is_block(event))
		return event->time_ns + SPAN_SLACK_NS >= start_ns &&
		       (!end_ns || event->time_ns <= end_ns + SPAN_SLACK_NS);
	if (event->kind != EVENT_CLOCK)
		return true;
	/* The wall clock less the trace's clock is when the machine booted. */
	return are_close(event->clock.wall_ns + start_ns,
			 field_unsigned(start, "wall_ns") + event->time_ns) &&
	       (end_ns || are_close(event->time_ns, start_ns));
}

bool meta_fits_trace(const struct meta *meta, const struct event *events, size_t count)
{
	/* What came in the trace's own pipe is never stale, however long iocap took to start. */
	if (meta && meta->sources[CONTEXT_META].attached_path)
		return true;
	for (size_t i = 0; meta && i < count; i++) {
		if (!event_fits(meta->heading, &events[i])) {
			warnings_add(meta->warnings, "context-stale",
				     "%s and its side files are ignored: they are from another "
				     "time than this trace; remove them",
				     meta->heading_path);
			return false;
		}
		if (event_is_block(&events[i]))
			break;
	}
	return true;
}

const json_t *meta_device(const struct meta *meta, uint32_t device)
{
	return meta ? map_get(&meta->devices, device) : NULL;
}

static const char *device_string(const struct meta *meta, uint32_t device, const char *key)
{
	const char *text = field_string(meta_device(meta, device), key);

	return text[0] ? text : NULL;
}

const char *meta_device_name(const struct meta *meta, uint32_t device)
{
	return device_string(meta, device, "mapper_name") ?: meta_device_kernel_name(meta, device);
}

const char *meta_device_kernel_name(const struct meta *meta, uint32_t device)
{
	return device_string(meta, device, "name");
}

void meta_place_on_disk(const struct meta *meta, uint32_t *device, uint64_t *sector)
{
	const json_t *description = meta_device(meta, *device);
	uint32_t disk = field_device(description, "partition_of");

	if (!disk)
		return;
	*device = disk;
	*sector += field_unsigned(description, "start_sector");
}

/* `budget` bounds the search, since the devices of a damaged file may form a cycle. */
static bool lies_on(const struct meta *meta, uint32_t upper, uint32_t lower, int *budget)
{
	const json_t *description = meta_device(meta, upper);
	const json_t *beneath = json_object_get(description, "beneath");

	if (!upper || --*budget < 0)
		return false;
	if (upper == lower ||
	    lies_on(meta, field_device(description, "partition_of"), lower, budget))
		return true;
	for (size_t i = 0; *budget > 0 && i < json_array_size(beneath); i++)
		if (lies_on(meta, value_device(json_array_get(beneath, i)), lower, budget))
			return true;
	return false;
}

/* The kernel allows 32 swap areas, so more come only from a damaged file. */
static const json_t *swap_area(const struct meta *meta, size_t index)
{
	return index < MAX_SWAP_AREAS
		       ? json_array_get(json_object_get(meta_document(meta), "swaps"), index)
		       : NULL;
}

const char *meta_swap_on(const struct meta *meta, uint32_t device)
{
	const json_t *area;

	for (size_t i = 0; (area = swap_area(meta, i)); i++) {
		int budget = MAX_DEVICES_BENEATH;

		if (lies_on(meta, field_device(area, "device"), device, &budget))
			return field_string(area, "path");
	}
	return NULL;
}

bool meta_is_swap(const struct meta *meta, uint32_t device, uint64_t sector)
{
	const json_t *area;

	for (size_t i = 0; (area = swap_area(meta, i)); i++) {
		uint32_t own = field_device(area, "device"), disk = own;
		uint64_t start = 0;

		if (!own || strcmp(field_string(area, "type"), "partition") != 0)
			continue;
		meta_place_on_disk(meta, &disk, &start);
		if (device == own ||
		    (device == disk && sector >= start &&
		     sector - start < field_unsigned(meta_device(meta, own), "sectors")))
			return true;
	}
	return false;
}

uint64_t meta_recorded_until(const struct meta *meta)
{
	const json_t *document = meta_document(meta);

	return field_is_true(document, "masked") ? 0
						 : field_unsigned(document, "recorded_until_ns");
}

bool meta_utc_offset(const struct meta *meta, int32_t *offset_s)
{
	const json_t *offset = json_object_get(meta_document(meta), "utc_offset_s");
	json_int_t seconds = json_integer_value(offset);

	if (!json_is_integer(offset) || seconds > MAX_UTC_OFFSET_S || seconds < -MAX_UTC_OFFSET_S)
		return false;
	*offset_s = (int32_t)seconds;
	return true;
}

bool meta_has_samples(const struct meta *meta)
{
	return meta && meta->sources[CONTEXT_SAMPLES].usable;
}

bool meta_has_resources(const struct meta *meta)
{
	return meta_has_samples(meta) && json_object_get(meta_document(meta), "vm");
}

bool meta_has_files(const struct meta *meta)
{
	return meta && meta->sources[CONTEXT_FILES].usable;
}

const json_t *meta_document(const struct meta *meta)
{
	return meta && meta->sources[CONTEXT_META].usable ? meta->heading : NULL;
}
