/* The views of waits: `ioparse waits`, `ioparse explain --wait`, and the report's section. */
#pragma once

#include "analyze/views/view.h"
#include "render/document.h"

/* A wait's time is its end. It has a device and an operation only if its request is known. */
bool filter_selects_wait(const struct filter *filter, const struct wait *wait);
/* The report also leaves out the tracer's own waits, and those of idle kernel threads. */
bool report_counts_wait(const struct filter *filter, const struct wait *wait);

struct wait_list_options {
	enum format format;
	size_t slowest; /* 0 for all, in the order in which they ended */
	int64_t min_duration_ns;
	unsigned reasons;                        /* a bit for each enum wait_reason; 0 for all */
	bool with_totals, with_list;             /* Only text can have both. */
	const struct table_constants *constants; /* may be NULL */
};

/* Returns NULL without memory. */
void *wait_list_create(const struct trace_info *info, struct output *output,
		       const struct wait_list_options *options);
extern const struct view_type wait_list_view;

/* This explains one wait. It writes nothing, and fails with -ENOENT, if there is no such wait. */
void *wait_explainer_create(const struct trace_info *info, struct output *output,
			    enum format format, uint64_t id);
extern const struct view_type wait_explainer_view;

/* This shows each of a document's "waits", with its chain. */
extern const struct layout explained_wait_layout;

/* This view explains the waits whose IDs are in a JSON array. NULL means a lack of memory. */
struct chosen_waits *chosen_waits_create(const json_t *ids);
extern const struct view_ops chosen_waits_ops;
json_t *chosen_waits_describe(const struct chosen_waits *chosen);
void chosen_waits_free(struct chosen_waits *chosen);

/* This adds the key "waits", which is null for a capture without them. */
extern const struct section waits_section;

/* Shows the report's "waits" as text. */
void show_waits(struct document *doc);
/* Shows the "chain" of the explained wait that is the document's root. */
void show_chain_of_root(struct document *doc);
