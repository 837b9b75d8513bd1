/* The files of one folder, grouped into sets of per-CPU files. */
#pragma once

#include "base/error.h"
#include "formats/naming/file_name.h"

struct folder_entry {
	char *path;
	const char *name; /* within `path` */
	char *base;       /* NULL unless it is named like a member of a set */
	struct member_name member;
};

/* The members of a set are adjacent, by CPU, and each CPU's plain file is before its packed one. */
struct folder {
	struct folder_entry *entries;
	size_t count, capacity;
};

/* `prefix` is empty or ends with a slash. Whatever the result, the folder must be cleared. */
int folder_read(struct folder *folder, const char *prefix);
void folder_free(struct folder *folder);

/* How many entries, from `first` on, are named like one set. Any other file stands alone. */
size_t folder_group_size(const struct folder *folder, const struct folder_entry *first);
/* Whether such a group is a set. Bare names such as trace.0 are judged by the files' content. */
bool group_is_set(const struct folder_entry *first, size_t size);
/* Whether it is a regular file with content that some reader knows. */
bool file_is_trace(const char *path);
