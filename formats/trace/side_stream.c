/* Finds and opens the files of a capture's side stream. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "formats/events/codec.h"
#include "formats/events/reader.h"
#include "formats/trace/private.h"

static int add_input(struct side_stream *side, const char *path, const struct input *like)
{
	if (array_reserve(side->inputs, side->capacity, side->count + 1))
		return -ENOMEM;
	side->inputs[side->count] = (struct input){ string_pool_add(&side->paths, path),
						    like->warnings, like->pipe_wait };
	return side->inputs[side->count++].name ? 0 : -ENOMEM;
}

static int find(struct side_stream *side, const char *base_path, const struct input *like)
{
	const char *name = last_component(base_path);
	char prefix[PATH_MAX], base[PATH_MAX];
	struct folder folder;
	unsigned next_cpu = 0;
	int result;

	snprintf(prefix, sizeof(prefix), "%.*s", (int)(name - base_path), base_path);
	snprintf(base, sizeof(base), "%s" SIDE_STREAM_SUFFIX, name);
	result = folder_read(&folder, prefix) == -ENOMEM ? -ENOMEM : 0;
	for (size_t i = 0; !result && i < folder.count; i++) {
		const struct folder_entry *entry = &folder.entries[i];

		/* A file may be followed by a compressed copy of itself. */
		if (!entry->base || !entry->member.is_bare || strcmp(entry->base, base) != 0 ||
		    entry->member.cpu < next_cpu)
			continue;
		next_cpu = entry->member.cpu + 1;
		result = add_input(side, entry->path, like);
	}
	folder_free(&folder);
	return result;
}

static int open_attached(struct side_stream *side, struct attachments *attachments,
			 const struct input *like)
{
	int result = add_input(side, "", like)
			     ?: attachments_open_side_stream(attachments, side->inputs);

	if (!result && !side->inputs->stream)
		side->count = 0;
	return result;
}

int side_stream_open(struct side_stream *side, const char *base_path,
		     struct attachments *attachments, const struct input *like,
		     struct source *blocks, struct error *error)
{
	int result =
		attachments ? open_attached(side, attachments, like) : find(side, base_path, like);

	for (size_t i = 0; !result && !attachments && i < side->count; i++) {
		side->inputs[i].buffer_bytes = input_buffer_share(side->count);
		side->inputs[i].workers = like->workers;
		result = input_open_stream(&side->inputs[i], side->inputs[i].name, error);
	}
	return result || !side->count
		       ? result
		       : side_stream_merge(&side->merged, blocks, side->inputs, side->count);
}

void side_stream_free(struct side_stream *side)
{
	source_free(side->merged);
	for (size_t i = 0; i < side->count; i++)
		input_free(&side->inputs[i]);
	free(side->inputs);
	string_pool_free(&side->paths);
}
