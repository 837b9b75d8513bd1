/* The columns of each tool that `ioparse iostat` stands in for. */
#pragma once

#include "analyze/views/iostat/activity.h"
#include "render/table.h"

#define STYLE_MAX_COLUMNS 40

struct style_column {
	struct column column;
	enum figure figure;
	unsigned ops;    /* a bit for each enum op */
	bool cumulative; /* since the first interval, not of the latest */
};

struct iostat_style {
	const struct style_column *columns; /* ends with a zeroed row */
	bool p99;                           /* a last column of it */
	bool averages;                      /* text ends with a row for each device, as in sar */
	bool machine_totals;                /* all disks together, as in vmstat -D */
};

/* In the same order. The names end with NULL, and the first is the default. */
extern const char *const iostat_style_names[];
extern const struct iostat_style iostat_styles[];
