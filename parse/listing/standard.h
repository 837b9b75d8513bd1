/* blkparse's default lines, put together from text that is prepared once. */
#pragma once

#include "base/output.h"
#include "parse/listing/fields.h"

#define RWBS_COMBINATIONS 512

struct standard_lines {
	struct {
		char text[RWBS_MAX_LETTERS + 1];
		uint8_t length;
	} rwbs_columns[RWBS_COMBINATIONS];
	char action_columns[BLOCK_EVENT_KINDS][4];
	uint64_t second_start_ns;
	struct snippet seconds; /* "   12." */
};

void standard_lines_init(struct standard_lines *lines);

/* `columns` is source_columns() of the event, whose action must have letters. */
void standard_print(struct standard_lines *lines, struct output *output,
		    const struct snippet *columns, const struct line *line);
/* For EVENT_MESSAGE and EVENT_LOST. */
void standard_print_message(struct standard_lines *lines, struct output *output,
			    const struct snippet *columns, const struct line *line);
