/* The report's document in each format. A failed write is remembered by the output. */
#pragma once

#include <jansson.h>

#include "base/output.h"

/* Any document, indented. Returns 0 or a negative errno, as do the others. */
int render_json(struct output *output, const json_t *root);
int render_report_text(struct output *output, const json_t *root);
int render_report_csv(struct output *output, const json_t *root);
