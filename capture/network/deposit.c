#include "capture/network/deposit.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "capture/console.h"
#include "capture/output/folder.h"
#include "capture/output/sink.h"

#define MAX_FILES 8192
#define MAX_DATA_BYTES (64 * 1024 * 1024)

struct received_device {
	char name[MESSAGE_NAME_BYTES]; /* as sent */
	uint32_t cpu_count;
	size_t first_file;
};

struct deposit {
	struct folder *folder;
	struct received_device *devices;
	size_t device_count, device_capacity;
	int *files;
	size_t file_count, file_capacity;
	uint64_t bytes;
	uint32_t lost;
};

int deposit_open(struct deposit **opened, const char *parent, const char *address,
		 struct error *error)
{
	struct deposit *deposit = calloc(1, sizeof(*deposit));
	char path[PATH_MAX], moment[32];
	time_t now = time(NULL);
	struct stat status;
	int result, length;

	if (!deposit)
		return -ENOMEM;
	strftime(moment, sizeof(moment), "%F-%T", localtime(&now));
	length =
		snprintf(path, sizeof(path), "%.*s/%s-%s", PATH_MAX - 256, parent, address, moment);
	for (unsigned twin = 2; !lstat(path, &status); twin++)
		snprintf(path + length, sizeof(path) - length, "-%u", twin);
	result = folder_open(&deposit->folder, path, true, error);
	if (result) {
		free(deposit);
		return result;
	}
	*opened = deposit;
	return 0;
}

void deposit_free(struct deposit *deposit)
{
	const char *path = folder_path(deposit->folder);

	if (deposit->lost)
		console_warn("the client of %s lost %s events", path,
			     format_count(deposit->lost).text);
	if (deposit->device_count)
		console_say("Received %s. Next: ioparse report %s",
			    format_bytes(deposit->bytes).text, path);
	for (size_t i = 0; i < deposit->file_count; i++)
		close(deposit->files[i]);
	output_folder_free(deposit->folder);
	free(deposit->files);
	free(deposit->devices);
	free(deposit);
}

/* Whatever the client calls its device, the file is a plain one within the folder. */
static const char *file_name(char name[static NAME_MAX], const char *device, uint32_t cpu)
{
	size_t length = strlen(device);

	snprintf(name, NAME_MAX, "%s.blktrace.%u", device, cpu);
	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)name[i]) && (!i || name[i] != '-'))
			name[i] = '_';
	return name;
}

static const struct received_device *find_device(const struct deposit *deposit, const char *name)
{
	for (size_t i = 0; i < deposit->device_count; i++)
		if (!strcmp(deposit->devices[i].name, name))
			return &deposit->devices[i];
	return NULL;
}

/* Every CPU gets a file, since blkparse stops at the first that is missing. */
static int add_device(struct deposit *deposit, const struct message *message, struct error *error)
{
	struct received_device device = { "", message->cpu_count, deposit->file_count };
	char name[NAME_MAX];

	if (!message->cpu_count || message->cpu_count > MAX_FILES - deposit->file_count)
		return error_set(error, EPROTO, "it has %u CPUs, and may have from 1 to %d files",
				 message->cpu_count, MAX_FILES);
	if (!message->device[0] ||
	    folder_has_made(deposit->folder, file_name(name, message->device, 0)))
		return error_set(error, EPROTO, "a device's name is empty, or too like another's");
	if (array_reserve(deposit->devices, deposit->device_capacity, deposit->device_count + 1) ||
	    array_reserve(deposit->files, deposit->file_capacity,
			  deposit->file_count + device.cpu_count))
		return -ENOMEM;
	for (uint32_t cpu = 0; cpu < device.cpu_count; cpu++) {
		int fd = folder_create(deposit->folder, file_name(name, message->device, cpu),
				       error);

		if (fd < 0)
			return fd;
		deposit->files[deposit->file_count++] = fd;
	}
	strcpy(device.name, message->device);
	deposit->devices[deposit->device_count++] = device;
	return folder_publish(deposit->folder, error);
}

int deposit_accept(struct deposit *deposit, const struct message *message, struct error *error)
{
	const struct received_device *device = find_device(deposit, message->device);
	uint32_t cpu_count = device ? device->cpu_count : message->cpu_count;

	if (message->length > MAX_DATA_BYTES)
		return error_set(error, EPROTO, "it announced %s at once, and the limit is %s",
				 format_bytes(message->length).text,
				 format_bytes(MAX_DATA_BYTES).text);
	if (message->length == MESSAGE_CLOSE)
		deposit->lost = MAX(deposit->lost, message->cpu);
	else if (message->cpu >= cpu_count)
		return error_set(error, EPROTO, "it speaks for CPU %u but has only %u",
				 message->cpu, cpu_count);
	return device ? 0 : add_device(deposit, message, error);
}

int deposit_write(struct deposit *deposit, const struct message *message, const void *bytes,
		  size_t length, struct error *error)
{
	const struct received_device *device = find_device(deposit, message->device);
	int result = write_fully(deposit->files[device->first_file + message->cpu], bytes, length);
	char name[NAME_MAX];

	if (result)
		return folder_failure(deposit->folder, -result, "write",
				      file_name(name, device->name, message->cpu), error);
	deposit->bytes += length;
	return 0;
}
