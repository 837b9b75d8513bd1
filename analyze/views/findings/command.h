/* Command lines about the trace under analysis, fit to paste into a shell. */
#pragma once

#include <jansson.h>

#include "analyze/analysis.h"

/*
 * "ioparse VIEW TRACE ARGUMENTS" as a JSON string, or NULL without memory. A trace that came from
 * standard input is called TRACE.
 */
json_t *command_line(const struct analysis *analysis, const char *view, const char *arguments);

struct selection {
	char text[96];
};

/* "--device 8,0 --start 1.165s --end 3.222s", rounded outwards, and open at the trace's ends. */
struct selection command_selection(const struct analysis *analysis, const struct device *device,
				   int64_t start_ns, int64_t end_ns);
