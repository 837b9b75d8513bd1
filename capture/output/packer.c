#include "capture/output/packer.h"

#include <zstd.h>

#include "capture/output/sink.h"

#define LEVEL 1

struct packer {
	ZSTD_CCtx *zstd;
	uint8_t frame[ZSTD_COMPRESSBOUND(CHUNK_BYTES)];
};

struct packer *packer_create(void)
{
	struct packer *packer = malloc(sizeof(*packer));

	if (packer && (packer->zstd = ZSTD_createCCtx()))
		return packer;
	free(packer);
	return NULL;
}

void packer_free(struct packer *packer)
{
	if (packer)
		ZSTD_freeCCtx(packer->zstd);
	free(packer);
}

ssize_t packer_write(struct packer *packer, int fd, const void *bytes, size_t length)
{
	if (packer) {
		length = ZSTD_compressCCtx(packer->zstd, packer->frame, sizeof(packer->frame),
					   bytes, length, LEVEL);
		if (ZSTD_isError(length))
			return -ENOMEM;
		bytes = packer->frame;
	}
	return write_fully(fd, bytes, length) ?: (ssize_t)length;
}
