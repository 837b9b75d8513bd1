/* From the names that a user gave to the files that they mean, each once. */
#pragma once

#include <sys/stat.h>

#include "base/string_pool.h"
#include "formats/trace.h"

struct found_file {
	struct trace_file file;
	struct stat status;
};

/* Zeroed is empty. */
struct found_files {
	struct found_file *list;
	size_t count, capacity;
	const char *base_path; /* see trace_base_path() */
	struct string_pool strings;
};

/* Whatever the result, `files` must be cleared. */
int find_files(struct found_files *files, const struct trace_options *options, struct error *error);
void found_files_free(struct found_files *files);
/* Whether that file is among them, under any name. */
bool found_files_include(const struct found_files *files, const struct stat *status);
