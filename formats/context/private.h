/* The inside of struct meta, and the reading of side files, for this folder alone. */
#pragma once

#include "base/map.h"
#include "formats/context/layout.h"
#include "formats/context/meta.h"
#include "formats/context/resources.h"

struct context_source {
	char *path;                /* as messages call it */
	const char *attached_path; /* what to open in its place, or NULL */
	bool usable;
	bool warned; /* several readers may pass over one damaged line */
};

struct meta {
	struct warnings *warnings;
	struct context_source sources[CONTEXT_FILE_COUNT];
	/* The first usable file's heading, which says what capture this is. */
	json_t *heading;
	json_t *first_heading; /* kept for its users, once meta_refresh() has replaced it */
	const char *heading_path;
	struct map devices; /* number -> its object in the heading */
	struct string_pool strings;
	void (*rewrite)(void *arg, json_t *record); /* may be NULL */
	void *rewrite_arg;

	/* These are loaded when first needed. */
	struct task_list *tasks;
	struct file_index *files;
};

void task_list_free(struct task_list *tasks);
void file_index_free(struct file_index *index);

/* A side file is a heading and then records, one JSON object to a line. */
struct side_file;

/* Reads all of NAME.meta.json, or a side file's first line. If it cannot, warns and gives NULL. */
json_t *context_read_heading(struct meta *meta, enum context_file kind);

/* Opens the file at its first record. Returns NULL if it is not usable. */
struct side_file *side_file_open(struct meta *meta, enum context_file kind);
void side_file_free(struct side_file *file);

/*
 * Returns the next record, which lasts until the next call, or NULL at the end. Damaged lines are
 * skipped with a warning; a last line that a kill cut short is skipped without one. Lines that do
 * not hold the text `needed` are skipped unparsed, unless that is NULL.
 */
const json_t *side_file_next(struct side_file *file, const char *needed);

/* Warns, once for each file, that the latest record could not be used. */
void side_file_reject(struct side_file *file, const char *reason);

bool record_is(const json_t *record, const char *type);

/* Adds a `cgroup` record. Returns false if it has no path, or if the sample holds too many. */
bool resources_add_cgroup(struct resources *resources, const json_t *record,
			  struct string_pool *strings);
/* Adds a `growth` record. Returns false if the sample holds too many. */
bool resources_add_growth(struct resources *resources, const json_t *record);
/* Takes the machine and the arrays from the `sample` record. Returns false without memory. */
bool resources_close(struct resources *resources, const json_t *record,
		     struct string_pool *strings);
/* Empties it for the next sample. */
void resources_free(struct resources *resources);
