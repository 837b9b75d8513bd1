/*
 * Makes files that only their owner can read, who under sudo is the user who ran it. They are made
 * under hidden names and then renamed, so that no symbolic link is followed and nothing is
 * replaced before all of them exist.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct folder;

/* With `may_create`, the last part of the path is made if it is missing. */
int folder_open(struct folder **folder, const char *path, bool may_create, struct error *error);
/* Removes the files that were never published, and the folder too if it was made for them. */
void output_folder_free(struct folder *folder);

const char *folder_path(const struct folder *folder);
int folder_descriptor(const struct folder *folder);

/* Returns a descriptor, which the caller closes, or a negative errno. */
int folder_create(struct folder *folder, const char *name, struct error *error);
/* Gives a file this content, atomically. */
int folder_replace(struct folder *folder, const char *name, const char *text, size_t length,
		   struct error *error);
/* Gives the files their names. Those made later get theirs at once. */
int folder_publish(struct folder *folder, struct error *error);
/* Whether a file of this name was made through `folder`. */
bool folder_has_made(const struct folder *folder, const char *name);

/* Says that `doing` ("write") the file failed with errno `code`, and yields -code. */
int folder_failure(const struct folder *folder, int code, const char *doing, const char *name,
		   struct error *error);
