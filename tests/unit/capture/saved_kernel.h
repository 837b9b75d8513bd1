/* What tests/data/subbuffers holds for one kernel. Tests run from the project's root. */
#pragma once

#include "capture/ftrace/schema.h"
#include "capture/waits/translator.h"

#define SAVED_PAGE_BYTES 4096

/*
 * Returns the whole file and a terminator, which the caller frees. Aborts if the file is missing.
 */
uint8_t *saved_file(const char *kernel, const char *name, size_t *size);
/* The caller frees the result. */
struct schema *saved_schema(const char *kernel, bool plugs);
/* It knows the kernel's formats and symbols, and traces vda on one CPU. The caller frees it. */
struct translator *saved_translator(const char *kernel,
				    void (*deliver)(void *arg, const struct side_event *event),
				    void *arg);
