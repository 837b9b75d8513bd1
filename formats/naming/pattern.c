#include "formats/naming/pattern.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "formats/naming/file_name.h"

bool is_pattern(const char *path)
{
	return strpbrk(path, "*?[");
}

/* A folder that exists stands for itself, though it be called "run[1]". */
int pattern_match(const char *path, glob_t *matches)
{
	const char *name = last_component(path);
	char pattern[2 * PATH_MAX], *end = pattern;

	snprintf(pattern, sizeof(pattern), "%.*s", (int)(name - path), path);
	if (access(pattern, F_OK))
		return glob(path, 0, NULL, matches);
	for (; path < name; *end++ = *path++)
		if (strchr("*?[\\", *path))
			*end++ = '\\';
	memcpy(end, name, strlen(name) + 1);
	return glob(pattern, 0, NULL, matches);
}
