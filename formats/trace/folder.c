/* Lists a folder, and groups its files into sets of per-CPU files. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "formats/blktrace/decode.h"
#include "formats/import/import.h"
#include "formats/trace/private.h"

#define PEEK_BYTES 16384

static int add_entry(struct folder *folder, const char *prefix, const char *name)
{
	struct folder_entry *entry;
	char *path;

	if (array_reserve(folder->entries, folder->capacity, folder->count + 1) ||
	    asprintf(&path, "%s%s", prefix, name) < 0)
		return -ENOMEM;
	entry = &folder->entries[folder->count++];
	entry->path = path;
	entry->name = path + strlen(prefix);
	if (!member_name_parse(name, &entry->member))
		return 0;
	entry->base = strndup(name, entry->member.base_length);
	return entry->base ? 0 : -ENOMEM;
}

static int compare_groups(const struct folder_entry *a, const struct folder_entry *b)
{
	if (!a->base || !b->base)
		return COMPARE(!a->base, !b->base) ?: strcmp(a->name, b->name);
	return strcmp(a->base, b->base) ?: COMPARE(a->member.is_bare, b->member.is_bare);
}

static int compare_entries(const void *left, const void *right)
{
	const struct folder_entry *a = left, *b = right;

	return compare_groups(a, b) ?: COMPARE(a->member.cpu, b->member.cpu) ?: strcmp(a->name, b->name);
}

int folder_read(struct folder *folder, const char *prefix)
{
	DIR *directory = opendir(*prefix ? prefix : ".");
	const struct dirent *found;
	int result = 0;

	*folder = (struct folder){ 0 };
	if (!directory)
		return -errno;
	/* macOS leaves a ._NAME beside each file that it archives. */
	while (!result && (found = readdir(directory)))
		if (strncmp(found->d_name, "._", 2) != 0)
			result = add_entry(folder, prefix, found->d_name);
	closedir(directory);
	if (folder->count)
		qsort(folder->entries, folder->count, sizeof(*folder->entries), compare_entries);
	return result;
}

void folder_free(struct folder *folder)
{
	for (size_t i = 0; i < folder->count; i++) {
		free(folder->entries[i].path);
		free(folder->entries[i].base);
	}
	free(folder->entries);
}

size_t folder_group_size(const struct folder *folder, const struct folder_entry *first)
{
	const struct folder_entry *entry = first + 1;

	while (entry < folder->entries + folder->count && !compare_groups(first, entry))
		entry++;
	return entry - first;
}

enum content {
	CONTENT_FOREIGN,
	CONTENT_EMPTY,
	CONTENT_TRACE,
	CONTENT_OF_CPU
};

/* A page may prove to hold no trace only once it is read, so this reads the first batch. */
static enum content read_start(struct input *input, const struct reader *reader, unsigned cpu)
{
	const struct event *events;
	struct source *source;
	struct error error;
	int count, matches = 0;

	if (reader == &tracedat_reader || reader->open(&source, input, &error))
		return CONTENT_TRACE;
	count = source->read(source, &events, &error);
	while (reader == &blktrace_reader && matches < count && events[matches].cpu == cpu)
		matches++;
	source_free(source);
	if (count == -EMEDIUMTYPE)
		return CONTENT_FOREIGN;
	return count > 0 && matches == count ? CONTENT_OF_CPU : CONTENT_TRACE;
}

/* `device` may be NULL. */
static enum content peek(const char *path, unsigned cpu, uint32_t *device)
{
	struct warnings ignored = { 0 };
	struct pipe_wait pipe_wait = { 0 };
	struct input input = { path, &ignored, &pipe_wait, PEEK_BYTES };
	enum content content = CONTENT_FOREIGN;
	const struct reader *reader;
	struct error error;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return content;
	if (!input_open(&input, path, &reader, &error))
		content = reader ? read_start(&input, reader, cpu) : CONTENT_EMPTY;
	if (device)
		*device = input.first_device;
	input_free(&input);
	return content;
}

uint32_t file_first_device(const char *path)
{
	uint32_t device = 0;

	peek(path, CPU_LIMIT, &device);
	return device;
}

bool file_is_trace(const char *path)
{
	return peek(path, CPU_LIMIT, NULL) >= CONTENT_TRACE;
}

/* Rotated logs and numbered dumps are named NAME.N too, but their file N does not hold CPU N. */
bool group_is_set(const struct folder_entry *first, size_t size)
{
	size_t own = 0, others = 0;

	if (!first->base || !first->member.is_bare)
		return first->base;
	if (side_file_base_length(first->name))
		return false;
	for (const struct folder_entry *entry = first; entry < first + size && size > 1; entry++) {
		enum content content = peek(entry->path, entry->member.cpu, NULL);

		own += content == CONTENT_OF_CPU;
		others += content == CONTENT_TRACE;
	}
	return own && !others;
}
