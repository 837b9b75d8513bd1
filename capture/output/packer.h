/* Compresses each chunk as a zstd frame of its own, so that a file is whole after every write. */
#pragma once

#include <sys/types.h>

struct packer;

struct packer *packer_create(void);
void packer_free(struct packer *packer);

/*
 * Writes at most CHUNK_BYTES, as they are if `packer` is NULL. Returns how many bytes that took, or
 * a negative errno.
 */
ssize_t packer_write(struct packer *packer, int fd, const void *bytes, size_t length);
