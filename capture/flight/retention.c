#include "capture/flight/service.h"

#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/system/console.h"

#define LIST_FORMAT "iocap-dumps"
#define LIST_VERSION 1

/*
 * A dump is an array of [suffix, inode, size], where the suffix is what follows NAME in a file's
 * name. NAME itself may not be valid UTF-8, which JSON could not hold.
 */
struct retention {
	const char *name;
	size_t keep;
	json_t *dumps; /* the oldest first */
	char list_name[NAME_MAX + 1];
};

/* Returns whether the entry's file is still the one that we wrote, and gives its name and owner. */
static bool find_file(const struct retention *retention, int folder, const json_t *entry,
		      char name[static PATH_MAX], uid_t *owner)
{
	const char *suffix = json_string_value(json_array_get(entry, 0));
	struct stat status;

	if (!suffix || strchr(suffix, '/'))
		return false;
	snprintf(name, PATH_MAX, "%.*s%s", MAX_DUMP_STEM_BYTES, retention->name, suffix);
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return false;
	*owner = status.st_uid;
	return (json_int_t)status.st_ino == json_integer_value(json_array_get(entry, 1)) &&
	       status.st_size == json_integer_value(json_array_get(entry, 2));
}

/* In a shared folder anyone could have written the list, so it counts only for its owner's files.
 */
static void adopt_dump(struct retention *retention, int folder, const json_t *listed, uid_t owner)
{
	json_t *dump = json_array(), *entry;
	char name[PATH_MAX];
	uid_t file_owner;
	size_t index;

	json_array_foreach(listed, index, entry)
		if (find_file(retention, folder, entry, name, &file_owner) && file_owner == owner)
			json_array_append(dump, entry);
	if (json_array_size(dump))
		json_array_append(retention->dumps, dump);
	json_decref(dump);
}

static void load_list(struct retention *retention, const struct output_folder *folder)
{
	int folder_fd = output_folder_descriptor(folder);
	int fd = openat(folder_fd, retention->list_name,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	json_t *list = NULL, *dumps = NULL, *dump;
	struct stat status = { 0 };
	const char *format = "";
	int version = 0;
	size_t index;

	if (fd < 0 && errno == ENOENT)
		return;
	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode))
		list = json_loadfd(fd, 0, NULL);
	json_unpack(list, "{ss si so}", "format", &format, "version", &version, "dumps", &dumps);
	if (strcmp(format, LIST_FORMAT) != 0 || version != LIST_VERSION || !json_is_array(dumps))
		console_warn("%s/%s is unreadable, so --keep will not remove the dumps that are "
			     "there now; remove them by hand",
			     output_folder_path(folder), retention->list_name);
	else
		json_array_foreach(dumps, index, dump)
			adopt_dump(retention, folder_fd, dump, status.st_uid);
	json_decref(list);
	if (fd >= 0)
		close(fd);
}

struct retention *retention_create(const struct output_folder *folder, const char *name,
				   size_t keep)
{
	struct retention *retention = malloc(sizeof(*retention));

	if (!retention)
		return NULL;
	*retention = (struct retention){ name, keep, json_array() };
	if (!retention->dumps) {
		free(retention);
		return NULL;
	}
	snprintf(retention->list_name, sizeof(retention->list_name), ".%.*s.dumps.json",
		 MAX_DUMP_STEM_BYTES, name);
	load_list(retention, folder);
	return retention;
}

void retention_free(struct retention *retention)
{
	if (retention)
		json_decref(retention->dumps);
	free(retention);
}

static json_t *describe_dump(const struct retention *retention, const struct output_folder *folder)
{
	json_t *dump = json_array();
	const char *name;
	struct stat status;

	for (size_t i = 0; (name = output_folder_made_file(folder, i)); i++)
		if (!fstatat(output_folder_descriptor(folder), name, &status, AT_SYMLINK_NOFOLLOW))
			json_array_append_new(
				dump,
				json_pack("[sII]",
					  name + strnlen(retention->name, MAX_DUMP_STEM_BYTES),
					  (json_int_t)status.st_ino, (json_int_t)status.st_size));
	return dump;
}

static void remove_oldest(struct retention *retention, const struct output_folder *folder)
{
	int folder_fd = output_folder_descriptor(folder);
	char name[PATH_MAX];
	json_t *entry;
	size_t index;
	uid_t owner;

	json_array_foreach(json_array_get(retention->dumps, 0), index, entry)
		if (find_file(retention, folder_fd, entry, name, &owner) &&
		    unlinkat(folder_fd, name, 0))
			console_warn("cannot remove %s/%s: %s", output_folder_path(folder), name,
				     strerror(errno));
	json_array_remove(retention->dumps, 0);
}

static void save_list(const struct retention *retention, struct output_folder *folder)
{
	json_t *list = json_pack("{ss si sO}", "format", LIST_FORMAT, "version", LIST_VERSION,
				 "dumps", retention->dumps);
	char *text = json_dumps(list, JSON_COMPACT);
	struct error error = { 0 };
	int result = text ? output_folder_replace(folder, retention->list_name, text, strlen(text),
						  &error)
			  : -ENOMEM;

	if (result)
		console_warn("after a restart, --keep may not remove the latest dump: %s",
			     error_message(&error, result));
	free(text);
	json_decref(list);
}

void retention_add(struct retention *retention, struct output_folder *folder)
{
	json_array_append_new(retention->dumps, describe_dump(retention, folder));
	while (json_array_size(retention->dumps) > retention->keep)
		remove_oldest(retention, folder);
	save_list(retention, folder);
}
