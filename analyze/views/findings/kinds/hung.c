/* A disk that hung before the capture began leaves no event. Only the kernel's counters show it. */
#include "analyze/stats/json.h"
#include "analyze/views/findings/command.h"
#include "analyze/views/report/context_sections.h"
#include "formats/context/fields.h"
#include "formats/context/samples.h"

/* No working disk holds requests this long and finishes none. */
#define MIN_HANG_NS (900 * NS_PER_MS)
#define MAX_HUNG_DEVICES 64

/* The time, from the capture's start, in which a device had requests and completed none. */
struct hang {
	uint32_t device;
	uint64_t in_flight, completed; /* at the first reading */
	uint64_t from_ns, to_ns;
	bool over;
};

struct hangs {
	struct hang list[MAX_HUNG_DEVICES];
	size_t count;
	bool begun;
};

static struct disk_state state_at(const json_t *device, const char *moment)
{
	const json_t *counters = json_at(device, moment);

	return (struct disk_state){
		field_device(device, "device"), field_unsigned(counters, "in_flight"),
		field_unsigned(counters, "reads") + field_unsigned(counters, "writes") +
			field_unsigned(counters, "discards") + field_unsigned(counters, "flushes")
	};
}

static void suspect(struct hangs *hangs, const struct disk_state *disk, uint64_t clock_ns)
{
	if (disk->in_flight && hangs->count < MAX_HUNG_DEVICES)
		hangs->list[hangs->count++] = (struct hang){ disk->device, disk->in_flight,
							     disk->completed, clock_ns, clock_ns };
}

static void follow(struct hang *hang, const struct disk_state *disk, uint64_t clock_ns)
{
	hang->over |= !disk || !disk->in_flight || disk->completed != hang->completed;
	if (!hang->over)
		hang->to_ns = MAX(hang->to_ns, clock_ns);
}

/* A flight recorder's dump has no reading at its start, so its first sample stands in. */
static int follow_sample(void *arg, const struct sample *sample, double share)
{
	struct hangs *hangs = arg;
	bool any_left = false;

	(void)share;
	for (size_t i = 0; !hangs->begun && i < sample->disk_count; i++)
		suspect(hangs, &sample->disks[i], sample->to_ns);
	hangs->begun = true;
	for (struct hang *hang = hangs->list; hang < hangs->list + hangs->count; hang++) {
		const struct disk_state *disk = NULL;

		for (size_t i = 0; i < sample->disk_count; i++)
			if (sample->disks[i].device == hang->device)
				disk = &sample->disks[i];
		follow(hang, disk, sample->to_ns);
		any_left |= !hang->over;
	}
	return !any_left;
}

static void find_hangs(struct hangs *hangs, struct meta *meta)
{
	const json_t *document = meta_document(meta), *device;
	uint64_t start_ns = value_unsigned(json_at(document, "start.clock_ns"));
	uint64_t end_ns = value_unsigned(json_at(document, "end.clock_ns"));
	struct samples *samples = samples_open(meta, SAMPLE_WITHOUT_THREADS);
	size_t i;

	json_array_foreach(json_at(document, "devices"), i, device) {
		struct disk_state start = state_at(device, "diskstats.start");

		hangs->begun |= json_at(device, "diskstats.start") != NULL;
		if (field_is_true(device, "traced"))
			suspect(hangs, &start, start_ns);
	}
	samples_visit(samples, start_ns, UINT64_MAX, follow_sample, hangs);
	samples_free(samples);
	for (struct hang *hang = hangs->list; hang < hangs->list + hangs->count; hang++) {
		struct disk_state end = state_at(meta_device(meta, hang->device), "diskstats.end");

		if (json_at(meta_device(meta, hang->device), "diskstats.end"))
			follow(hang, &end, end_ns);
	}
}

static json_t *summarize(const struct hang *hang, const char *title)
{
	return json_sprintf(
		"%s had hung before the capture began: %s in flight, and none completed in %s %s.",
		title, format_count(hang->in_flight).text, hang->over ? "the first" : "the whole",
		format_duration((int64_t)MIN(hang->to_ns - hang->from_ns, INT64_MAX)).text);
}

static json_t *describe_hang(const struct hang *hang, const struct analysis *analysis)
{
	const struct trace_totals *totals = tracker_totals(analysis->tracker);
	const char *name = meta_device_name(analysis->meta, hang->device);
	uint64_t end_ns = totals->events ? hang->to_ns - MIN(hang->to_ns, totals->zero_ns)
					 : hang->to_ns - hang->from_ns;
	const struct json_member members[] = {
		{ "kind", json_string("hung") },
		{ "severity", json_string("critical") },
		{ "device", device_to_json(hang->device) },
		{ "device_name", json_name(name) },
		{ "start_ns", json_count(0) },
		{ "end_ns", json_count(end_ns) },
		{ "summary", summarize(hang, name ?: "A device") },
		{ "evidence", json_pack("[s]", "This comes from /proc/diskstats: requests older "
					       "than the capture leave no event until they end.") },
		{ "advice", json_string("Look in the kernel's log for timeouts and resets, and "
					"check the device and the path to it.") },
		{ "command", command_line(analysis, "requests", "--unfinished") },
		{ "also", json_array() },
		{ "other_devices", json_array() },
		{ "in_flight", json_count(hang->in_flight) },
	};

	return json_object_of(members);
}

static bool is_selected(const struct analysis *analysis, const struct hang *hang)
{
	struct device device = { 0 };
	const char *name = meta_device_name(analysis->meta, hang->device);
	const char *kernel_name = meta_device_kernel_name(analysis->meta, hang->device);

	snprintf(device.label, sizeof(device.label), "%u,%u", device_major(hang->device),
		 device_minor(hang->device));
	snprintf(device.name, sizeof(device.name), "%s", name ?: "");
	snprintf(device.kernel_name, sizeof(device.kernel_name), "%s", kernel_name ?: "");
	return filter_selects_device(&analysis->filter, &device) &&
	       (!analysis->filter.start_ns ||
		tracker_totals(analysis->tracker)->zero_ns + analysis->filter.start_ns <
			hang->to_ns);
}

/* With no request to time, the hang is the answer to "queue or device?". */
static int add_hang(json_t *root, json_t *finding)
{
	if (json_array_insert_new(json_at(root, "findings"), 0, finding))
		return -ENOMEM;
	if (json_at(root, "verdict.where"))
		return 0;
	return json_put(
		root, "verdict",
		json_pack("{sO ss so}", "device", json_at(finding, "device"), "where", "device",
			  "summary",
			  json_sprintf("The device: %s", json_string_at(finding, "summary"))));
}

static int describe_hung(void *state, struct report_document *document)
{
	const struct analysis *analysis = document->analysis;
	struct hangs hangs = { 0 };
	int result = 0;

	(void)state;
	find_hangs(&hangs, analysis->meta);
	while (!result && hangs.count) {
		const struct hang *hang = &hangs.list[--hangs.count];

		if (hang->to_ns - hang->from_ns >= MIN_HANG_NS && is_selected(analysis, hang))
			result = add_hang(document->root, describe_hang(hang, analysis));
	}
	return result;
}

const struct report_section hung_section = { .describe = describe_hung };
