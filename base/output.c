#include "base/output.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static int open_file(struct output *output, const char *path)
{
	struct stat old;
	bool exists = !stat(path, &old);
	char *temporary;

	/* Renaming over a symbolic link would replace the link, not the file that it names. */
	output->path = exists && S_ISREG(old.st_mode) ? realpath(path, NULL) : strdup(path);
	if (!output->path)
		return -errno;
	if (exists && !S_ISREG(old.st_mode)) {
		output->fd = open(path, O_WRONLY | O_CLOEXEC);
		return output->fd < 0 ? -errno : 0;
	}
	if (asprintf(&temporary, "%s.partial-XXXXXX", output->path) < 0)
		return -ENOMEM;
	output->fd = mkostemp(temporary, O_CLOEXEC);
	if (output->fd < 0) {
		int result = -errno;

		free(temporary);
		return result;
	}
	output->temporary = temporary;
	/* A failure is ignored, because some file systems have no modes. */
	fchmod(output->fd, exists ? old.st_mode & 0777 : default_mode());
	return 0;
}

int output_open(struct output **opened, const char *path, struct error *error)
{
	struct output *output = calloc(1, sizeof(*output));
	int result = 0;

	if (!output)
		return -ENOMEM;
	output->fd = STDOUT_FILENO;
	output->cursor = output->buffer = malloc(OUTPUT_BUFFER_BYTES);
	if (!output->buffer)
		result = -ENOMEM;
	else if (path && strcmp(path, "-") != 0)
		result = open_file(output, path);
	if (result) {
		output_discard(output);
		return error_set(
			error, -result,
			"cannot write %s: %s; name a file in a folder that you can write to",
			path ? path : "-", strerror(-result));
	}
	output->end = output->buffer + OUTPUT_BUFFER_BYTES;
	output->is_terminal = isatty(output->fd);
	output->is_piped = !output->path && lseek(output->fd, 0, SEEK_CUR) < 0;
	*opened = output;
	return 0;
}

static void put_in_place(struct output *output)
{
	if (close(output->fd) || rename(output->temporary, output->path)) {
		output->failure = -errno;
	} else {
		free(output->temporary);
		output->temporary = NULL;
	}
	output->fd = -1;
}

int output_commit(struct output *output, struct error *error)
{
	int result;

	if (!output_flush(output) && output->temporary)
		put_in_place(output);
	result = output->failure;
	if (result)
		error_describe(error, "cannot write %s: %s",
			       output->path ? output->path : "standard output", strerror(-result));
	output_discard(output);
	return result;
}

void output_discard(struct output *output)
{
	if (!output)
		return;
	if (output->path && output->fd >= 0)
		close(output->fd);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	free(output->path);
	free(output->buffer);
	free(output);
}

int output_flush(struct output *output)
{
	output->has_flushed |= output->cursor != output->buffer;
	for (const char *at = output->buffer; at < output->cursor && !output->failure;) {
		ssize_t written = write(output->fd, at, output->cursor - at);

		if (written >= 0)
			at += written;
		else if (errno != EINTR)
			output->failure = -errno;
	}
	output->cursor = output->buffer;
	return output->failure;
}

void output_write(struct output *output, const void *bytes, size_t length)
{
	for (size_t done = 0, part; done < length; done += part) {
		part = MIN(length - done, OUTPUT_BUFFER_BYTES);
		output->cursor =
			mempcpy(output_reserve(output, part), (const char *)bytes + done, part);
	}
}

void output_string(struct output *output, const char *text)
{
	output_write(output, text, strlen(text));
}

void output_printf(struct output *output, const char *format, ...)
{
	size_t room = output->end - output->cursor;
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vsnprintf(output->cursor, room, format, arguments);
	va_end(arguments);
	if (length >= 0 && (size_t)length < room) {
		output->cursor += length;
		return;
	}
	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		output->failure = -ENOMEM;
		return;
	}
	output_write(output, text, length);
	free(text);
}

bool output_may_be_showing(const struct output *output)
{
	return (output->is_terminal || output->is_piped) &&
	       (output->has_flushed || output->cursor != output->buffer);
}

bool output_wants_colour(const struct output *output)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return output->is_terminal && !(no_colour && *no_colour) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}
