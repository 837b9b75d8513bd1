/* A disk that hung before the capture began leaves no event. Only the kernel's counters show it. */

#include "analyze/views/findings/finding.h"

#include "formats/context/fields.h"
#include "formats/context/samples.h"

/* No working disk holds requests this long and finishes none. */
#define MIN_SILENCE_NS (900 * NS_PER_MS)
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
	const json_t *counters = tree_find(device, moment);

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
	uint64_t start_ns = value_unsigned(tree_find(document, "start.clock_ns"));
	uint64_t end_ns = value_unsigned(tree_find(document, "end.clock_ns"));
	struct samples *samples = samples_open(meta, SAMPLE_WITHOUT_THREADS);
	size_t i;

	json_array_foreach(tree_find(document, "devices"), i, device) {
		struct disk_state start = state_at(device, "diskstats.start");

		hangs->begun |= tree_find(device, "diskstats.start") != NULL;
		if (field_is_true(device, "traced"))
			suspect(hangs, &start, start_ns);
	}
	samples_visit(samples, start_ns, UINT64_MAX, follow_sample, hangs);
	samples_free(samples);
	for (struct hang *hang = hangs->list; hang < hangs->list + hangs->count; hang++) {
		struct disk_state end = state_at(meta_device(meta, hang->device), "diskstats.end");

		if (tree_find(meta_device(meta, hang->device), "diskstats.end"))
			follow(hang, &end, end_ns);
	}
}

static int report(struct finding_input *input, const struct hang *hang)
{
	const struct trace_totals *totals = input->info->totals;
	int64_t length_ns = MIN(hang->to_ns - hang->from_ns, INT64_MAX);
	int64_t end_ns = MIN(hang->to_ns - MIN(hang->to_ns, totals->zero_ns), INT64_MAX);
	struct finding *finding =
		finding_add(input, SEVERITY_CRITICAL, 0, totals->events ? end_ns : length_ns);

	if (!finding)
		return -ENOMEM;
	finding_summary(
		finding,
		"%s had hung before the capture began: %s in flight, and none completed in %s %s.",
		input->device->name[0] ? input->device->name : "A device",
		format_count(hang->in_flight).text, hang->over ? "the first" : "the whole",
		format_duration(length_ns).text);
	finding_evidence(finding, "This comes from /proc/diskstats: requests older than the "
				  "capture leave no event until they end.");
	finding_advice(finding, "Look in the kernel's log for timeouts and resets, and check the "
				"device and the path to it.");
	finding_set(finding, "command", command_line(input->info, "requests", "--unfinished"));
	finding_set(finding, "in_flight", count_json(hang->in_flight));
	return 0;
}

static int find(struct finding_input *input, const void *state)
{
	const struct trace_info *info = input->info;
	uint64_t start_ns = info->filter.start_ns;
	struct hangs hangs = { 0 };

	(void)state;
	find_hangs(&hangs, info->meta);
	for (const struct hang *hang = hangs.list; hang < hangs.list + hangs.count; hang++) {
		int selected;

		if (hang->to_ns - hang->from_ns < MIN_SILENCE_NS ||
		    (start_ns && info->totals->zero_ns + start_ns >= hang->to_ns))
			continue;
		selected = input_choose_device(input, hang->device);
		if (selected < 0 || (selected && report(input, hang)))
			return -ENOMEM;
	}
	return 0;
}

const struct finding_kind hung_kind = {
	.name = "hung",
	.find_in_capture = find,
};
