/* The files that were open during a capture, from NAME.files.jsonl. All strings are sanitized. */
#pragma once

#include "formats/context/extents.h"
#include "formats/context/meta.h"

struct file_holder {
	uint32_t next; /* the file's next holder, or NO_HOLDER */
	uint32_t pid;
	const char *user;       /* may be NULL */
	const char *command;    /* the command line; may be NULL */
	const char *descriptor; /* as lsof writes it: "3r", "4w", "5u" or "mem"; may be NULL */
};

#define NO_HOLDER UINT32_MAX

/* Describes a file as it was last seen. One that is deleted and created again stays one file. */
struct known_file {
	const char *path;
	uint64_t inode;
	uint64_t size;
	uint32_t device; /* of its file system */
	uint32_t first_holder, last_holder;
	bool deleted;
};

struct file_index {
	struct known_file *files; /* `extents` gives indexes into this */
	size_t file_count, file_capacity;
	struct file_holder *holders;
	size_t holder_count, holder_capacity;
	struct extent_set extents;
	/* What iocap could not record, each a whole sentence. */
	const char *notes[32];
	size_t note_count;
};

/* Returns NULL if the capture recorded no files. The meta loads the index once, and owns it. */
const struct file_index *meta_file_index(struct meta *meta);
