/* Draws stacks as nested boxes, with the parties at the top and the innermost frames beneath. */
#include <stdlib.h>

#include "analyze/views/stacks/stacks.h"
#include "base/map.h"

#define MIN_DRAWN_SHARE 0.0005
/* The narrowest boxes are left out until there are no more than this, which bounds the page. */
#define MAX_BOXES 700

struct flame {
	struct document *doc;
	enum stack_subject subject;
	double whole;
	double min_weight; /* of a box that is drawn */
};

/* Level 0 is the party, and level 1 the outermost frame. Returns NULL past the innermost. */
static const char *frame_at(const json_t *row, size_t level)
{
	const json_t *stack = json_object_get(row, "stack");
	size_t depth = json_array_size(stack);

	if (!level)
		return tree_string(row, "title");
	return level <= depth ? json_string_value(json_array_get(stack, depth - level)) : NULL;
}

static int by_frames(const void *first, const void *second)
{
	for (size_t level = 0;; level++) {
		const char *one = frame_at(*(const json_t *const *)first, level);
		const char *other = frame_at(*(const json_t *const *)second, level);
		int order = one && other ? strcmp(one, other) : !other - !one;

		if (order || !one)
			return order;
	}
}

static double weight_of(const struct flame *flame, const json_t *row)
{
	return tree_number(row, flame->subject == STACKS_OF_WAITS ? "total_ns" : "count");
}

static void open_frame(const struct flame *flame, const char *name, double weight, double above,
		       bool is_function)
{
	bool of_waits = flame->subject == STACKS_OF_WAITS;
	int shade = hash_string(name) % 40;

	markup(flame->doc,
	       "<div tabindex=\"0\" style=\"flex:0 0 %.3f%%\"><span "
	       "style=\"background:hsl(%d,%d%%,72%%)\" "
	       "title=\"%s: %s%s, %s\">%s</span><div class=\"callees\">",
	       100 * weight / above, (of_waits ? 185 : 10) + shade, is_function ? 75 : 15, name,
	       format_figure(of_waits ? TYPE_DURATION : TYPE_COUNT, weight).text,
	       of_waits ? "" : " bios", format_figure(TYPE_SHARE, weight / flame->whole).text,
	       name);
}

/*
 * The rows agree in every level above `level`, and together weigh `above`. Returns how many boxes
 * they make, and only counts them if the flame has no document.
 */
static size_t draw_level(const struct flame *flame, const json_t **rows, size_t count, size_t level,
			 double above)
{
	size_t boxes = 0;

	for (size_t first = 0, end; first < count; first = end) {
		const char *name = frame_at(rows[first], level), *next;
		double weight = weight_of(flame, rows[first]);

		for (end = first + 1; name && end < count && (next = frame_at(rows[end], level)) &&
				      !strcmp(name, next);
		     end++)
			weight += weight_of(flame, rows[end]);
		if (!name || weight < flame->min_weight)
			continue;
		if (flame->doc)
			open_frame(flame, name, weight, above, level);
		boxes += 1 + draw_level(flame, rows + first, end - first, level + 1, weight);
		if (flame->doc)
			markup(flame->doc, "</div></div>\n");
	}
	return boxes;
}

void markup_flame_graph(struct document *doc, const json_t *rows, enum stack_subject subject)
{
	struct flame flame = { NULL, subject };
	size_t count = json_array_size(rows);
	const json_t **sorted;

	for (size_t i = 0; i < count; i++)
		flame.whole += weight_of(&flame, json_array_get(rows, i));
	if (!document_is_html(doc) || !count || flame.whole <= 0)
		return;
	sorted = calloc(count, sizeof(json_t *));
	if (!sorted) {
		document_note(doc, "There was too little memory to draw the flame graph.");
		return;
	}
	for (size_t i = 0; i < count; i++)
		sorted[i] = json_array_get(rows, i);
	qsort(sorted, count, sizeof(json_t *), by_frames);
	flame.min_weight = MIN_DRAWN_SHARE * flame.whole;
	while (draw_level(&flame, sorted, count, 0, flame.whole) > MAX_BOXES)
		flame.min_weight *= 1.5;
	flame.doc = doc;
	markup(doc, "<div class=\"flame\">");
	open_frame(&flame, "all", flame.whole, flame.whole, false);
	draw_level(&flame, sorted, count, 0, flame.whole);
	markup(doc, "</div></div></div>\n");
	free(sorted);
}
