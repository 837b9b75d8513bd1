/* One thing that went wrong, and the words that tell it. */
#pragma once

#include <jansson.h>

#include "analyze/analysis.h"
#include "analyze/stats/json.h"
#include "analyze/views/findings/wording.h"

enum severity {
	SEVERITY_INFO,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
};

/* Where the time went, as far as the trace shows. */
enum seat {
	SEAT_UNKNOWN,
	SEAT_QUEUE,
	SEAT_DEVICE, /* and not because it was given more to do */
	SEAT_FLUSH,
	SEAT_NOWHERE_YET, /* the requests never finished */
};

struct finding {
	const struct finding_kind *kind;
	const struct device *device;
	enum severity severity;
	int64_t start_ns, end_ns;

	/* What tells whether two findings are one story, and which is the worse. */
	double latency_ns; /* a stall's length, or an episode's mean; 0 if it is not about time */
	double silence_ns; /* of a stall: the longest time in which nothing completed */
	enum seat seat;
	const struct process *program; /* the one that caused it, or moved most data; or NULL */
	uint64_t unlisted;             /* milder ones like it, that there was no room to keep */
	bool folded;                   /* another finding tells its story */

	json_t *words; /* its other JSON keys; NULL once memory has run out */
};

/* Zeroed is empty. */
struct findings {
	struct finding *list;
	size_t count, capacity;
};

/*
 * Adds a copy, with no words yet. The pointer lasts until the next addition; NULL without memory.
 */
struct finding *findings_add(struct findings *findings, const struct finding *finding);
/* Puts those from `first` on in order, most serious first. */
void findings_sort(struct findings *findings, size_t first);
/* Those not folded, most serious first, as the report's "findings"; NULL without memory. */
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

/* The command that shows more: a view of the finding's device and window, or one request. */
void finding_show_window(struct finding *finding, const struct analysis *analysis, const char *view,
			 const char *flags);
void finding_show_intervals(struct finding *finding, const struct analysis *analysis);
void finding_show_request(struct finding *finding, const struct analysis *analysis, uint64_t id);
