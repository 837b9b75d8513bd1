#include "formats/context/file_index.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "formats/context/fields.h"
#include "formats/context/private.h"

#define MAX_FILES_OR_HOLDERS (1 << 24)

struct loader {
	struct meta *meta;
	struct file_index *index;
	struct map files;     /* id -> one more than its index */
	struct map processes; /* pid -> a struct file_holder with its user and command */
	struct map holdings;  /* the set of holders seen, since a flight recorder repeats them */
};

static struct known_file *find_file(const struct loader *loader, const json_t *record)
{
	uintptr_t number = (uintptr_t)map_get(&loader->files, field_unsigned(record, "file"));

	return number ? &loader->index->files[number - 1] : NULL;
}

static struct known_file *add_file(struct loader *loader, uint64_t id)
{
	struct file_index *index = loader->index;

	if (index->file_count == MAX_FILES_OR_HOLDERS ||
	    array_reserve(index->files, index->file_capacity, index->file_count + 1) ||
	    map_put(&loader->files, id, (void *)(uintptr_t)(index->file_count + 1)))
		return NULL;
	index->files[index->file_count].first_holder = NO_HOLDER;
	return &index->files[index->file_count++];
}

static int load_file(struct loader *loader, const json_t *record)
{
	const char *path = field_text(record, "path", &loader->meta->strings);
	struct known_file *file = find_file(loader, record);

	if (!path)
		return -EINVAL;
	if (!file && !(file = add_file(loader, field_unsigned(record, "file"))))
		return -ENOMEM;
	file->path = path;
	file->inode = field_unsigned(record, "inode");
	file->size = field_unsigned(record, "size");
	file->device = field_device(record, "device");
	file->deleted = field_is_true(record, "deleted");
	return 0;
}

static int load_process(struct loader *loader, const json_t *record)
{
	uint32_t pid = (uint32_t)field_unsigned(record, "pid");
	struct file_holder *process = map_get_or_add(&loader->processes, pid, sizeof(*process));

	if (!process)
		return -ENOMEM;
	*process = (struct file_holder){
		.next = NO_HOLDER,
		.pid = pid,
		.user = field_text(record, "user", &loader->meta->strings),
		.command = field_text(record, "command", &loader->meta->strings),
	};
	return 0;
}

/* Adds the holder to the end of the file's list, unless an equal one is there. */
static int link_holder(struct loader *loader, struct known_file *file, uint32_t added)
{
	struct file_index *index = loader->index;
	struct file_holder *holder = &index->holders[added];
	char text[512];

	snprintf(text, sizeof(text), "%td %u %s %s", file - index->files, holder->pid,
		 holder->descriptor ?: "", holder->command ?: "");
	if (map_get(&loader->holdings, hash_string(text)))
		return -EEXIST;
	if (map_put(&loader->holdings, hash_string(text), loader))
		return -ENOMEM;
	holder->next = NO_HOLDER;
	if (file->first_holder == NO_HOLDER)
		file->first_holder = added;
	else
		index->holders[file->last_holder].next = added;
	file->last_holder = added;
	return 0;
}

static int load_holder(struct loader *loader, const json_t *record)
{
	struct file_holder *process = map_get(&loader->processes, field_unsigned(record, "pid"));
	struct known_file *file = find_file(loader, record);
	struct file_index *index = loader->index;
	uint32_t added = (uint32_t)index->holder_count;
	int result;

	if (!file || !process)
		return -EINVAL;
	if (added == MAX_FILES_OR_HOLDERS ||
	    array_reserve(index->holders, index->holder_capacity, added + 1))
		return -ENOMEM;
	index->holders[added] = *process;
	index->holders[added].descriptor = field_text(record, "descriptor", &loader->meta->strings);
	result = link_holder(loader, file, added);
	index->holder_count += !result;
	return result == -EEXIST ? 0 : result;
}

static int load_ranges(struct loader *loader, const json_t *record, uint64_t clock_ns,
		       int (*change)(struct extent_set *, struct place, uint32_t, uint64_t))
{
	const struct known_file *file = find_file(loader, record);
	const json_t *range;
	size_t at;

	if (!file)
		return -EINVAL;
	json_array_foreach(json_object_get(record, "extents"), at, range) {
		uint64_t sectors = value_unsigned(json_array_get(range, 1));
		struct place place = { file->device, (uint32_t)sectors,
				       value_unsigned(json_array_get(range, 0)) };
		int result;

		if (!sectors || sectors > UINT32_MAX)
			return -EINVAL;
		meta_place_on_disk(loader->meta, &place.device, &place.sector);
		result = change(&loader->index->extents, place,
				(uint32_t)(file - loader->index->files), clock_ns);
		if (result)
			return result;
	}
	return 0;
}

static int load_claim(struct loader *loader, const json_t *record)
{
	return load_ranges(loader, record, field_unsigned(record, "since_ns"), extent_set_claim);
}

static int load_release(struct loader *loader, const json_t *record)
{
	return load_ranges(loader, record, field_unsigned(record, "until_ns"), extent_set_release);
}

static int load_note(struct loader *loader, const json_t *record)
{
	const char *text = field_text(record, "text", &loader->meta->strings);
	struct file_index *index = loader->index;

	for (size_t i = 0; i < index->note_count; i++)
		if (index->notes[i] == text)
			return 0;
	if (text && index->note_count < ARRAY_SIZE(index->notes))
		index->notes[index->note_count++] = text;
	return 0;
}

static const struct {
	const char *type;
	int (*load)(struct loader *loader, const json_t *record);
} record_types[] = {
	{ "file", load_file },       { "claim", load_claim },   { "release", load_release },
	{ "process", load_process }, { "holder", load_holder }, { "note", load_note },
};

static uint64_t name_key(const struct known_file *file)
{
	return hash_string(file->path) * 0x9e3779b97f4a7c15 + file->device;
}

/*
 * Files that keep their sectors stay apart, though they share a path: two containers may each have
 * one, and a deleted file that is still open takes up space.
 */
static bool is_gone(const struct known_file *file, bool is_owning)
{
	return !is_owning || (file->deleted && file->first_holder == NO_HOLDER);
}

/* Sets each file's successor: the last file of its path if it is gone, and otherwise itself. */
static void find_successors(struct loader *loader, const bool *owning, uint32_t *successors)
{
	const struct file_index *index = loader->index;
	struct map last_by_name = { 0 };

	for (size_t i = index->file_count; i-- > 0;) {
		struct known_file *file = &index->files[i];
		struct known_file *last = map_get(&last_by_name, name_key(file));

		successors[i] = last && is_gone(file, owning[i]) ? last - index->files : (ssize_t)i;
		if (!last)
			map_put(&last_by_name, name_key(file), file);
	}
	map_free(&last_by_name, NULL);
}

static void move_holders(struct loader *loader, const struct known_file *from,
			 struct known_file *to)
{
	for (uint32_t at = from->first_holder, next; at != NO_HOLDER; at = next) {
		next = loader->index->holders[at].next;
		link_holder(loader, to, at);
	}
}

/* Makes one file of each that was deleted and created again, as SQLite's journal is. */
static void join_recreated(struct loader *loader, bool *owning, uint32_t *numbers)
{
	struct file_index *index = loader->index;
	uint32_t kept = 0;

	extent_set_find_owning(&index->extents, owning);
	find_successors(loader, owning, numbers);
	extent_set_renumber(&index->extents, numbers);
	for (size_t i = 0; i < index->file_count; i++) {
		if (numbers[i] != i) {
			move_holders(loader, &index->files[i], &index->files[numbers[i]]);
			continue;
		}
		/* A successor comes later, so this place is never one that is still needed. */
		index->files[kept] = index->files[i];
		numbers[i] = kept++;
	}
	extent_set_renumber(&index->extents, numbers);
	index->file_count = kept;
}

static void finish_index(struct loader *loader)
{
	bool *owning = calloc(loader->index->file_count + 1, sizeof(*owning));
	uint32_t *numbers = calloc(loader->index->file_count + 1, sizeof(*numbers));

	extent_set_seal(&loader->index->extents);
	if (owning && numbers)
		join_recreated(loader, owning, numbers);
	free(owning);
	free(numbers);
}

static void load_index(struct meta *meta)
{
	struct side_file *file = side_file_open(meta, CONTEXT_FILES);
	struct loader loader = { .meta = meta, .index = meta->files };
	const json_t *record;

	while (file && (record = side_file_next(file, NULL))) {
		int result = 0;

		for (size_t i = 0; i < ARRAY_SIZE(record_types); i++)
			if (record_is(record, record_types[i].type))
				result = record_types[i].load(&loader, record);
		if (result)
			side_file_reject(file, result == -EINVAL ? "the record is incomplete"
								 : "there are too many records");
	}
	finish_index(&loader);
	map_free(&loader.files, NULL);
	map_free(&loader.processes, free);
	map_free(&loader.holdings, NULL);
	side_file_free(file);
}

const struct file_index *meta_file_index(struct meta *meta)
{
	if (!meta_has_files(meta))
		return NULL;
	if (!meta->files && (meta->files = calloc(1, sizeof(*meta->files))))
		load_index(meta);
	return meta->files;
}

void file_index_free(struct file_index *index)
{
	if (!index)
		return;
	extent_set_free(&index->extents);
	free(index->files);
	free(index->holders);
	free(index);
}
