/* The file sink writes a file for each target and CPU, and the context's files beside them. */
#pragma once

#include "capture/context/context.h"
#include "capture/output/folder.h"
#include "capture/output/sink.h"
#include "capture/system/targets.h"

struct file_sink;

/* Everything pointed to must outlive the sink. */
struct file_sink_options {
	const char *folder;
	bool may_create_folder;
	const char *name; /* NULL to call each target's files after it, as blktrace does */
	const struct targets *targets;
	size_t cpu_count;
	bool compress;
};

/* Nothing shows in the folder until file_sink_publish(). sink_free() frees the result. */
int file_sink_open(struct file_sink **files, const struct file_sink_options *options,
		   struct error *error);
struct sink *file_sink_base(struct file_sink *files);
struct output_folder *file_sink_folder(struct file_sink *files);
struct context_output file_sink_context_output(struct file_sink *files);

/* Gives the files their names, and removes any old capture of this name. */
int file_sink_publish(struct file_sink *files, struct error *error);
/* Writes the arguments that name this capture to ioparse, quoted for a shell. */
void file_sink_describe(const struct file_sink *files, char *text, size_t size);
