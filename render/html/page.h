/* The frame of every page: its head, style sheet and script. */
#pragma once

#include "render/html/markup.h"

/* Everything up to the content of <main>. */
void page_begin(struct output *output, const char *title, const char *subject);
/* `items` holds sentences, or warnings. */
void page_list(struct output *output, const json_t *items);
/* The same in a coloured box, unless there are none. */
void page_notice(struct output *output, const char *severity, const char *title,
		 const json_t *items);
/* Says that a list was cut short, if it was. */
void page_more(struct output *output, size_t count, size_t shown);
/* Returns the output's failure. */
int page_end(struct output *output);
