/* Undoes what terminals, mail, web pages and people do to a line. */
#pragma once

#include "formats/import/text/scan.h"

#define MAX_LINE_BYTES 8192

/* The result has no blanks at either end. It lies in `line` or in `copy`. */
struct span tidy_line(struct span line, char copy[MAX_LINE_BYTES]);
/* Cuts off the last remark such as "<--- slow" or "# here", and returns whether there was one. */
bool drop_remark(struct span *line);
