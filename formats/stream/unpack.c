#include "formats/stream/unpack.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct packing *const packings[] = { &zstd_packing, &gzip_packing, &utf16_packing };

struct unpacker {
	struct stream stream;
	struct stream *packed;
	const struct packing *packing;
	void *state;
	const char *name;
	struct warnings *warnings;
	bool is_whole;
	bool seeks_frame;
};

static void seek_frame(struct unpacker *unpacker)
{
	struct stream *packed = unpacker->packed;

	for (; stream_length(packed) >= PACKING_SIGNATURE_BYTES; packed->at++) {
		if (unpacker->packing->recognises(packed->at)) {
			unpacker->seeks_frame = false;
			return;
		}
	}
}

static size_t step(struct unpacker *unpacker, uint8_t *target, size_t room)
{
	struct stream *packed = unpacker->packed;
	struct unpacking work = { packed->at, packed->end, target, target + room };

	unpacker->packing->step(unpacker->state, &work);
	if (work.input > packed->at || work.output > target)
		unpacker->is_whole = work.is_whole;
	if (work.fault) {
		warnings_add(
			unpacker->warnings, "damaged",
			"%s: the %s data is damaged after offset %" PRIu64
			" (%s); the rest of that frame was skipped, and its start may be wrong",
			unpacker->name, unpacker->packing->name, stream_offset(packed), work.fault);
		unpacker->seeks_frame = unpacker->is_whole = true;
		work.input += work.input == packed->at && work.input < packed->end;
	}
	packed->at = work.input;
	return work.output - target;
}

static ssize_t produce(struct stream *stream, uint8_t *target, size_t room, struct error *error)
{
	struct unpacker *unpacker = container_of(stream, struct unpacker, stream);
	struct stream *packed = unpacker->packed;

	for (;;) {
		uint64_t offset = stream_offset(packed);
		size_t length = 0;
		int result;

		if (unpacker->seeks_frame)
			seek_frame(unpacker);
		if (!unpacker->seeks_frame)
			length = step(unpacker, target, room);
		if (length)
			return length;
		if (stream_offset(packed) > offset)
			continue;
		if (packed->ended)
			break;
		result = stream_need(packed, stream_length(packed) + 1, error);
		if (result)
			return result;
	}
	if (!unpacker->is_whole)
		warnings_add(unpacker->warnings, "truncated",
			     "%s: the %s data is cut short at offset %" PRIu64
			     "; what comes before was read",
			     unpacker->name, unpacker->packing->name, packed->produced_bytes);
	return 0;
}

static void destroy(struct stream *stream)
{
	struct unpacker *unpacker = container_of(stream, struct unpacker, stream);

	if (unpacker->state)
		unpacker->packing->destroy(unpacker->state);
	stream_free(unpacker->packed);
	free(unpacker);
}

static const struct packing *find_packing(const struct stream *stream)
{
	if (stream_length(stream) < PACKING_SIGNATURE_BYTES)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(packings); i++)
		if (packings[i]->recognises(stream->at))
			return packings[i];
	return NULL;
}

int stream_unpack(struct stream **stream, const char *name, struct warnings *warnings)
{
	struct stream *packed = *stream;
	const struct packing *packing = find_packing(packed);
	struct unpacker *unpacker;

	if (!packing)
		return 0;
	unpacker = malloc(sizeof(*unpacker));
	if (!unpacker)
		return -ENOMEM;
	*unpacker = (struct unpacker){ .stream = { .produce = produce, .destroy = destroy },
				       .packed = packed,
				       .packing = packing,
				       .state = packing->create(packed->at),
				       .name = name,
				       .warnings = warnings };
	*stream = &unpacker->stream;
	return !unpacker->state || stream_init(*stream, packed->capacity) ? -ENOMEM : 1;
}
