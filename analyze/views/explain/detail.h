/* What is collected about one request, privately to this folder. */
#pragma once

#include "analyze/views/explain/explain.h"
#include "analyze/views/findings/evidence/baseline.h"
#include "base/ranking.h"

enum summary_kind {
	SUMMARY_COMPLETED,
	SUMMARY_UNFINISHED,
	SUMMARY_REQUEUE, /* an R, at `ended_ns` */
	SUMMARY_REISSUE, /* a D after the first, at `ended_ns` */
	SUMMARY_LINK,    /* a repeat, for a merged bio with another `upper_id` */
};

struct request_summary {
	uint64_t id, upper_id, sector;
	int64_t began_ns, ended_ns;
	int64_t issued_ns, queue_ns, service_ns; /* each may be absent; `issued_ns` is the last D */
	const struct device *device;
	const struct party *party;
	uint32_t sectors;
	uint8_t op;   /* enum op */
	uint8_t kind; /* enum summary_kind */
};

/* A range of summaries, in the order of `ended_ns`. */
struct summary_range {
	const struct request_summary *first, *end;
};

#define MAX_DETAIL_BIOS 16
#define MAX_COMPETITORS 16
#define MAX_DETAIL_RETRIES 16
#define MAX_DETAIL_LAYERS 16

/* The requests of one party that competed with the explained request on its device. */
struct competitor {
	const struct party *party; /* NULL for the device's cache flushes */
	uint64_t ahead;            /* they arrived earlier and were served first */
	uint64_t overtook;         /* they arrived later but were served first */
	double while_queued_ns;    /* their service time, while it waited for its first D */
	double while_served_ns;    /* and after that */
};

enum overlap_kind {
	OVERLAP_FLUSH,
	OVERLAP_DISCARD,
	OVERLAP_REQUEUE,
	OVERLAP_KINDS,
};

struct stack_layer {
	struct request_summary summary;
	int level; /* how far beneath the request's own device; negative above it */
};

/* What happened around a request. It may be gathered while that is in flight. Zeroed is empty. */
struct surroundings {
	struct competitor competitors[MAX_COMPETITORS];
	size_t competitor_count;
	struct competitor others; /* the sum of the smallest, once there are too many */
	struct overlapping {
		uint64_t count;
		struct request_summary longest;
	} overlaps[OVERLAP_KINDS];
	struct retry_step {
		int64_t time_ns;
		bool is_issue;
	} retry_steps[MAX_DETAIL_RETRIES];
	size_t retry_step_count;
	uint64_t completions;       /* of other requests, during its life */
	int64_t last_completion_ns; /* the last of those */
	int64_t silence_ns;         /* the longest gap before one of those */
	bool is_partial;            /* early summaries were dropped before it proved slow */
};

struct request_detail {
	struct request request; /* `parts` is NULL */
	const struct party *party;
	enum basis basis;
	const char *file;                   /* may be NULL */
	int64_t median_ns, party_median_ns; /* of its op on its device; may be absent */
	uint64_t asked_id; /* if the user named one that was merged into this; or 0 */
	int64_t last_merge_ns;
	struct member_bio {
		struct part part; /* its pointers are NULL */
		struct bio bio;
	} members[MAX_DETAIL_BIOS];
	size_t member_count;
	struct surroundings around;
	struct stack_layer layers[MAX_DETAIL_LAYERS]; /* from the top, without the request itself */
	size_t layer_count;
	bool has_looked_below;
	/* The request on the lowest device that this one waited for; its `id` is 0 if none did. */
	struct request lower;
	struct surroundings around_lower;
};

/* Starts the detail of a request that has ended. `around` may be NULL. */
void detail_open(struct request_detail *detail, const struct request *request,
		 const struct surroundings *around);
/* Each summary must be offered once, in order. */
void surroundings_absorb(struct surroundings *around, const struct request *request,
			 struct summary_range summaries);

/* Finds the requests that it became on lower devices, among summaries that cover its life. */
void detail_look_below(struct request_detail *detail, struct summary_range summaries);
/* Whether most of its time was spent as `lower`. */
bool detail_waited_below(const struct request_detail *detail);
/* Returns a copy that explains `lower` in place of the request. */
struct request_detail detail_of_lower(const struct request_detail *detail);
/* Finds the requests above it. Summaries may be offered in several runs, in order. */
void detail_look_above(struct request_detail *detail, struct summary_range summaries);

/* Returns the part of the request's queue time that is charged to a competitor. */
double detail_wait_behind(const struct request_detail *detail, const struct competitor *competitor);
/* Returns the longest part of the request's life in which the device completed nothing. */
int64_t detail_silence(const struct request_detail *detail);

struct request_verdict {
	const char *where;           /* "queue", "device", "flush" or "below"; NULL if unknown */
	const struct party *culprit; /* another party that had most of the device; or NULL */
	const char *held_by;         /* the name of what kept it between Q and G, or NULL */
	char sentence[1024];
};

struct request_verdict detail_verdict(const struct request_detail *detail,
				      const struct trace_info *info);

/* Fills `details` with complete copies, slowest first. Free the ranking even if this fails. */
int collector_snapshot(const struct explain_collector *collector, struct ranking *details);
