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
#define MAX_DATA_BYTES (64 * 1024 * 1024)

struct received_device {
	char name[MESSAGE_NAME_BYTES]; /* as sent */
	uint32_t cpu_count;
	size_t first_file;
};

struct client_files {
	struct output_folder *folder;
	struct received_device *devices;
	size_t device_count, device_capacity;
	int *files;
	size_t file_count, file_capacity;
	uint64_t bytes;
	uint32_t lost;
};

int client_files_open(struct client_files **opened, const char *parent, const char *address,
		      struct error *error)
{
	struct client_files *files = calloc(1, sizeof(*files));
	char path[PATH_MAX], moment[32];
	time_t now = time(NULL);
	struct stat status;
	int result, length;

	if (!files)
		return -ENOMEM;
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
	output_folder_free(files->folder);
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

/* Every CPU gets a file, since blkparse stops at the first that is missing. */
static int add_device(struct client_files *files, const struct network_message *message,
		      struct error *error)
{
	struct received_device device = { "", message->cpu_count, files->file_count };
	char name[NAME_MAX];

	if (!message->cpu_count || message->cpu_count > MAX_FILES - files->file_count)
		return error_set(error, EPROTO, "it has %u CPUs, and may have from 1 to %d files",
				 message->cpu_count, MAX_FILES);
	if (!message->device[0] ||
	    output_folder_has_made(files->folder, file_name(name, message->device, 0)))
		return error_set(error, EPROTO, "a device's name is empty, or too like another's");
	if (array_reserve(files->devices, files->device_capacity, files->device_count + 1) ||
	    array_reserve(files->files, files->file_capacity, files->file_count + device.cpu_count))
		return -ENOMEM;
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

	if (message->length > MAX_DATA_BYTES)
		return error_set(error, EPROTO, "it announced %s at once, and the limit is %s",
				 format_bytes(message->length).text,
				 format_bytes(MAX_DATA_BYTES).text);
	if (message->length == MESSAGE_CLOSE)
		files->lost = MAX(files->lost, message->cpu);
	else if (message->cpu >= cpu_count)
		return error_set(error, EPROTO, "it speaks for CPU %u but has only %u",
				 message->cpu, cpu_count);
	return device ? 0 : add_device(files, message, error);
}

int client_files_write(struct client_files *files, const struct network_message *message,
		       const void *bytes, size_t length, struct error *error)
{
	const struct received_device *device = find_device(files, message->device);
	int result = write_fully(files->files[device->first_file + message->cpu], bytes, length);
	char name[NAME_MAX];

	if (result)
		return output_folder_failure(files->folder, -result, "write",
					     file_name(name, device->name, message->cpu), error);
	files->bytes += length;
	return 0;
}
