/* The inside of struct meta, for the readers in this folder. */
#pragma once

#include "base/string_pool.h"
#include "formats/context/layout.h"
#include "formats/context/meta.h"

struct context_source {
	char *path;
	bool usable;
	bool warned; /* several readers may pass over one damaged line */
};

struct meta {
	struct warnings *warnings;
	struct context_source sources[CONTEXT_FILE_COUNT];
	/* The first usable file's heading, which says what capture this is. */
	json_t *heading;
	const char *heading_path;
	struct map devices; /* number -> its object in the heading */
	struct string_pool strings;

	/* Loaded when first needed. */
	struct task_list *tasks;
	struct file_index *files;
};

void task_list_free(struct task_list *tasks);
void file_index_free(struct file_index *index);
