#include "capture/system/sysroot.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"

#define FORMAT_PATH(path, format)                                                                  \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		vsnprintf(path, sizeof(path), format, arguments);                                  \
		va_end(arguments);                                                                 \
	} while (0)

ssize_t sysroot_read(int root, char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	ssize_t length;
	int fd;

	FORMAT_PATH(path, format);
	text[0] = '\0';
	fd = openat(root, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	length = read(fd, text, size - 1);
	close(fd);
	if (length > 0 && text[length - 1] == '\n')
		length--;
	text[MAX(length, 0)] = '\0';
	return length;
}

ssize_t sysroot_read_link(int root, char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	ssize_t length;

	FORMAT_PATH(path, format);
	length = readlinkat(root, path, text, size - 1);
	text[MAX(length, 0)] = '\0';
	return length;
}

FILE *sysroot_open_stream(int root, const char *format, ...)
{
	char path[PATH_MAX];
	FILE *stream;
	int fd;

	FORMAT_PATH(path, format);
	fd = openat(root, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	stream = fdopen(fd, "r");
	if (!stream)
		close(fd);
	return stream;
}

DIR *sysroot_open_folder(int root, const char *format, ...)
{
	char path[PATH_MAX];
	DIR *folder;
	int fd;

	FORMAT_PATH(path, format);
	fd = openat(root, path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
	if (fd < 0)
		return NULL;
	folder = fdopendir(fd);
	if (!folder)
		close(fd);
	return folder;
}

bool next_numbered_entry(DIR *folder, uint32_t *number)
{
	const struct dirent *entry;
	uint64_t parsed;

	while (folder && (entry = readdir(folder))) {
		if (!parse_count(entry->d_name, UINT32_MAX, &parsed)) {
			*number = (uint32_t)parsed;
			return true;
		}
	}
	return false;
}

void close_folder(DIR *folder)
{
	if (folder)
		closedir(folder);
}

size_t parse_numbers(const char *text, uint64_t *numbers, size_t max)
{
	size_t count = 0;
	char *end;

	for (; count < max; text = end) {
		while (*text == ' ' || *text == '\t')
			text++;
		if (!isdigit((unsigned char)*text))
			break;
		numbers[count++] = strtoull(text, &end, 10);
	}
	return count;
}
