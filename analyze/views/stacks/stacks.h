/* `ioparse stacks`: the kernel stacks of submissions or of waits, added up. */
#pragma once

#include "analyze/views/view.h"
#include "base/output.h"
#include "render/document.h"

enum stack_subject {
	STACKS_OF_REQUESTS,
	STACKS_OF_WAITS,
};

/* This is in the order of its enum, and ends with NULL. */
extern const char *const stack_subject_names[];

/*
 * For HTML, this adds "stacks" to the report: { "requests", "waits" }, each a list of rows or null.
 * Its state also serves stacks_describe().
 */
extern const struct section stacks_section;

/* Returns the document of `ioparse stacks`, or NULL without memory. */
json_t *stacks_describe(const void *state, enum stack_subject subject);
extern const struct layout stacks_layout;
/* Writes the document as flamegraph.pl and speedscope read it. Waits are in microseconds. */
void stacks_write_folded(struct output *output, const json_t *root);

/* Draws rows of either subject. It needs no script, and a click on a frame zooms in. */
void markup_flame_graph(struct document *doc, const json_t *rows, enum stack_subject subject);
