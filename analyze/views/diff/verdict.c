/* Whether a device became slower or faster, and whether the queue or the device is the cause. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyze/views/diff/pair.h"

/* The tail is noisier than the mean, so it must move further. */
#define MIN_NOTABLE_TAIL_CHANGE 0.5
/* A place is named as the cause only if it explains this much of the change. */
#define MIN_EXPLAINED_SHARE 0.5
/* From this share of busy time on, requests queue behind a slow device. */
#define MIN_BUSY_SHARE 0.5
#define MIN_LOAD_GROWTH 1.5

/* Causes are looked for the same way in either direction: from the fast side to the slow one. */
struct shift {
	const struct device_pair *pair;
	enum side fast, slow;
	const char *figure; /* This is "mean" or "p99". */
};

static double time_of(const struct shift *shift, enum side side, const char *span)
{
	return pair_latency(shift->pair, side, span, shift->figure);
}

static double growth(const struct shift *shift, const char *span)
{
	return time_of(shift, shift->slow, span) / time_of(shift, shift->fast, span);
}

static double growth_at(const struct shift *shift, const char *path)
{
	return tree_find_number(shift->pair->devices[shift->slow], path) /
	       tree_find_number(shift->pair->devices[shift->fast], path);
}

/* Few requests have a flush time, so its mean is spread over all of them. */
static double contribution(const struct shift *shift, enum side side, const char *span)
{
	double share = pair_latency(shift->pair, side, span, "count") /
		       pair_latency(shift->pair, side, "total", "count");

	if (!(share > 0))
		return 0;
	return time_of(shift, side, span) * (strcmp(shift->figure, "mean") ? 1 : MIN(share, 1));
}

static bool explains(const struct shift *shift, const char *span)
{
	return contribution(shift, shift->slow, span) - contribution(shift, shift->fast, span) >=
	       MIN_EXPLAINED_SHARE * (time_of(shift, shift->slow, "total") -
				      time_of(shift, shift->fast, "total"));
}

/* Behind a busy device the queue grows in step with the service time, and is not to blame. */
static bool queue_follows_device(const struct shift *shift)
{
	return tree_find_number(shift->pair->devices[shift->slow], "busy_share") >=
		       MIN_BUSY_SHARE &&
	       log(growth(shift, "service")) >= MIN_EXPLAINED_SHARE * log(growth(shift, "total"));
}

static bool layer_explains(const struct shift *shift)
{
	json_t *const *devices = shift->pair->devices;

	return tree_find_number(tree_find(devices[shift->slow], "added_ns"), shift->figure) -
		       tree_find_number(tree_find(devices[shift->fast], "added_ns"),
					shift->figure) >=
	       MIN_EXPLAINED_SHARE * (time_of(shift, shift->slow, "total") -
				      time_of(shift, shift->fast, "total"));
}

static const char *find_place(const struct shift *shift)
{
	if (strcmp(shift->pair->span, "total") != 0)
		return "device";
	if (layer_explains(shift))
		return "layer";
	if (isnan(growth(shift, "queue")) || isnan(growth(shift, "service")))
		return NULL;
	if (explains(shift, "flush"))
		return "flush";
	if (explains(shift, "service") || queue_follows_device(shift))
		return "device";
	return explains(shift, "queue") ? "queue" : "mixed";
}

struct phrase {
	char text[256];
};

static struct phrase from_to(const struct shift *shift, const char *span)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%s time went from %s to %s", span,
		 format_figure(TYPE_DURATION, fmax(time_of(shift, BEFORE, span), 0)).text,
		 format_figure(TYPE_DURATION, fmax(time_of(shift, AFTER, span), 0)).text);
	return phrase;
}

/* A device that gets more or larger requests at once is slower through no fault of its own. */
static struct phrase mention_load(const struct shift *shift)
{
	static const struct {
		const char *path;
		enum value_type type;
		const char *words;
	} loads[] = {
		{ "request_bytes.mean", TYPE_BYTES, "mean size of requests" },
		{ "depth.device.mean", TYPE_NUMBER, "depth in the device" },
	};
	/* At an unchanged rate, a slower device holds more requests: that is effect, not cause. */
	size_t count = growth_at(shift, "iops") >= 1 + MIN_NOTABLE_CHANGE ? ARRAY_SIZE(loads) : 1;
	json_t *const *devices = shift->pair->devices;
	struct phrase phrase = { "" };

	for (size_t i = 0; i < count && !phrase.text[0]; i++)
		if (growth_at(shift, loads[i].path) >= MIN_LOAD_GROWTH)
			snprintf(phrase.text, sizeof(phrase.text),
				 " The load may be why: the %s went from %s to %s.", loads[i].words,
				 FIGURE(loads[i].type, devices[BEFORE], loads[i].path),
				 FIGURE(loads[i].type, devices[AFTER], loads[i].path));
	return phrase;
}

static json_t *explain_place(const struct shift *shift, const char *where, const char *opening)
{
	if (!where && tree_find(shift->pair->devices[AFTER], "added_ns"))
		return json_sprintf("%s This layer's own time does not explain it.", opening);
	if (!where)
		return json_sprintf("%s The events cannot tell queue from device.", opening);
	if (strcmp(shift->pair->span, "total") != 0)
		return json_sprintf("%s That is in the device; time in the queue is unknown.%s",
				    opening, mention_load(shift).text);
	if (!strcmp(where, "device"))
		return json_sprintf("%s The change is in the device: %s%s.%s", opening,
				    from_to(shift, "service").text,
				    explains(shift, "service") ? "" : ", and queueing followed",
				    mention_load(shift).text);
	if (!strcmp(where, "layer"))
		return json_sprintf("%s The change is in this layer, not in the devices beneath.",
				    opening);
	if (!strcmp(where, "flush"))
		return json_sprintf("%s The change is in waiting for cache flushes.", opening);
	return json_sprintf("%s The change is %s: %s, and %s.", opening,
			    strcmp(where, "queue") ? "in no one place" : "in the queue",
			    from_to(shift, "queue").text, from_to(shift, "service").text);
}

static json_t *verdict(const struct device_pair *pair, const char *direction, const char *where,
		       json_t *summary)
{
	return json_pack("{ss ss? ss? so}", "device", pair->title, "direction", direction, "where",
			 where, "summary", summary);
}

static json_t *judge_shift(const struct shift *shift)
{
	const struct device_pair *pair = shift->pair;
	const char *direction = shift->slow == AFTER ? "slower" : "faster";
	const char *where = find_place(shift);
	char opening[512];

	snprintf(opening, sizeof(opening), "%s on %s became %s: %s %s.",
		 strcmp(shift->figure, "mean") ? "The slowest requests" : "Requests", pair->title,
		 direction, shift->figure, from_to(shift, pair->span).text);
	return verdict(pair, direction, where, explain_place(shift, where, opening));
}

static struct shift shift_of(const struct device_pair *pair, const char *figure)
{
	bool slower = pair_latency(pair, AFTER, pair->span, figure) >
		      pair_latency(pair, BEFORE, pair->span, figure);

	return (struct shift){ pair, slower ? BEFORE : AFTER, slower ? AFTER : BEFORE, figure };
}

json_t *pair_judge(const struct device_pair *pair)
{
	struct shift mean, tail;

	if (!pair->span)
		return verdict(
			pair, NULL, NULL,
			json_sprintf("Latency on %s is not known on both sides.", pair->title));
	mean = shift_of(pair, "mean");
	tail = shift_of(pair, "p99");
	if (growth(&mean, pair->span) >= 1 + MIN_NOTABLE_CHANGE)
		return judge_shift(&mean);
	if (growth(&tail, pair->span) >= 1 + MIN_NOTABLE_TAIL_CHANGE)
		return judge_shift(&tail);
	return verdict(pair, "same", NULL,
		       json_sprintf("Latency on %s is about the same: mean %s.", pair->title,
				    from_to(&mean, pair->span).text));
}
