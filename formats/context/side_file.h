/* Reads a context file. A side file is a heading and then records, one JSON object to a line. */
#pragma once

#include "formats/context/meta_private.h"

struct side_file;

/* The whole of NAME.meta.json or a side file's first line. If unreadable, NULL and a warning. */
json_t *context_read_heading(struct meta *meta, enum context_file kind);

/* Opens it at its first record. NULL if it is not usable. */
struct side_file *side_file_open(struct meta *meta, enum context_file kind);
void side_file_free(struct side_file *file);

/*
 * The next record, which lasts until the next call, or NULL at the end. Damaged lines are skipped
 * with a warning; a last line that a kill cut short is skipped without one. Lines that do not hold
 * the text `needed` are skipped unparsed, unless that is NULL.
 */
const json_t *side_file_next(struct side_file *file, const char *needed);

/* Warns, once for each file, that the latest record could not be used. */
void side_file_reject(struct side_file *file, const char *reason);

bool record_is(const json_t *record, const char *type);
