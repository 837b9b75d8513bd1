/*
 * A finding, and what a kind of finding is given and must provide. A kind is one file in kinds/ and
 * one row in FINDING_KINDS. docs/findings.md states the rules of each.
 */
#pragma once

#include <errno.h>
#include <jansson.h>

#include "analyze/views/findings/evidence/delays.h"
#include "analyze/views/findings/evidence/segments.h"
#include "analyze/views/findings/wording.h"
#include "analyze/views/view.h"
#include "render/tree.h"

enum severity {
	SEVERITY_INFO,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
};

/* Where the time went, as far as the trace shows. */
enum bottleneck {
	BOTTLENECK_UNKNOWN,
	BOTTLENECK_QUEUE,
	BOTTLENECK_DEVICE, /* the device slowed without being given more to do */
	BOTTLENECK_FLUSH,
	BOTTLENECK_UNFINISHED, /* the requests never finished */
};

struct finding {
	const struct finding_kind *kind;
	const struct device *device;
	enum severity severity;
	int64_t start_ns, end_ns;

	/* These decide whether two findings are one incident, and which is the worse. */
	double latency_ns; /* a stall's length, or an episode's mean; 0 if it is not about time */
	double silence_ns; /* of a stall: the longest time in which nothing completed */
	enum bottleneck bottleneck;
	const struct process *program; /* the one that caused it, or moved most data; or NULL */
	uint64_t unlisted;             /* similar, milder findings that were not kept */
	bool folded;                   /* another finding includes this one */

	json_t *keys; /* its other JSON keys; NULL once memory has run out */
};

/* Zeroed is empty. */
struct findings {
	struct finding *list;
	size_t count, capacity;
	struct map silent_devices; /* by number, those that only the context knows */
};

/* Sorts the findings from `first` on, most serious first. */
void findings_sort(struct findings *findings, size_t first);
/* Returns the unfolded findings as JSON, most serious first, or NULL without memory. */
json_t *findings_describe(struct findings *findings);
void findings_free(struct findings *findings);

/* Whether `finding` is more serious than `other`. */
bool finding_outranks(const struct finding *finding, const struct finding *other);

/* None of these fails: a lack of memory shows in findings_describe(). */
void finding_summary(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_evidence(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_advice(struct finding *finding, const char *advice);
/* These take over `value`. A list takes no value twice. */
void finding_set(struct finding *finding, const char *key, json_t *value);
void finding_list(struct finding *finding, const char *key, json_t *value);

/* These set the command that shows more: a view of the finding's window, or of one request. */
void finding_show_window(struct finding *finding, const struct trace_info *info, const char *view,
			 const char *flags);
void finding_show_intervals(struct finding *finding, const struct trace_info *info);
void finding_show_request(struct finding *finding, const struct trace_info *info, uint64_t id);

/* What a kind is given about one device. */
struct finding_input {
	const struct trace_info *info;
	const struct device *device;
	bool traced_beneath; /* it is a layer, and the trace also holds a device under it */
	const struct segments *segments;
	struct segment whole; /* the sum of the segments, which leave out long stalls */
	uint64_t completed;   /* reads, writes and discards */
	const struct delay_table *delays;
	struct findings *findings;
	const struct finding_kind *kind;
};

struct finding_kind {
	const char *name;
	bool about_time;        /* it is about latency, so it may fold with other such kinds */
	bool comes_in_episodes; /* many on one device are folded into one */
	/*
	 * A kind that observes requests lists the traits that it wants, so that other requests cost
	 * it nothing. Its state for a device starts zeroed, and `find` is not called if it observed
	 * nothing.
	 */
	unsigned traits;
	size_t state_bytes;
	void (*observe)(void *state, const struct classified_request *classified);
	/* Either may be NULL. The first is called for each device, and the second once. */
	int (*find)(struct finding_input *input, const void *state);
	int (*find_in_context)(struct finding_input *input);
};

/* Equally serious findings are shown in this order. Each row names a `struct finding_kind`. */
/* clang-format off */
#define FINDING_KINDS(ROW) \
	ROW(hung_kind) \
	ROW(io_errors_kind) \
	ROW(stall_kind) \
	ROW(unfinished_kind) \
	ROW(noisy_neighbour_kind) \
	ROW(latency_spike_kind) \
	ROW(flush_bound_kind) \
	ROW(queue_bound_kind) \
	ROW(device_bound_kind) \
	ROW(requeues_kind) \
	ROW(misaligned_kind) \
	ROW(heavy_splitting_kind) \
	ROW(unmerged_sequential_kind)
/* clang-format on */

#define DECLARE_KIND(kind) extern const struct finding_kind kind;
#define NUMBER_KIND(kind) INDEX_OF_##kind,

FINDING_KINDS(DECLARE_KIND)

enum {
	FINDING_KINDS(NUMBER_KIND) KIND_COUNT
};

extern const struct finding_kind *const finding_kinds[KIND_COUNT];

static inline bool input_is_partial(const struct finding_input *input)
{
	return filter_is_partial(&input->info->filter);
}

static inline bool input_lost_events(const struct finding_input *input)
{
	const struct device_tally *tally = &input->device->tally;

	return tally->lost || tally->orphans > tally->orphans_at_start ||
	       input->info->totals->loss_marks;
}

/* Returns a sentence on why completions may be missing from the trace, or NULL. */
const char *input_missing_completions(const struct finding_input *input);

/* Returns advice for a device whose trace cannot separate queue time from service time. */
const char *advice_without_service_time(const struct finding_input *input);

/*
 * Makes the device with that number the input's device, even if the trace has no event of it.
 * Returns 1, or 0 if the filter leaves it out, or -ENOMEM.
 */
int input_choose_device(struct finding_input *input, uint32_t number);

/*
 * Adds a finding of the input's kind and device, with no text yet. The pointer lasts until the next
 * addition. Returns NULL without memory.
 */
struct finding *finding_add(struct finding_input *input, enum severity severity, int64_t start_ns,
			    int64_t end_ns);
