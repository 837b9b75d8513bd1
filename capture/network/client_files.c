#include "capture/network/network.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "capture/output/folder.h"
#include "capture/system/console.h"

#define MAX_FILES 8192
/* Even an empty file takes room, so each is charged this much. */
#define FILE_CHARGE_BYTES 4096
/* iocap sends two. */
#define MAX_META_VERSIONS 16
#define MAX_DATA_BYTES (64 * 1024 * 1024)

struct received_device {
	char name[MESSAGE_NAME_BYTES]; /* as sent */
	uint32_t cpu_count;
	size_t first_file;
};

struct attached_file {
	char suffix[MAX_ATTACHMENT_SUFFIX_BYTES];
	int fd;
	uint64_t bytes;
};

struct client_files {
	struct storage_quota *quota;
	struct output_folder *folder;
	struct received_device *devices;
	size_t device_count, device_capacity;
	int *files;
	size_t file_count, file_capacity;
	struct attached_file *attached;
	size_t attached_count, attached_capacity;
	char *meta; /* the parts of its next version */
	size_t meta_bytes, meta_capacity;
	unsigned meta_versions;
	uint64_t bytes;
	uint32_t lost;
};

int client_files_open(struct client_files **opened, const char *parent, const char *address,
		      struct storage_quota *quota, struct error *error)
{
	struct client_files *files = calloc(1, sizeof(*files));
	char path[PATH_MAX], moment[32];
	time_t now = time(NULL);
	struct stat status;
	int result, length;

	if (!files)
		return -ENOMEM;
	files->quota = quota;
	strftime(moment, sizeof(moment), "%F-%T", localtime(&now));
	length =
		snprintf(path, sizeof(path), "%.*s/%s-%s", PATH_MAX - 256, parent, address, moment);
	for (unsigned number = 2; !lstat(path, &status); number++)
		snprintf(path + length, sizeof(path) - length, "-%u", number);
	result = output_folder_open(&files->folder, path, true, error);
	if (result) {
		free(files);
		return result;
	}
	*opened = files;
	return 0;
}

void client_files_free(struct client_files *files)
{
	const char *path = output_folder_path(files->folder);

	if (files->lost)
		console_warn("the client of %s lost %s events", path,
			     format_count(files->lost).text);
	if (files->device_count)
		console_print("Received %s. Next: ioparse report %s",
			      format_bytes(files->bytes).text, path);
	for (size_t i = 0; i < files->file_count; i++)
		close(files->files[i]);
	for (size_t i = 0; i < files->attached_count; i++)
		close(files->attached[i].fd);
	output_folder_free(files->folder);
	free(files->attached);
	free(files->meta);
	free(files->files);
	free(files->devices);
	free(files);
}

/* The client's name for its device is sanitized, so that the file stays inside the folder. */
static const char *file_name(char name[static NAME_MAX], const char *device, uint32_t cpu)
{
	size_t length = strlen(device);

	snprintf(name, NAME_MAX, "%s.blktrace.%u", device, cpu);
	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)name[i]) && (!i || name[i] != '-'))
			name[i] = '_';
	return name;
}

static const struct received_device *find_device(const struct client_files *files, const char *name)
{
	for (size_t i = 0; i < files->device_count; i++)
		if (!strcmp(files->devices[i].name, name))
			return &files->devices[i];
	return NULL;
}

static int charge(struct client_files *files, uint64_t bytes, struct error *error)
{
	struct storage_quota *quota = files->quota;

	if (bytes > quota->max_bytes - quota->used_bytes)
		return error_set(error, EDQUOT,
				 "clients have used all of the %s that they may store; start iocap "
				 "-l again, perhaps with a larger --max-storage",
				 format_bytes((double)quota->max_bytes).text);
	quota->used_bytes += bytes;
	return 0;
}

/* Every CPU gets a file, since blkparse stops at the first that is missing. */
static int add_device(struct client_files *files, const struct network_message *message,
		      struct error *error)
{
	struct received_device device = { "", message->cpu_count, files->file_count };
	char name[NAME_MAX];

	if (!message->cpu_count ||
	    message->cpu_count > MAX_FILES - files->file_count - files->attached_count)
		return error_set(error, EPROTO, "it has %u CPUs, and may have from 1 to %d files",
				 message->cpu_count, MAX_FILES);
	if (!message->device[0] ||
	    output_folder_has_made(files->folder, file_name(name, message->device, 0)))
		return error_set(error, EPROTO, "a device's name is empty, or too like another's");
	if (array_reserve(files->devices, files->device_capacity, files->device_count + 1) ||
	    array_reserve(files->files, files->file_capacity, files->file_count + device.cpu_count))
		return -ENOMEM;
	if (charge(files, (uint64_t)device.cpu_count * FILE_CHARGE_BYTES, error))
		return -EDQUOT;
	for (uint32_t cpu = 0; cpu < device.cpu_count; cpu++) {
		int fd = output_folder_create(files->folder, file_name(name, message->device, cpu),
					      error);

		if (fd < 0)
			return fd;
		files->files[files->file_count++] = fd;
	}
	strcpy(device.name, message->device);
	files->devices[files->device_count++] = device;
	return output_folder_publish(files->folder, error);
}

int client_files_accept(struct client_files *files, const struct network_message *message,
			struct error *error)
{
	const struct received_device *device = find_device(files, message->device);
	uint32_t cpu_count = device ? device->cpu_count : message->cpu_count;
	int result;

	if (message->length > MAX_DATA_BYTES)
		return error_set(error, EPROTO, "it announced %s at once, and the limit is %s",
				 format_bytes(message->length).text,
				 format_bytes(MAX_DATA_BYTES).text);
	if (message_is_attachment(message))
		return message->length > MAX_PART_BYTES || !files->device_count
			       ? error_set(error, EPROTO,
					   "it sent an attachment that is too long, or before any "
					   "device")
			       : charge(files, message->length, error);
	if (message->length == MESSAGE_CLOSE)
		files->lost = MAX(files->lost, message->cpu);
	else if (message->cpu >= cpu_count)
		return error_set(error, EPROTO, "it speaks for CPU %u but has only %u",
				 message->cpu, cpu_count);
	result = device ? 0 : add_device(files, message, error);
	return result || message->length <= MESSAGE_CLOSE ? result
							  : charge(files, message->length, error);
}

/* ioparse looks for a folder's context under the name of the set that sorts first. */
static const char *attached_name(const struct client_files *files, const char *suffix,
				 char name[static NAME_MAX])
{
	char other[NAME_MAX];

	for (size_t i = 0; i < files->device_count; i++) {
		file_name(other, files->devices[i].name, 0);
		other[strlen(files->devices[i].name)] = '\0';
		if (!i || strcmp(other, name) < 0)
			strcpy(name, other);
	}
	return strcat(name, suffix);
}

static int store_meta_part(struct client_files *files, const struct attachment_part *part,
			   struct error *error)
{
	char name[NAME_MAX];

	if (part->offset != files->meta_bytes ||
	    files->meta_bytes + part->length > MAX_ATTACHED_META_BYTES ||
	    files->meta_versions == MAX_META_VERSIONS)
		return error_set(error, EPROTO,
				 "its meta file is out of order, too large, or sent too often");
	if (array_reserve(files->meta, files->meta_capacity, files->meta_bytes + part->length + 1))
		return -ENOMEM;
	memcpy(files->meta + files->meta_bytes, part->data, part->length);
	files->meta_bytes = part->is_last ? 0 : files->meta_bytes + part->length;
	if (!part->is_last)
		return 0;
	files->meta_versions++;
	return output_folder_replace(files->folder, attached_name(files, part->suffix, name),
				     files->meta, part->offset + part->length, error);
}

static int add_attached_file(struct client_files *files, const char *suffix, struct error *error)
{
	struct attached_file file = { 0 };
	char name[NAME_MAX];

	if (files->file_count + files->attached_count >= MAX_FILES)
		return error_set(error, EPROTO, "it sent more than %d files", MAX_FILES);
	if (array_reserve(files->attached, files->attached_capacity, files->attached_count + 1))
		return -ENOMEM;
	strcpy(file.suffix, suffix);
	file.fd = charge(files, FILE_CHARGE_BYTES, error)
			  ?: output_folder_create(files->folder, attached_name(files, suffix, name),
						  error);
	if (file.fd >= 0)
		files->attached[files->attached_count++] = file;
	return MIN(file.fd, 0);
}

static int append_part(struct client_files *files, const struct attachment_part *part,
		       struct error *error)
{
	struct attached_file *file;
	char name[NAME_MAX];
	size_t index = 0;
	int result = 0;

	while (index < files->attached_count &&
	       strcmp(files->attached[index].suffix, part->suffix) != 0)
		index++;
	if (index == files->attached_count &&
	    (result = add_attached_file(files, part->suffix, error)))
		return result;
	file = &files->attached[index];
	if (part->offset != file->bytes)
		return error_set(error, EPROTO, "a part of its %s file is out of order",
				 part->suffix);
	file->bytes += part->length;
	result = write_fully(file->fd, part->data, part->length);
	return result ? output_folder_failure(files->folder, -result, "write",
					      attached_name(files, part->suffix, name), error)
		      : 0;
}

static int store_part(struct client_files *files, const void *bytes, size_t length,
		      struct error *error)
{
	struct attachment_part part;
	enum attachment_kind kind;

	if (!attachment_decode(bytes, length, &part))
		return error_set(error, EPROTO, "it sent an attachment that is not understood");
	kind = attachment_kind_of(part.suffix);
	if (kind == ATTACHMENT_UNKNOWN)
		return 0;
	files->bytes += part.length;
	return kind == ATTACHMENT_META ? store_meta_part(files, &part, error)
				       : append_part(files, &part, error);
}

int client_files_write(struct client_files *files, const struct network_message *message,
		       const void *bytes, size_t length, struct error *error)
{
	const struct received_device *device = find_device(files, message->device);
	char name[NAME_MAX];
	int result;

	if (message_is_attachment(message))
		return store_part(files, bytes, length, error);
	result = write_fully(files->files[device->first_file + message->cpu], bytes, length);
	if (result)
		return output_folder_failure(files->folder, -result, "write",
					     file_name(name, device->name, message->cpu), error);
	files->bytes += length;
	return 0;
}
