#include "formats/context/private.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/context/fields.h"

#define MAX_META_BYTES (16 << 20)

struct side_file {
	const struct meta *meta;
	struct context_source *source;
	FILE *stream;
	json_t *record;
	uint64_t line_number;
	size_t length; /* of the line, which was cut if this is not below the buffer's size */
	char line[MAX_RECORD_BYTES];
};

static void warn_unusable(struct meta *meta, enum context_file kind, const char *reason)
{
	warnings_add(meta->warnings, "context-damaged", "%s is ignored: %s",
		     meta->sources[kind].path, reason);
}

static FILE *open_stream(struct meta *meta, enum context_file kind)
{
	const struct context_source *source = &meta->sources[kind];
	int fd = open(source->attached_path ?: source->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	FILE *stream;

	if (fd < 0) {
		if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
			warn_unusable(meta, kind, strerror(errno));
		return NULL;
	}
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		warn_unusable(meta, kind, "it is not a regular file");
	else if (kind == CONTEXT_META && status.st_size > MAX_META_BYTES)
		warn_unusable(meta, kind, "it is larger than any that iocap writes");
	else if ((stream = fdopen(fd, "r")))
		return stream;
	close(fd);
	return NULL;
}

static bool read_line(struct side_file *file)
{
	int byte;

	file->length = 0;
	file->line_number++;
	while ((byte = getc_unlocked(file->stream)) != '\n') {
		if (byte == EOF) {
			if (ferror(file->stream))
				side_file_reject(file, strerror(errno));
			return false;
		}
		if (file->length < sizeof(file->line))
			file->line[file->length++] = (char)byte;
	}
	return true;
}

json_t *context_read_heading(struct meta *meta, enum context_file kind)
{
	FILE *stream = open_stream(meta, kind);
	char first_line[1024], reason[256];
	json_t *heading = NULL;
	json_error_t error;

	if (!stream)
		return NULL;
	if (kind == CONTEXT_META)
		heading = json_loadf(stream, 0, &error);
	else
		heading =
			json_loads(fgets(first_line, sizeof(first_line), stream) ?: "", 0, &error);
	fclose(stream);
	if (!heading) {
		snprintf(reason, sizeof(reason), "line %d: %s", error.line, error.text);
		warn_unusable(meta, kind, reason);
	} else if (strcmp(field_string(heading, "format"), context_formats[kind]) != 0) {
		warn_unusable(meta, kind, "iocap did not write it");
		json_decref(heading);
		return NULL;
	}
	return heading;
}

struct side_file *side_file_open(struct meta *meta, enum context_file kind)
{
	struct side_file *file;

	if (!meta || !meta->sources[kind].usable)
		return NULL;
	file = calloc(1, sizeof(*file));
	if (!file)
		return NULL;
	file->meta = meta;
	file->source = &meta->sources[kind];
	file->stream = open_stream(meta, kind);
	if (!file->stream || !read_line(file)) {
		side_file_free(file);
		return NULL;
	}
	return file;
}

void side_file_free(struct side_file *file)
{
	if (!file)
		return;
	if (file->stream)
		fclose(file->stream);
	json_decref(file->record);
	free(file);
}

const json_t *side_file_next(struct side_file *file, const char *needed)
{
	while (read_line(file)) {
		if (needed && !memmem(file->line, file->length, needed, strlen(needed)))
			continue;
		json_decref(file->record);
		file->record = json_loadb(file->line, file->length, 0, NULL);
		if (!json_is_object(file->record)) {
			side_file_reject(file, "not a JSON object");
			continue;
		}
		if (file->meta->rewrite)
			file->meta->rewrite(file->meta->rewrite_arg, file->record);
		return file->record;
	}
	return NULL;
}

void side_file_reject(struct side_file *file, const char *reason)
{
	if (file->source->warned)
		return;
	file->source->warned = true;
	warnings_add(file->meta->warnings, "context-damaged",
		     "%s, line %" PRIu64 ": %s; such lines are skipped", file->source->path,
		     file->line_number, reason);
}

bool record_is(const json_t *record, const char *type)
{
	return !strcmp(field_string(record, "type"), type);
}
