/* These read /proc, /sys and /etc beneath a directory, which tests replace with their own tree. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/util.h"

/* `root` is a descriptor of that directory, and paths are relative to it: "proc/%u/io". */

/* Reads the start of a file as a string, less any last newline. Returns its length, or -1. */
ssize_t sysroot_read(int root, char *text, size_t size, const char *format, ...) PRINTF_LIKE(4, 5);
/* Does the same for the target of a symbolic link. */
ssize_t sysroot_read_link(int root, char *text, size_t size, const char *format, ...)
	PRINTF_LIKE(4, 5);
/* Each returns NULL on failure. */
FILE *sysroot_open_stream(int root, const char *format, ...) PRINTF_LIKE(2, 3);
DIR *sysroot_open_folder(int root, const char *format, ...) PRINTF_LIKE(2, 3);

/* Finds the folder's next entry whose name is a number. `folder` may be NULL. */
bool next_numbered_entry(DIR *folder, uint32_t *number);
void close_folder(DIR *folder);

/* Parses up to `max` numbers separated by spaces. Returns how many there were. */
size_t parse_numbers(const char *text, uint64_t *numbers, size_t max);
