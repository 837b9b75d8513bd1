/* Which file a request read or wrote, by the extents that `iocap --files` recorded. */
#pragma once

#include "analyze/analysis.h"

/*
 * The sanitized path of the file that holds most of its sectors, or NULL if no known file holds
 * any. It lasts as long as the analysis.
 */
const char *request_file_path(const struct analysis *analysis, const struct request *request);
