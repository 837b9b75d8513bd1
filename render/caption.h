/* What a report covers, in the words that its text and its HTML share. */
#pragma once

#include <jansson.h>

struct caption {
	char text[512];
};

/* "15,418 events in 2.12 s" */
struct caption caption_extent(const json_t *report);
/* "process fio or dd, from 1.000 s to 2.000 s" */
struct caption caption_filter(const json_t *report);
/* What it means that there are no findings. */
const char *caption_no_findings(const json_t *report);
/* Why the stack's times do not add up, or NULL if they should. */
const char *caption_stack(const json_t *report);
