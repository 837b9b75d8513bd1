/* Compares the report's counters with what /proc/diskstats counted during the capture. */

#include "analyze/views/reading.h"
#include "analyze/views/report/sections.h"
#include "formats/context/fields.h"
#include "formats/context/layout.h"
#include "formats/context/meta.h"

#define LARGE_BIO_SECTORS 8192

/* These are in order from the best to the worst. */
enum status {
	EQUAL,
	CLOSE,
	UNKNOWN,
	DIFFERS,
};

static const char *const status_names[] = { "equal", "close", "unknown", "differs" };

static const enum disk_counter request_counters[] = { DISK_READS, DISK_WRITES, DISK_DISCARDS,
						      DISK_FLUSHES };
static const enum disk_counter sector_counters[] = { DISK_SECTORS_READ, DISK_SECTORS_WRITTEN,
						     DISK_SECTORS_DISCARDED };

/* Holds what the kernel counted on one traced device, or on the traced partitions of one disk. */
struct kernel_count {
	size_t sources;
	bool complete; /* Each source has both readings. */
	bool of_partition;
	bool has[DISK_COUNTERS];
	uint64_t passed[DISK_COUNTERS];
	/* Only the kernel, or only the trace, may have counted these requests. */
	uint64_t uncertain;
};

struct comparison {
	enum status status;
	uint64_t traced_requests, kernel_requests;
	json_t *summary;
};

static void add_source(struct kernel_count *count, const json_t *source)
{
	const json_t *start = tree_find(source, "diskstats.start"),
		     *end = tree_find(source, "diskstats.end");

	count->sources++;
	count->complete &= start && end;
	count->uncertain +=
		value_unsigned(tree_find(source, "diskstats.completed_while_switching")) +
		field_unsigned(start, "in_flight") + field_unsigned(end, "in_flight");
	for (int i = 0; i < DISK_COUNTERS; i++) {
		const char *name = disk_counter_names[i];
		uint64_t before = field_unsigned(start, name), after = field_unsigned(end, name);

		count->has[i] = json_object_get(end, name);
		/* A 32-bit kernel's counters wrap. */
		count->passed[i] += after >= before ? after - before : (uint32_t)(after - before);
	}
	count->of_partition = tree_find(source, "partition_of");
	count->has[DISK_FLUSHES] &= !count->of_partition;
}

/* A traced partition's events may bear its own number or its disk's. */
static struct kernel_count count_for(const json_t *meta, const json_t *root, uint32_t number)
{
	struct kernel_count count = { .complete = true }, partitions = count;
	const json_t *source;
	size_t i;

	json_array_foreach(tree_find(meta, "devices"), i, source) {
		uint32_t own = field_device(source, "device"),
			 disk = field_device(source, "partition_of");
		bool under_disk;

		if ((own != number && disk != number) || !field_is_true(source, "traced"))
			continue;
		under_disk = report_find_device(root, disk) && !report_find_device(root, own);
		if (number == (under_disk ? disk : own))
			add_source(under_disk ? &partitions : &count, source);
	}
	return count.sources ? count : partitions;
}

static uint64_t traced_count(const json_t *device, enum disk_counter counter)
{
	return field_unsigned(tree_at(device, "counters"), disk_counter_names[counter]);
}

static uint64_t distance(const struct kernel_count *count, const json_t *device,
			 const enum disk_counter *counters, size_t counter_count)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < counter_count; i++) {
		uint64_t traced = traced_count(device, counters[i]),
			 kernel = count->passed[counters[i]];

		sum += count->has[counters[i]] ? MAX(traced, kernel) - MIN(traced, kernel) : 0;
	}
	return sum;
}

/*
 * For a trace that was cut short, iocap states that all events were recorded only until about the
 * start of the capture. That time then lies in its first half, and well before its end.
 */
static bool was_cut_short(const struct meta *meta)
{
	uint64_t start_ns = value_unsigned(tree_find(meta_document(meta), "start.clock_ns"));
	uint64_t end_ns = value_unsigned(tree_find(meta_document(meta), "end.clock_ns"));
	uint64_t until_ns = meta_recorded_until(meta);

	return until_ns && until_ns < start_ns / 2 + end_ns / 2 && end_ns - until_ns > NS_PER_S;
}

static const char *why_not_comparable(const struct trace_info *info,
				      const struct kernel_count *count,
				      const struct comparison *comparison)
{
	const json_t *meta = meta_document(info->meta);

	if (tree_find(meta, "dump_reason"))
		return "this is a flight recorder's dump";
	if (!tree_find(meta, "end"))
		return "iocap was killed, or is still running";
	if (!count->complete)
		return "the device went away";
	if (field_is_true(meta, "masked"))
		return "only some kinds of event were recorded";
	if (was_cut_short(info->meta))
		return "the trace was cut short, as by --max-size";
	if (info->filter.narrows)
		return "a filter selects part of the trace";
	if (comparison->traced_requests && !comparison->kernel_requests && !count->uncertain)
		return "the kernel keeps no counts for it";
	return NULL;
}

/* Returns why the numbers of requests can differ while the sectors agree, or NULL. */
static const char *why_requests_differ(const struct kernel_count *count, const json_t *device)
{
	if (device && !report_device_saw(device, "D") &&
	    !strncmp(report_device_title(device), "nvme", strlen("nvme")))
		return "the kernel counts a request again when it fails over to another path";
	if (device && !report_device_saw(device, "D"))
		return "dm and md count flushes in their own way";
	if (count->of_partition && traced_count(device, DISK_WRITES) > count->passed[DISK_WRITES])
		return "a partition's trace has the empty flushes of its whole disk";
	return NULL;
}

static bool counts_flushes_as_reads(const struct kernel_count *count, const json_t *device)
{
	uint64_t flushes = traced_count(device, DISK_FLUSHES);

	return flushes && report_device_saw(device, "A") && !count->passed[DISK_FLUSHES] &&
	       count->passed[DISK_READS] >= flushes;
}

static struct comparison compare(const struct trace_info *info, const struct kernel_count *count,
				 const json_t *device, const char *title)
{
	uint64_t requests_off =
		distance(count, device, request_counters, ARRAY_SIZE(request_counters));
	uint64_t sectors_off =
		distance(count, device, sector_counters, ARRAY_SIZE(sector_counters));
	struct comparison result = { DIFFERS };
	struct label traced, kernel;
	const char *incomparable, *known_cause = why_requests_differ(count, device);

	for (size_t i = 0; i < ARRAY_SIZE(request_counters); i++) {
		if (!count->has[request_counters[i]])
			continue;
		result.traced_requests += traced_count(device, request_counters[i]);
		result.kernel_requests += count->passed[request_counters[i]];
	}
	traced = format_count(result.traced_requests);
	kernel = format_count(result.kernel_requests);
	incomparable = why_not_comparable(info, count, &result);
	if (incomparable) {
		result.status = UNKNOWN;
		result.summary = json_sprintf("%s is not compared with /proc/diskstats: %s.", title,
					      incomparable);
	} else if (!requests_off && !sectors_off) {
		result.status = EQUAL;
		result.summary = json_sprintf(
			"/proc/diskstats counted the same %s requests on %s, and the same sectors.",
			kernel.text, title);
	} else if (count->uncertain && requests_off <= count->uncertain) {
		result.status = CLOSE;
		result.summary = json_sprintf(
			"/proc/diskstats counted %s requests on %s and the trace has %s: they "
			"agree, as %s were under way while tracing started or stopped.",
			kernel.text, title, traced.text, format_count(count->uncertain).text);
	} else if (counts_flushes_as_reads(count, device) &&
		   requests_off <= 2 * traced_count(device, DISK_FLUSHES) + count->uncertain &&
		   sectors_off <= count->uncertain * LARGE_BIO_SECTORS) {
		result.status = CLOSE;
		result.summary = json_sprintf("/proc/diskstats counted %s requests on %s and the "
					      "trace has %s: they agree, but the kernel counts "
					      "dm-multipath's flushes as reads.",
					      kernel.text, title, traced.text);
	} else if (known_cause && sectors_off <= count->uncertain * LARGE_BIO_SECTORS) {
		result.status = CLOSE;
		result.summary = json_sprintf("/proc/diskstats counted %s requests on %s and the "
					      "trace has %s: they agree in sectors, and %s.",
					      kernel.text, title, traced.text, known_cause);
	} else {
		result.summary = json_sprintf(
			"/proc/diskstats counted %s requests on %s and the trace has %s; %s.",
			kernel.text, title, traced.text,
			sectors_off ? "their sectors differ" : "their sectors are the same");
	}
	return result;
}

static json_t *describe_counters(const struct kernel_count *count)
{
	json_t *counters = count->complete ? json_object() : json_null();

	for (int i = 0; count->complete && i < DISK_COUNTERS; i++)
		if (count->has[i] && i != DISK_IN_FLIGHT)
			tree_add(&counters, disk_counter_names[i], count_json(count->passed[i]));
	return counters;
}

struct overall {
	struct comparison worst; /* This is the first, if several are equally bad. */
	size_t devices;
	uint64_t kernel_requests;
};

/* dm and md count split bios differently from the trace, so only a disk's shortfall warns. */
static void warn_of_shortfall(struct warnings *warnings, const struct comparison *comparison,
			      const json_t *device)
{
	if (comparison->status == DIFFERS && comparison->summary &&
	    comparison->traced_requests < comparison->kernel_requests &&
	    (!device || report_device_saw(device, "D")) && !warnings_have(warnings, "event-loss"))
		warnings_add(warnings, "counts-differ",
			     "%s Check that every file of the capture is here.",
			     json_string_value(comparison->summary));
}

static int reconcile(struct report_document *document, uint32_t number, struct overall *overall)
{
	const struct trace_info *info = document->info;
	struct kernel_count count = count_for(meta_document(info->meta), document->root, number);
	json_t *device = report_find_device(document->root, number);
	struct comparison comparison;

	if (!count.sources || (!device && info->filter.devices.count))
		return 0;
	comparison =
		compare(info, &count, device, meta_device_name(info->meta, number) ?: "a device");
	warn_of_shortfall(document->warnings, &comparison, device);
	overall->kernel_requests += comparison.kernel_requests;
	if (!overall->devices++ || comparison.status > overall->worst.status) {
		json_decref(overall->worst.summary);
		overall->worst = comparison;
		json_incref(comparison.summary);
	}
	if (device)
		return tree_put(device, "reconciliation",
				json_pack("{ss so so}", "status", status_names[comparison.status],
					  "summary", comparison.summary, "kernel",
					  describe_counters(&count)));
	json_decref(comparison.summary);
	return 0;
}

static json_t *describe_overall(const struct overall *overall)
{
	if (!overall->devices)
		return json_null();
	return json_pack("{ss so}", "status", status_names[overall->worst.status], "summary",
			 overall->devices > 1 && overall->worst.status == EQUAL
				 ? json_sprintf("/proc/diskstats counted the same %s requests on "
						"these %zu devices, and the same sectors.",
						format_count(overall->kernel_requests).text,
						overall->devices)
				 : json_incref(overall->worst.summary));
}

static int describe_reconciliation(const void *state, struct report_document *document)
{
	const struct trace_info *info = document->info;
	json_t *capture = tree_at(document->root, "capture");
	struct overall overall = { 0 };
	const json_t *described;
	int result = 0;
	size_t i;

	(void)state;
	if (!capture)
		return 0;
	json_array_foreach(tree_find(meta_document(info->meta), "devices"), i, described) {
		uint32_t number = field_device(described, "device");

		if (number && described == meta_device(info->meta, number))
			result |= reconcile(document, number, &overall);
	}
	result |= tree_put(capture, "reconciliation", describe_overall(&overall));
	json_decref(overall.worst.summary);
	return result;
}

const struct section reconciliation_section = { .describe = describe_reconciliation };
