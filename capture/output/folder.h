/*
 * An output folder creates files that only their owner can read. Under sudo, the owner is the user
 * who ran it. Files are created under hidden names and then renamed, so that no symbolic link is
 * followed and nothing is replaced before all of them exist.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct output_folder;

/* With `may_create`, the last part of the path is made if it is missing. */
int output_folder_open(struct output_folder **folder, const char *path, bool may_create,
		       struct error *error);
/* Removes the files that were never published, and the folder too if it was made for them. */
void output_folder_free(struct output_folder *folder);

const char *output_folder_path(const struct output_folder *folder);
int output_folder_descriptor(const struct output_folder *folder);

/* Returns a descriptor, which the caller closes, or a negative errno. */
int output_folder_create(struct output_folder *folder, const char *name, struct error *error);
/* Gives a file this content, atomically. */
int output_folder_replace(struct output_folder *folder, const char *name, const char *text,
			  size_t length, struct error *error);
/* Gives the files their names. Files created later get theirs at once. */
int output_folder_publish(struct output_folder *folder, struct error *error);
/* Returns whether a file of this name was created through `folder`. */
bool output_folder_has_made(const struct output_folder *folder, const char *name);

/* Returns the name of the file that was created after `index` others, or NULL. */
const char *output_folder_made_file(const struct output_folder *folder, size_t index);
/* Removes the files that were created through `folder`, even published ones. */
void output_folder_remove_made(struct output_folder *folder);

/* Says that `doing` ("write") the file failed with errno `code`, and returns -code. */
int output_folder_failure(const struct output_folder *folder, int code, const char *doing,
			  const char *name, struct error *error);

/* An old capture is one that has the name that a new capture is about to take. */

/* This lists its files. A zeroed list is empty. */
struct old_capture {
	char **names;
	size_t count, capacity;
};

/* Adds the files of the capture `name`. Fails if an iocap is still writing them. */
int old_capture_find(struct old_capture *old, const struct output_folder *folder, const char *name,
		     struct error *error);
/* Removes the old files that the new capture has not replaced. */
void old_capture_remove(const struct old_capture *old, const struct output_folder *folder);
void old_capture_free(struct old_capture *old);

/* Shows other iocaps that the file is in use, for as long as it is open. */
void mark_as_in_use(int fd);
