#include "analyze/views/diff/pair.h"

#include <stdio.h>
#include <string.h>

#include "analyze/views/diff/settings.h"
#include "base/text.h"

static const char *find_span(const struct pair *pair)
{
	static const char *const spans[] = { "total", "service" };

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++)
		if (pair_latency(pair, BEFORE, spans[i], "mean") >= 0 &&
		    pair_latency(pair, AFTER, spans[i], "mean") >= 0)
			return spans[i];
	return NULL;
}

static void name_pair(struct pair *pair)
{
	char titles[SIDES][48];

	for (int side = 0; side < SIDES; side++) {
		const char *title = report_device_title(pair->devices[side]);

		text_sanitize(titles[side], sizeof(titles[side]), title, strlen(title));
	}
	if (strcmp(titles[BEFORE], titles[AFTER]) != 0)
		snprintf(pair->title, sizeof(pair->title), "%s (was %s)", titles[AFTER],
			 titles[BEFORE]);
	else
		snprintf(pair->title, sizeof(pair->title), "%s", titles[AFTER]);
}

struct pair pair_make(json_t *before, json_t *after)
{
	struct pair pair = { { before, after } };

	pair.span = find_span(&pair);
	name_pair(&pair);
	return pair;
}

json_t *pair_describe(const struct pair *pair, double fail_over)
{
	static const char *const kept[] = { "device", "name", "histograms_ns", NULL };
	const struct json_member members[] = {
		{ "title", json_string(pair->title) },
		{ "verdict", pair_judge(pair) },
		{ "settings", compare_settings(json_at(pair->devices[BEFORE], "settings"),
					       json_at(pair->devices[AFTER], "settings")) },
		{ "figures", pair_compare_figures(pair, fail_over) },
		{ "span", json_name(pair->span) },
		{ "before", json_pick(pair->devices[BEFORE], kept) },
		{ "after", json_pick(pair->devices[AFTER], kept) },
	};

	return json_object_of(members);
}
