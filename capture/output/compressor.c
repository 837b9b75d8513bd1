#include "capture/output/sink.h"

#include <zstd.h>

#define LEVEL 1

struct compressor {
	ZSTD_CCtx *zstd;
	uint8_t frame[ZSTD_COMPRESSBOUND(CHUNK_BYTES)];
};

struct compressor *compressor_create(void)
{
	struct compressor *compressor = malloc(sizeof(*compressor));

	if (compressor && (compressor->zstd = ZSTD_createCCtx()))
		return compressor;
	free(compressor);
	return NULL;
}

void compressor_free(struct compressor *compressor)
{
	if (compressor)
		ZSTD_freeCCtx(compressor->zstd);
	free(compressor);
}

ssize_t compressor_write(struct compressor *compressor, int fd, const void *bytes, size_t length)
{
	if (compressor) {
		length = ZSTD_compressCCtx(compressor->zstd, compressor->frame,
					   sizeof(compressor->frame), bytes, length, LEVEL);
		if (ZSTD_isError(length))
			return -ENOMEM;
		bytes = compressor->frame;
	}
	return write_fully(fd, bytes, length) ?: (ssize_t)length;
}
