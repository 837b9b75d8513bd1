/* The parts behind formats/trace.h: finding files, identifying them, and reading ahead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/map.h"
#include "formats/input.h"
#include "formats/trace.h"

#define SET_SUFFIX ".blktrace"

/* A file of a set is named BASE.blktrace.CPU or BASE.CPU, perhaps followed by .zst or .gz. */
struct member_name {
	size_t base_length;
	unsigned cpu;
	bool is_bare; /* it lacks .blktrace, so the name alone proves little */
	bool is_compressed;
};

bool member_name_parse(const char *name, struct member_name *member);

/* Returns the length of NAME if this is NAME.meta.json or another side file, and otherwise 0. */
size_t side_file_base_length(const char *name);

/* Tells whether this is a kernel's name for a block device, such as sda1, nvme0n1 or dm-3. */
bool is_device_name(const char *name);

/* Returns the part after the last slash. */
const char *last_component(const char *path);

struct folder_entry {
	char *path;
	const char *name; /* within `path` */
	char *base;       /* NULL unless it is named like a member of a set */
	struct member_name member;
};

/* A set's members are adjacent and in CPU order, with a plain file before a compressed one. */
struct folder {
	struct folder_entry *entries;
	size_t count, capacity;
};

/* `prefix` is empty or ends with a slash. Whatever the result, the folder must be freed. */
int folder_read(struct folder *folder, const char *prefix);
void folder_free(struct folder *folder);

/* Counts the entries, from `first` on, that are named like one set. Any other file counts as 1. */
size_t folder_group_size(const struct folder *folder, const struct folder_entry *first);
/* Tells whether such a group is a set. For bare names such as trace.0 the content decides. */
bool group_is_set(const struct folder_entry *first, size_t size);
/* Returns the device of the first record in a file of a set, or 0. */
uint32_t file_first_device(const char *path);
/* Tells whether it is a regular file with content that some reader knows. */
bool file_is_trace(const char *path);

struct found_file {
	struct trace_file file;
	struct stat status;
	const char *capture; /* one of `captures`, or NULL outside a set */
};

/* These are the files that the user's names stand for, each once. A zeroed list is empty. */
struct found_files {
	struct found_file *list;
	size_t count, capacity;
	const char **captures; /* the path of each without a suffix, as in trace_base_path() */
	size_t capture_count, capture_capacity;
	const char *folder_prefix; /* of the last folder that stood for its sets, or NULL */
	struct string_pool strings;
};

/* Whatever the result, `files` must be freed. */
int find_files(struct found_files *files, const struct trace_options *options, struct error *error);
void found_files_free(struct found_files *files);
/* Tells whether that file is among them, under any name. */
bool found_files_include(const struct found_files *files, const struct stat *status);

const struct found_files *trace_found_files(const struct trace *trace);

/* Tells whether several of the captures, from that one on, are a flight recorder's dumps. */
bool found_files_have_dumps(const struct found_files *files, size_t first_capture);
/* Returns 1 if the sets from that file on hold two captures of one device, 0 if not, or -ENOMEM. */
int found_files_share_device(const struct found_files *files, size_t first_file);
/* Warns of traces that lie beside a folder's sets, for when the sets hold no I/O. */
void warn_of_other_traces(const struct found_files *files, struct warnings *warnings);

/*
 * Opens `path`, or standard input if that is NULL, and finds its reader. The fields before `file`
 * must be set. An empty file gives no reader, and content that is no trace gives -EMEDIUMTYPE.
 * Whatever the result, the input must be freed.
 */
int input_open(struct input *input, const char *path, const struct reader **reader,
	       struct error *error);

struct attachments;

/*
 * If the input's records have attachments, hides those from its reader. If `options` asks for them
 * and `attachments` is not NULL, keeps them there. Whatever the result, they must be freed.
 */
int attachments_open(struct attachments **attachments, struct input *input,
		     const struct trace_options *options, struct error *error);
void attachments_free(struct attachments *attachments);
/* Is like trace_attachment(). */
const char *attachments_find(const struct attachments *attachments, const char *suffix,
			     const char **name);
/* Opens the attached side stream, and leaves `input` alone if there is none. It never waits. */
int attachments_open_side_stream(struct attachments *attachments, struct input *input);

/* Is like input_open(), but only unpacks the content, and looks for no reader. */
int input_open_stream(struct input *input, const char *path, struct error *error);

/* These are the files NAME.events.CPU. A zeroed side stream has none. */
struct side_stream {
	struct input *inputs;
	size_t count, capacity;
	struct string_pool paths;
	struct source *merged; /* the block events and these; NULL if there are no files */
};

/*
 * Opens the attached stream if `attachments` is not NULL, and else the files at `base_path`. The
 * inputs take their warnings and pipe_wait from `like`. Whatever the result, free `side`.
 */
int side_stream_open(struct side_stream *side, const char *base_path,
		     struct attachments *attachments, const struct input *like,
		     struct source *blocks, struct error *error);
void side_stream_free(struct side_stream *side);

/* Reads a source on another thread, a few batches ahead of the consumer. */
struct prefetch;

struct prefetch_options {
	struct workers *workers;
	struct source *source;               /* must be no pipe, and must outlive the prefetch */
	double (*progress)(const void *arg); /* called on that thread */
	const void *arg;
};

/* Returns NULL without memory, and the caller then reads by itself. */
struct prefetch *prefetch_start(const struct prefetch_options *options);
void prefetch_free(struct prefetch *prefetch);

/* Works like trace_read(). After the end or an error, no other thread touches the source. */
int prefetch_read(struct prefetch *prefetch, const struct event **events, struct error *error);
/* Returns what `progress` returned when the latest batch was filled. */
double prefetch_progress(const struct prefetch *prefetch);
