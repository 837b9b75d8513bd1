/* The charts of the HTML report: a section that records them, and the part that draws them. */
#pragma once

#include "analyze/views/view.h"
#include "render/document.h"

/* This adds "charts" (see recorder.h) to some devices, preferring those that "findings" names. */
extern const struct section charts_section;
/* This adds "blocked" (see blocked.c) if the capture has waits. It reads the report's "waits". */
extern const struct section blocked_section;

static inline bool device_has_charts(const json_t *device)
{
	return tree_find(device, "charts");
}

/* Encloses one device's part of a section, which the script may hide. A title can fold it. */
void markup_begin_device(struct document *doc, const json_t *device, const char *name,
			 bool has_title);
void markup_end_device(struct document *doc, bool has_title);

void show_timeline(struct document *doc);
/* Tells whether the timeline has an element "place-N" for finding N, which counts from 1. */
bool timeline_marks_finding(const json_t *report, size_t number);
