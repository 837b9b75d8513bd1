/* Which files a request read or wrote, by the extents that `iocap --files` recorded. */
#pragma once

#include "analyze/analysis.h"

/* `file` is an index into the capture's files, or NO_FILE. Returns 0 to go on. */
typedef int request_file_visitor(void *arg, uint32_t file, uint32_t sectors, bool is_metadata);

/* Visits each run of the request's sectors that has one owner. The capture must have files. */
int request_files_visit(const struct analysis *analysis, const struct request *request,
			request_file_visitor *visit, void *arg);

/*
 * The sanitized path of the file that holds most of its sectors, or NULL if no known file holds
 * any. It lasts as long as the analysis.
 */
const char *request_file_path(const struct analysis *analysis, const struct request *request);
