/* A request as a row of a table. */
#pragma once

#include "analyze/track/block/lifecycle.h"
#include "render/table.h"

struct request_rows;

struct request_rows_options {
	enum format format;
	bool with_file;
	bool unfinished_only; /* text then shows stage and age in place of the times that are absent
			       */
};

struct request_rows *request_rows_open(struct output *output,
				       const struct request_rows_options *options);
/* Does not follow `parts`, so a copy of a request will do. `file` may be NULL. */
int request_rows_add(struct request_rows *rows, const struct request *request, const char *file);
int request_rows_finish(struct request_rows *rows, const struct warnings *warnings);
void request_rows_free(struct request_rows *rows);
