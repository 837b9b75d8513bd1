/* A capture on disk: a file for each target and CPU, and the context's files beside them. */
#pragma once

#include "capture/context/context.h"
#include "capture/output/sink.h"
#include "capture/targets.h"

struct files;

/* Everything pointed to must outlive the files. */
struct files_options {
	const char *folder;
	bool may_create_folder;
	const char *name; /* NULL to call each target's files after it, as blktrace does */
	const struct targets *targets;
	size_t cpu_count;
	bool compress;
};

/* Nothing shows in the folder until files_publish(). The sink's `destroy` frees the files. */
int files_open(struct files **files, const struct files_options *options, struct error *error);
struct sink *files_sink(struct files *files);
struct context_output files_context_output(struct files *files);

/* Replaces all of any earlier capture of this name. */
int files_publish(struct files *files, struct error *error);
/* The words that name this capture to ioparse, quoted for a shell. */
void files_describe(const struct files *files, char *text, size_t size);
