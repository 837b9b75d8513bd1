/* Unpacks a file a few buffers ahead of its reader, so that many files are unpacked at once. */
#include <stdlib.h>
#include <string.h>

#include "base/workers.h"
#include "formats/stream/codec.h"

#define SLOTS 8

struct unpacked {
	uint8_t *bytes;
	ssize_t length; /* or the 0 or negative errno that ends the stream */
	uint64_t file_offset;
	/* These reach the user with the bytes, so their order does not depend on the threads. */
	struct warnings *warnings; /* usually NULL */
};

struct unpacker {
	struct stream stream;
	struct file_stream *file;
	struct warnings *warnings;
	struct job_queue jobs;
	uint64_t taken;
	size_t slot_bytes, used_bytes;
	struct unpacked slots[SLOTS];

	/* Only the jobs touch these, until the slot that ends the stream. */
	struct stream *codec;
	bool has_ended;
	struct error error;
	struct warnings codec_warnings;
};

static void unpack(void *arg, uint64_t job)
{
	struct unpacker *unpacker = arg;
	struct unpacked *slot = &unpacker->slots[job % SLOTS];
	struct stream *codec = unpacker->codec;

	if (unpacker->has_ended)
		return;
	if (!slot->bytes)
		slot->bytes = malloc(unpacker->slot_bytes);
	do
		slot->length = slot->bytes ? codec->produce(codec, slot->bytes,
							    unpacker->slot_bytes, &unpacker->error)
					   : -ENOMEM;
	while (slot->length == -EAGAIN);
	codec->produced_bytes += MAX(slot->length, 0);
	slot->file_offset = stream_offset(&unpacker->file->stream);
	if (unpacker->codec_warnings.count) {
		slot->warnings = calloc(1, sizeof(*slot->warnings));
		if (slot->warnings)
			warnings_move(slot->warnings, &unpacker->codec_warnings);
		else
			slot->length = -ENOMEM;
	}
	unpacker->has_ended = slot->length <= 0;
}

static void pass_on_warnings(struct warnings *to, struct unpacked *slot)
{
	for (size_t i = 0; slot->warnings && i < slot->warnings->count; i++) {
		const struct warning *warning = &slot->warnings->list[i];

		for (uint64_t left = MAX(warning->repeats, 1); left; left--)
			warnings_add(to, warning->kind, "%s", warning->message);
	}
	free(slot->warnings);
	slot->warnings = NULL;
}

static ssize_t produce(struct stream *stream, uint8_t *target, size_t room, struct error *error)
{
	struct unpacker *unpacker = container_of(stream, struct unpacker, stream);
	struct unpacked *slot = &unpacker->slots[unpacker->taken % SLOTS];
	size_t length;

	jobs_await(&unpacker->jobs, unpacker->taken + 1);
	pass_on_warnings(unpacker->warnings, slot);
	unpacker->file->unpacked_bytes = slot->file_offset;
	if (slot->length < 0)
		*error = unpacker->error;
	if (slot->length <= 0)
		return slot->length;
	length = MIN(room, slot->length - unpacker->used_bytes);
	memcpy(target, slot->bytes + unpacker->used_bytes, length);
	unpacker->used_bytes += length;
	if (unpacker->used_bytes == (size_t)slot->length) {
		unpacker->used_bytes = 0;
		unpacker->taken++;
		jobs_submit(&unpacker->jobs);
	}
	return length;
}

static void free_unpacker(struct stream *stream)
{
	struct unpacker *unpacker = container_of(stream, struct unpacker, stream);

	jobs_stop(&unpacker->jobs);
	for (size_t i = 0; i < SLOTS; i++) {
		free(unpacker->slots[i].bytes);
		free(unpacker->slots[i].warnings);
	}
	stream_free(unpacker->codec);
	free(unpacker);
}

int stream_add_unpacker(struct stream **stream, struct file_stream *file, struct workers *workers,
			struct warnings *warnings, struct error *error)
{
	struct unpacker *unpacker;
	int result;

	if (!stream_is_encoded(&file->stream))
		return 0;
	unpacker = calloc(1, sizeof(*unpacker));
	if (!unpacker)
		return -ENOMEM;
	unpacker->stream = (struct stream){ .produce = produce, .free = free_unpacker };
	unpacker->file = file;
	unpacker->warnings = warnings;
	unpacker->jobs = (struct job_queue){ workers, unpack, unpacker, SLOTS };
	unpacker->slot_bytes = file->stream.capacity / 2;
	unpacker->codec = &file->stream;
	*stream = &unpacker->stream;
	result = stream_add_codec(&unpacker->codec, file_stream_name(file),
				  &unpacker->codec_warnings, error);
	if (result < 0 || (result = stream_init(*stream, file->stream.capacity)))
		return result;
	file->is_unpacked_ahead = true;
	for (int i = 0; i < SLOTS; i++)
		jobs_submit(&unpacker->jobs);
	return 1;
}
