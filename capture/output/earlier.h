/* An earlier capture of the name that a new one is about to take. */
#pragma once

#include "capture/output/folder.h"

/* Its files. Zeroed is empty. */
struct earlier {
	char **names;
	size_t count, capacity;
};

/* Adds the files of the capture `name`. Fails if an iocap is still writing them. */
int earlier_find(struct earlier *earlier, const struct folder *folder, const char *name,
		 struct error *error);
/* Removes those that the new capture has not replaced. */
void earlier_remove(const struct earlier *earlier, const struct folder *folder);
void earlier_free(struct earlier *earlier);

/* Shows other iocaps that the file is in use, for as long as it is open. */
void mark_as_in_use(int fd);
