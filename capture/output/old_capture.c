#include "capture/output/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/array.h"
#include "capture/system/sysroot.h"
#include "formats/context/layout.h"
#include "formats/events/codec.h"

static int open_to_inspect(const struct output_folder *folder, const char *name)
{
	return openat(output_folder_descriptor(folder), name,
		      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static json_t *load_meta(const struct output_folder *folder, const char *name)
{
	char file[PATH_MAX];
	json_t *meta;
	FILE *stream;
	int fd;

	snprintf(file, sizeof(file), "%s%s", name, context_suffixes[CONTEXT_META]);
	fd = open_to_inspect(folder, file);
	stream = fd < 0 ? NULL : fdopen(fd, "r");
	if (!stream) {
		if (fd >= 0)
			close(fd);
		return NULL;
	}
	meta = json_loadf(stream, 0, NULL);
	fclose(stream);
	return meta;
}

/* Tells trace.sda.blktrace.0, which is part of `trace`, from trace.old.blktrace.0, which is not. */
static bool is_device(const json_t *meta, const char *word)
{
	char path[PATH_MAX];
	json_t *device;
	size_t i;

	json_array_foreach(json_object_get(meta, "devices"), i, device)
		if (!strcmp(json_string_value(json_object_get(device, "name")) ?: "", word))
			return true;
	snprintf(path, sizeof(path), "/sys/class/block/%s", word);
	return !access(path, F_OK);
}

static bool is_cpu_suffix(const char *suffix, const char *stem)
{
	int length = 0;

	if (strncmp(suffix, stem, strlen(stem)) != 0)
		return false;
	suffix += strlen(stem);
	sscanf(suffix, ".%*[0-9]%n", &length);
	suffix += length;
	return length && (!*suffix || !strcmp(suffix, ".zst") || !strcmp(suffix, ".gz"));
}

static bool is_part(const struct output_folder *folder, const json_t *meta, const char *file,
		    size_t stem)
{
	const char *suffix = file + stem, *cpu_suffix = strstr(suffix, ".blktrace.");
	char longer_name[NAME_MAX + 1];
	json_t *own_meta;

	for (int kind = 0; kind < CONTEXT_FILE_COUNT; kind++)
		if (!strcmp(suffix, context_suffixes[kind]))
			return true;
	if (is_cpu_suffix(suffix, SIDE_STREAM_SUFFIX))
		return true;
	if (*suffix != '.' || !cpu_suffix || !is_cpu_suffix(cpu_suffix, ".blktrace"))
		return false;
	if (cpu_suffix == suffix)
		return true;
	snprintf(longer_name, sizeof(longer_name), "%.*s", (int)(cpu_suffix - file), file);
	own_meta = load_meta(folder, longer_name);
	json_decref(own_meta);
	return !own_meta && is_device(meta, longer_name + stem + 1);
}

void mark_as_in_use(int fd)
{
	flock(fd, LOCK_EX | LOCK_NB);
}

static bool is_in_use(const struct output_folder *folder, const char *name)
{
	int fd = open_to_inspect(folder, name);
	bool in_use = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return in_use;
}

static int add(struct old_capture *old, const char *name)
{
	if (array_reserve(old->names, old->capacity, old->count + 1) ||
	    !(old->names[old->count] = strdup(name)))
		return -ENOMEM;
	old->count++;
	return 0;
}

int old_capture_find(struct old_capture *old, const struct output_folder *folder, const char *name,
		     struct error *error)
{
	DIR *entries = sysroot_open_folder(output_folder_descriptor(folder), ".");
	json_t *meta = load_meta(folder, name);
	const struct dirent *entry;
	int result = 0;

	while (!result && entries && (entry = readdir(entries))) {
		if (strncmp(entry->d_name, name, strlen(name)) != 0 ||
		    !is_part(folder, meta, entry->d_name, strlen(name)))
			continue;
		if (is_in_use(folder, entry->d_name))
			result = error_set(error, EBUSY,
					   "another iocap is writing the capture '%s'; choose "
					   "another name with -o",
					   name);
		else
			result = add(old, entry->d_name);
	}
	close_folder(entries);
	json_decref(meta);
	return result;
}

void old_capture_remove(const struct old_capture *old, const struct output_folder *folder)
{
	for (size_t i = 0; i < old->count; i++)
		if (!output_folder_has_made(folder, old->names[i]))
			unlinkat(output_folder_descriptor(folder), old->names[i], 0);
}

void old_capture_free(struct old_capture *old)
{
	while (old->count)
		free(old->names[--old->count]);
	free(old->names);
	*old = (struct old_capture){ 0 };
}
