/*
 * A finding, and what a kind of finding is given and must provide. A kind is one file in kinds/ and
 * one row in FINDING_KINDS. docs/findings.md states the rules of each.
 */
#pragma once

#include <errno.h>
#include <jansson.h>

#include "analyze/views/findings/evidence/delays.h"
#include "analyze/views/findings/evidence/layers.h"
#include "analyze/views/findings/evidence/segments.h"
#include "analyze/views/findings/wording.h"
#include "analyze/views/view.h"
#include "formats/context/samples.h"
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

/* What kept I/O between Q and G. The trace does not say, so the queue's settings decide. */
enum hold {
	HOLD_UNKNOWN,
	HOLD_NO_TAG,
	HOLD_IO_COST,
	HOLD_WRITEBACK,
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
	enum hold hold;     /* set only if it took most of the latency */
	double harm;        /* ranks findings of one kind, before their latency does */
	bool has_contrast;  /* of a neighbour: the victim was faster while the culprit paused */
	double usual_ns;    /* of a neighbour with contrast: the victim's latency in those times */
	bool is_background; /* it is about writes that nobody waits for */
	bool failed;        /* of a stall: its worst request ended with an error */
	const struct party *victim, *culprit; /* either may be NULL */
	const char *file;                     /* the path most concerned, or NULL */
	const struct party *main_party;       /* who made most of the load, or NULL */
	uint64_t unlisted;                    /* similar, milder findings that were not kept */
	bool rests_on_waits;                  /* only an application's stall showed it */
	unsigned stalls_shown; /* how many applications' stalls its evidence tells of */
	bool folded;           /* another finding includes this one */

	json_t *keys; /* its other JSON keys; NULL once memory has run out */
};

/* Zeroed is empty. */
struct findings {
	struct finding *list;
	size_t count, capacity;
	struct map silent_devices; /* by number, those that only the context knows */
	struct map parties;        /* by key, those that only the samples know */
};

/* One incident triggers several kinds on several layers. This folds them into one finding. */
void findings_fold(struct findings *findings, const struct layers *layers);
struct finding_input;

/* Adds what the report's waits say to the folded findings. It is in kinds/blocked.c. */
int findings_add_waits(struct finding_input *input);
/* Makes a folded symptom `throttled` if iocost caused it. It is in kinds/throttled.c. */
void finding_name_io_cost(struct finding *finding);
/* Returns the unfolded findings as JSON, most serious first, or NULL without memory. */
json_t *findings_describe(struct findings *findings);
void findings_free(struct findings *findings);

/* Whether `finding` is more serious than `other`. */
bool finding_outranks(const struct finding *finding, const struct finding *other);

/* None of these fails: a lack of memory shows in findings_describe(). */
void finding_summary(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_evidence(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_advice(struct finding *finding, const char *advice);
void finding_advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_more_advice(struct finding *finding, const char *advice);
/* These take over `value`. A list takes no value twice. */
void finding_set(struct finding *finding, const char *key, json_t *value);
void finding_list(struct finding *finding, const char *key, json_t *value);

/* These set the command that shows more: a view of the finding's window, or of one request. */
void finding_show_window(struct finding *finding, const struct trace_info *info, const char *view,
			 const char *flags);
void finding_show_intervals(struct finding *finding, const struct trace_info *info);
void finding_show_request(struct finding *finding, const struct trace_info *info, uint64_t id);

#define MAX_SYNCS 16

/* The times at which md arrays were syncing, by the samples. */
struct array_syncs {
	struct array_sync {
		uint32_t device;
		const char *action; /* "resync", "check", "recover" and so on */
		int64_t start_ns, end_ns;
	} list[MAX_SYNCS];
	size_t count;
};

/* What a kind is given. */
struct finding_input {
	const struct trace_info *info;
	const struct activity_table *activity;
	const struct attributor *attributor;
	const struct delay_table *delays;
	const struct layers *layers;
	const struct array_syncs *syncs;
	const json_t *report; /* with the keys of the sections before this one */
	struct findings *findings;
	const struct finding_kind *kind;
	const struct device *device;

	/* These describe the device, and are set only for `find`. */
	const struct segments *segments;
	struct segment whole; /* the sum of the segments, which leave out long stalls */
	uint64_t completed;   /* reads, writes and discards */
};

struct finding_kind {
	const char *name;
	bool about_time;        /* it is about latency, so it may fold with other such kinds */
	bool is_cause;          /* it names a cause and its parties, where others show a symptom */
	bool comes_in_episodes; /* many on one device are folded into one */
	/*
	 * A kind that observes requests lists the traits that it wants, so that other requests cost
	 * it nothing. Its state for a device starts zeroed, and `find` is not called if it observed
	 * nothing.
	 */
	unsigned traits;
	size_t state_bytes;
	void (*observe)(void *state, const struct classified_request *classified);
	int (*find)(struct finding_input *input, const void *state);
	/*
	 * A kind that is not about one device sets these in place of the two above. Its state
	 * starts zeroed, sees each sample in the user's window, and goes to one call with no
	 * device.
	 */
	void (*observe_sample)(void *state, const struct finding_input *input,
			       const struct sample *sample);
	int (*find_in_capture)(struct finding_input *input, const void *state);
};

/* Equally serious findings are shown in this order. Each row names a `struct finding_kind`. */
/* clang-format off */
#define FINDING_KINDS(ROW) \
	ROW(hung_kind) \
	ROW(io_errors_kind) \
	ROW(blocked_kind) \
	ROW(slow_member_kind) \
	ROW(swapping_kind) \
	ROW(throttled_kind) \
	ROW(noisy_neighbour_kind) \
	ROW(stall_kind) \
	ROW(unfinished_kind) \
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
/* Does the same, but also returns 1 if the filter selects a device above or beneath that one. */
int input_choose_stack(struct finding_input *input, uint32_t number);
/* Whether a device beneath this one has events in the trace. */
bool input_has_traced_members(const struct finding_input *input, const struct device *device);
/* Returns a party that lasts as long as the findings, or NULL without memory. */
const struct party *input_keep_party(struct finding_input *input, const struct party *party);

struct time_span {
	int64_t start_ns, end_ns;
};

/* Returns the sample's time, counted from time zero and cut to the user's window. */
struct time_span input_sample_span(const struct finding_input *input, const struct sample *sample);

/*
 * Adds a finding of the input's kind and device, with no text yet. The pointer lasts until the next
 * addition. Returns NULL without memory.
 */
struct finding *finding_add(struct finding_input *input, enum severity severity, int64_t start_ns,
			    int64_t end_ns);

#define DISCARD_ADVICE                                                                             \
	"Some devices serve little else during a discard. Run fstrim at a quiet time, mount "      \
	"without "                                                                                 \
	"`discard`, or lower queue/discard_max_bytes."

/*
 * Names the victim and the culprit of a symptom, from who used its device in its window. If a bulk
 * job only waited for its own I/O, the finding is lowered to info.
 */
void finding_name_parties(struct finding *finding, struct finding_input *input);
/* Makes the row's party the culprit, with its file, how it was found, and advice that fits. */
void finding_blame(struct finding *finding, const struct activity_row *row,
		   struct cell_range range);
void finding_advise_on_resync(struct finding *finding);
/* Returns false for a party whose I/O is really the victim's own, or its array's. */
bool row_may_be_culprit(const struct finding_input *input, const struct activity_row *row,
			const struct party *victim, struct cell_range range);

extern const struct hold_words {
	const char *name, *phrase, *advice;
} hold_words[];

/* `depth` is the number of requests that the device had when the I/O arrived. */
enum hold find_hold(const struct trace_info *info, const struct device *device, bool writes,
		    double depth);
/* Says so if most of the mean latency was such a wait, and adds to the advice. */
void finding_describe_hold(struct finding *finding, const struct trace_info *info, bool writes,
			   const struct traffic_sums *mean);
/* Does the same for all of the device's requests of one class in the finding's window. */
void finding_describe_class_hold(struct finding *finding, const struct finding_input *input,
				 enum io_class class);
