/* The kinds of trouble that came and went between two reports. */
#pragma once

#include <jansson.h>

/* { new, gone }, each a list of findings above info; NULL without memory. */
json_t *compare_findings(const json_t *before, const json_t *after);
