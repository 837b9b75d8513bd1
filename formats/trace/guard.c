/* Keeps every command's output off the files of the captures that it reads. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "formats/trace/private.h"

/* Tells whether `name` is one of the capture's side files, or CAPTURE[.DEVICE].blktrace.N. */
static bool is_part_of(const char *name, const char *capture)
{
	size_t length = strlen(capture);
	struct member_name member;
	char middle[NAME_MAX + 1];

	if (strncmp(name, capture, length) != 0)
		return false;
	if (length && side_file_base_length(name) == length)
		return true;
	if (!member_name_parse(name, &member) || member.is_bare || member.base_length < length)
		return false;
	snprintf(middle, sizeof(middle), "%.*s", (int)(member.base_length - length), name + length);
	return !*middle || (*middle == '.' && is_device_name(middle + 1));
}

/* A file that does not exist yet is refused too, since it would be read as part of the capture. */
static bool would_join(const char *path, const char *prefix, const char *capture)
{
	const char *name = last_component(path);
	struct stat ours, theirs;
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%.*s.", (int)(name - path), path);
	return is_part_of(name, capture) && !stat(folder, &ours) &&
	       !stat(*prefix ? prefix : ".", &theirs) && is_same_file(&ours, &theirs);
}

/* `status` is NULL if the output does not exist. Inodes are compared, to see through links. */
static bool capture_holds(const char *base_path, const char *path, const struct stat *status)
{
	const char *capture = last_component(base_path);
	char prefix[PATH_MAX];
	struct folder folder;
	bool holds;

	snprintf(prefix, sizeof(prefix), "%.*s", (int)(capture - base_path), base_path);
	holds = path && would_join(path, prefix, capture);
	if (holds || !status)
		return holds;
	folder_read(&folder, prefix);
	for (size_t i = 0; i < folder.count && !holds; i++) {
		struct stat other;

		holds = is_part_of(folder.entries[i].name, capture) &&
			!stat(folder.entries[i].path, &other) && is_same_file(status, &other);
	}
	folder_free(&folder);
	return holds;
}

/* The shell has emptied a file after `>`, so only `>>` leaves something to protect. */
static bool find_output(const char *path, struct stat *status)
{
	if (path)
		return !stat(path, status) && S_ISREG(status->st_mode);
	return !fstat(STDOUT_FILENO, status) && S_ISREG(status->st_mode) && status->st_size;
}

static int guard(const struct found_files *files, const char *base_path, const char *path,
		 struct error *error)
{
	struct stat status;
	bool exists, is_input;

	if (path && !strcmp(path, "-"))
		path = NULL;
	exists = find_output(path, &status);
	is_input = (exists && found_files_include(files, &status)) ||
		   (base_path && capture_holds(base_path, path, exists ? &status : NULL));
	for (size_t i = 0; i < files->capture_count && !is_input; i++)
		is_input = capture_holds(files->captures[i], path, exists ? &status : NULL);
	if (!is_input)
		return 0;
	return error_set(error, EEXIST,
			 "%s is part of the trace being read; give the output another name",
			 path ?: "standard output");
}

int trace_guard_output(const struct trace *trace, const char *context_name, const char *path,
		       struct error *error)
{
	return guard(trace_found_files(trace), context_name, path, error);
}

int file_guard_output(const char *input_path, const char *path, struct error *error)
{
	struct found_file input;
	int failure = strcmp(input_path, "-") != 0 ? stat(input_path, &input.status)
						   : fstat(STDIN_FILENO, &input.status);

	return guard(&(struct found_files){ .list = &input, .count = !failure }, NULL, path, error);
}
