/* A diff's document as text and CSV. Each returns 0 or a negative errno. */
#pragma once

#include <jansson.h>

#include "base/output.h"

int render_diff_text(struct output *output, const json_t *root);
int render_diff_csv(struct output *output, const json_t *root);
