/* Wildcards that the shell did not expand. */
#pragma once

#include <glob.h>
#include <stdbool.h>

bool is_pattern(const char *path);
/* As glob(). `path` is shorter than PATH_MAX. */
int pattern_match(const char *path, glob_t *matches);
