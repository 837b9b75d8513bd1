/* Documents as one self-contained page each. Both return 0 or the output's failure. */
#pragma once

#include <jansson.h>

#include "base/output.h"

/* The report must have been built with its charts. */
int render_report_html(struct output *output, const json_t *report);
int render_diff_html(struct output *output, const json_t *diff);
