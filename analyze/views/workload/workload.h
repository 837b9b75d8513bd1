/* The view of `ioparse workload`: how much data each device's I/O touches, and how often again. */
#pragma once

#include "analyze/views/view.h"
#include "render/document.h"

/* This adds the key "workload", with the devices' figures, to the report's page. */
extern const struct section workload_section;

/* Returns NULL without memory. */
void *workload_view_create(const struct trace_info *info, struct output *output,
			   enum format format);
extern const struct view_type workload_view;

/* Shows the report's "workload". */
void show_cache_sizes(struct document *doc);
