/* The flags that `top` and `files` share. */
#pragma once

#include "analyze/views/usage.h"
#include "parse/command.h"

enum {
	RANKING_SORT = OPTION_LONG_ONLY,
	RANKING_INTERVAL,
	RANKING_LIMIT,
	RANKING_KEYS_END /* a view's own keys start here */
};

#define RANKING_INTERVAL_SPEC                                                                      \
	{                                                                                          \
		RANKING_INTERVAL, "interval", "DURATION", "a table for each interval, from 1ms up" \
	}
#define RANKING_LIMIT_SPEC                                                                         \
	{                                                                                          \
		RANKING_LIMIT, "limit", "N",                                                       \
			"rows in each table; 0 for all (default: 20 in text, else all)"            \
	}

struct ranking_options {
	const char *const *orders; /* NULL-terminated; set this in a zeroed struct */
	int order;
	int64_t interval_ns;
	uint64_t limit;
	bool has_limit;
};

int ranking_options_apply(struct ranking_options *options, int key, const char *argument,
			  struct error *error);
struct usage_options ranking_options_usage(const struct ranking_options *options,
					   enum format format);
