/* Undoes compression and wide encodings as the bytes stream past. */
#pragma once

#include "base/warnings.h"
#include "formats/stream/stream.h"

#define PACKING_SIGNATURE_BYTES 4

/* One call's work. The packing moves `input` and `output` past what it used and made. */
struct unpacking {
	const uint8_t *input, *input_end;
	uint8_t *output, *output_end;
	bool is_whole;     /* the input could rightly end here */
	const char *fault; /* set if the input is damaged */
};

struct packing {
	const char *name;
	bool (*recognises)(const uint8_t signature[PACKING_SIGNATURE_BYTES]);
	void *(*create)(const uint8_t signature[PACKING_SIGNATURE_BYTES]);
	/* After a fault it must be ready for the start of another frame. */
	void (*step)(void *state, struct unpacking *work);
	void (*destroy)(void *state);
};

extern const struct packing zstd_packing, gzip_packing, utf16_packing;

/*
 * If the bytes at hand are packed, replaces `*stream` with one that owns and unpacks it, and
 * returns 1. `name` and `warnings` must outlive the stream.
 */
int stream_unpack(struct stream **stream, const char *name, struct warnings *warnings);
