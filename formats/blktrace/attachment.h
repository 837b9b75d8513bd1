/*
 * A capture that goes through a pipe or over the network takes its other files along as
 * attachments, in parts. docs/context-files.md has the format.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_ATTACHMENT_SUFFIX_BYTES 32 /* with the terminator */
#define MAX_PART_DATA_BYTES (32 * 1024)
#define MAX_PART_BYTES (64 + MAX_PART_DATA_BYTES)
#define MAX_ATTACHED_META_BYTES (16 << 20)

/* In a pipe, a part is the payload of a note that names this thread, which cannot exist. */
#define ATTACHMENT_PID UINT32_MAX

struct attachment_part {
	const char *suffix; /* what follows the capture's name, such as ".meta.json" */
	uint64_t offset;    /* of the data in the file */
	const uint8_t *data;
	size_t length;
	/* The meta file is sent again and again, whole. This marks the end of one version. */
	bool is_last;
};

enum attachment_kind {
	ATTACHMENT_UNKNOWN, /* from a newer iocap; it is skipped */
	ATTACHMENT_META,
	ATTACHMENT_SIDE_FILE,
	ATTACHMENT_SIDE_STREAM,
};

/* Any suffix that is known is safe as part of a file's name. */
enum attachment_kind attachment_kind_of(const char *suffix);

/* Writes at most MAX_PART_BYTES, and returns how many. */
size_t attachment_encode(uint8_t *target, const struct attachment_part *part);
/* Returns false if the bytes are no part. The part points into them. */
bool attachment_decode(const uint8_t *bytes, size_t length, struct attachment_part *part);
