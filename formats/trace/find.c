/* Finds the files that a name, a folder or a pattern stands for. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/context/layout.h"
#include "formats/trace/private.h"

/* The search for one name, within the folder that it leads to. */
struct search {
	struct found_files *files;
	struct warnings *warnings;
	struct error *error;
	const char *path;
	char prefix[PATH_MAX + 1]; /* of the folder: empty, or ending with a slash */
	struct folder folder;
};

#define for_each_group(first, size, folder)                                                        \
	for (const struct folder_entry *(first) = (folder)->entries;                               \
	     (size_t)((first) - (folder)->entries) < (folder)->count &&                            \
	     ((size) = folder_group_size(folder, first));                                          \
	     (first) += (size))

bool found_files_include(const struct found_files *files, const struct stat *status)
{
	for (size_t i = 0; i < files->count; i++)
		if (is_same_file(&files->list[i].status, status))
			return true;
	return false;
}

/* Returns 1 if it was added, and 0 if it was there. A NULL path is standard input. */
static int add_file(struct search *search, const char *path, const char *set)
{
	struct found_files *files = search->files;
	struct found_file found = { 0 };

	if (path ? stat(path, &found.status) : fstat(STDIN_FILENO, &found.status))
		return error_set(search->error, errno, "cannot open %s: %s",
				 path ? path : STANDARD_INPUT_NAME, strerror(errno));
	if (found_files_include(files, &found.status))
		return 0;
	found.file.path = path ? string_pool_add(&files->strings, path) : NULL;
	found.file.set = set ? string_pool_add(&files->strings, set) : NULL;
	if ((path && !found.file.path) || (set && !found.file.set) ||
	    array_reserve(files->list, files->capacity, files->count + 1))
		return -ENOMEM;
	files->list[files->count++] = found;
	return 1;
}

static void warn_of_missing_cpus(struct search *search, const struct folder_entry *next,
				 unsigned from)
{
	unsigned to = next->member.cpu - 1;
	char cpus[48];

	if (from == to)
		snprintf(cpus, sizeof(cpus), "CPU %u", from);
	else
		snprintf(cpus, sizeof(cpus), "CPUs %u to %u", from, to);
	warnings_add(
		search->warnings, "missing-cpu",
		"%s%s%s.%u is missing, so any events of %s are not counted; copy the whole set",
		search->prefix, next->base, next->member.is_bare ? "" : SET_SUFFIX, from, cpus);
}

static const struct folder_entry *find_set(const struct search *search, const char *base,
					   size_t *size)
{
	for_each_group(first, *size, &search->folder) {
		if (first->base && !strcmp(first->base, base) && group_is_set(first, *size))
			return first;
	}
	return NULL;
}

static bool has_meta_file(const struct search *search, const char *name)
{
	for (size_t i = 0; i < search->folder.count; i++) {
		const char *other = search->folder.entries[i].name;

		if (!strncmp(other, name, strlen(name)) &&
		    !strcmp(other + strlen(name), context_suffixes[CONTEXT_META]))
			return true;
	}
	return false;
}

/* iocap names the sets of several devices NAME.DEVICE. Finds that NAME, or else copies `base`. */
static void capture_of_set(const struct search *search, const char *base, char name[NAME_MAX + 1])
{
	const char *dot = strrchr(base, '.');
	size_t size;

	snprintf(name, NAME_MAX + 1, "%.*s", dot ? (int)(dot - base) : 0, base);
	if (!*name || has_meta_file(search, base) || find_set(search, name, &size) ||
	    !(is_device_name(dot + 1) || has_meta_file(search, name)))
		snprintf(name, NAME_MAX + 1, "%s", base);
}

/* Notes the capture of the set whose files were just added, from `first_file` on. */
static int add_capture_of_set(struct search *search, const char *base, size_t first_file)
{
	char name[NAME_MAX + 1], path[sizeof(search->prefix) + NAME_MAX];
	struct found_files *files = search->files;
	const char *capture;

	capture_of_set(search, base, name);
	snprintf(path, sizeof(path), "%s%s", search->prefix, name);
	capture = string_pool_add(&files->strings, path);
	if (!capture ||
	    array_reserve(files->captures, files->capture_capacity, files->capture_count + 1))
		return -ENOMEM;
	if (!files->capture_count || files->captures[files->capture_count - 1] != capture)
		files->captures[files->capture_count++] = capture;
	while (first_file < files->count)
		files->list[first_file++].capture = capture;
	return 0;
}

/* This and the functions that call it return 1 if they found something, 0 if not, or an error. */
static int add_set(struct search *search, const struct folder_entry *first, size_t size)
{
	size_t first_file = search->files->count;
	unsigned next_cpu = 0;
	int result = 0;

	for (const struct folder_entry *entry = first; entry < first + size && result >= 0;
	     entry++) {
		if (entry->member.cpu < next_cpu)
			continue; /* This is a compressed copy of the previous file. */
		result = add_file(search, entry->path, entry->base);
		if (result > 0 && entry->member.cpu > next_cpu)
			warn_of_missing_cpus(search, entry, next_cpu);
		next_cpu = entry->member.cpu + 1;
	}
	if (result >= 0 && search->files->count > first_file)
		result = add_capture_of_set(search, first->base, first_file);
	return result < 0 ? result : 1;
}

/* Adds the set of that name, or else each device's set of the capture of that name. */
static int add_capture(struct search *search, const char *name)
{
	size_t size;
	const struct folder_entry *own = find_set(search, name, &size);
	int result = 0;

	if (own)
		return add_set(search, own, size);
	for_each_group(first, size, &search->folder) {
		char capture[NAME_MAX + 1];

		if (!first->base || first->member.is_bare ||
		    strncmp(first->base, name, strlen(name)) != 0)
			continue;
		capture_of_set(search, first->base, capture);
		if (!strcmp(capture, name) && (result = add_set(search, first, size)) < 0)
			break;
	}
	return result;
}

static void list_append(char *list, size_t size, const char *name)
{
	static const char more[] = ", ...";
	size_t used = strlen(list);

	if (strstr(list, more))
		return;
	if (used + strlen(name) + 2 * sizeof(more) > size)
		memcpy(list + used, more, sizeof(more));
	else
		snprintf(list + used, size - used, "%s%s", used ? ", " : "", name);
}

static int add_only_trace(struct search *search)
{
	const char *path = NULL;
	char names[600] = "";
	size_t count = 0;

	for (size_t i = 0; i < search->folder.count; i++) {
		const struct folder_entry *entry = &search->folder.entries[i];

		if (side_file_base_length(entry->name) || !file_is_trace(entry->path))
			continue;
		list_append(names, sizeof(names), entry->name);
		path = entry->path;
		count++;
	}
	if (!count)
		return error_set(
			search->error, ENOENT,
			"there is no trace in the folder %s itself; name a folder within it, "
			"or unpack any files that are not plain, zstd or gzip",
			search->path);
	if (count > 1)
		return error_set(search->error, EINVAL,
				 "the folder %s holds %zu traces; name one of them: %s",
				 search->path, count, names);
	return add_file(search, path, NULL);
}

/* The folder's sets are those from `first_file` and `first_capture` on. Returns 1 or an error. */
static int check_one_capture(struct search *search, size_t first_file, size_t first_capture)
{
	struct found_files *files = search->files;
	size_t count = files->capture_count - first_capture;
	int result = found_files_have_dumps(files, first_capture);
	char names[800] = "";

	files->folder_prefix = string_pool_add(&files->strings, search->prefix);
	if (!result && count > 1)
		result = found_files_share_device(files, first_file);
	if (result <= 0)
		return result ?: 1;
	for (size_t i = first_capture; i < files->capture_count; i++)
		list_append(names, sizeof(names), last_component(files->captures[i]));
	return error_set(search->error, EINVAL,
			 "the folder %s holds %zu captures; name one of them: %s", search->path,
			 count, names);
}

static int add_folder(struct search *search)
{
	size_t first_file = search->files->count, first_capture = search->files->capture_count;
	const char *slash = search->path[strlen(search->path) - 1] == '/' ? "" : "/";
	size_t size;
	int result;

	folder_free(&search->folder);
	snprintf(search->prefix, sizeof(search->prefix), "%s%s", search->path, slash);
	result = folder_read(&search->folder, search->prefix);
	if (result)
		return error_set(search->error, -result, "cannot read the folder %s: %s",
				 search->path, strerror(-result));
	for_each_group(first, size, &search->folder) {
		if (group_is_set(first, size) && (result = add_set(search, first, size)) < 0)
			break;
	}
	if (result > 0)
		return check_one_capture(search, first_file, first_capture);
	return result ?: add_only_trace(search);
}

/* A file of a set stands for its whole capture. */
static int add_by_member(struct search *search, const char *name)
{
	char capture[NAME_MAX + 1];
	size_t size;

	for_each_group(first, size, &search->folder) {
		for (size_t i = 0; i < size; i++) {
			if (strcmp(first[i].name, name) != 0)
				continue;
			if (!group_is_set(first, size))
				return 0;
			if (first->member.is_bare)
				return add_set(search, first, size);
			capture_of_set(search, first->base, capture);
			return add_capture(search, capture);
		}
	}
	return 0;
}

/* Finds the capture's name in "trace.0", a side file's name, or a shell's "sda.blktrace.". */
static size_t stem_length(const char *name, bool exists)
{
	const char *suffix = strstr(name, SET_SUFFIX);
	struct member_name member;

	if (exists)
		return side_file_base_length(name);
	if (member_name_parse(name, &member) && member.is_bare)
		return member.base_length;
	if (suffix && (!strcmp(suffix, SET_SUFFIX) || !strcmp(suffix, SET_SUFFIX ".")))
		return suffix - name;
	return 0;
}

static int add_by_stem(struct search *search, const char *name, bool exists)
{
	char stem[NAME_MAX + 1];

	snprintf(stem, sizeof(stem), "%.*s", (int)stem_length(name, exists), name);
	return *stem ? add_capture(search, stem) : 0;
}

static int add_single(struct search *search, const char *name, const struct stat *status)
{
	int result;

	if (S_ISDIR(status->st_mode))
		return add_folder(search);
	if (S_ISBLK(status->st_mode))
		return error_set(search->error, EINVAL,
				 "%s is a device, not a trace; record one with `iocap -d %s`",
				 search->path, search->path);
	if (side_file_base_length(name))
		return error_set(
			search->error, ENOENT,
			"%s only describes a capture, whose .blktrace files are not beside it",
			search->path);
	result = add_file(search, search->path, NULL);
	return result < 0 ? result : 1;
}

static bool is_pattern(const char *path)
{
	return strpbrk(path, "*?[");
}

/* Works like glob(), but takes an existing folder's name literally, even if it is "run[1]". */
static int pattern_match(const char *path, glob_t *matches)
{
	const char *name = last_component(path);
	char pattern[2 * PATH_MAX], *end = pattern;

	snprintf(pattern, sizeof(pattern), "%.*s", (int)(name - path), path);
	if (access(pattern, F_OK))
		return glob(path, 0, NULL, matches);
	for (; path < name; *end++ = *path++)
		if (strchr("*?[\\", *path))
			*end++ = '\\';
	memcpy(end, name, strlen(name) + 1);
	return glob(pattern, 0, NULL, matches);
}

static int report_not_found(const struct search *search, const char *name, int code)
{
	char typed[NAME_MAX + 1];
	struct suggestion suggestion = { .typed = typed };
	const char *suffix = strstr(name, SET_SUFFIX ".");
	size_t size;

	if (code != ENOENT)
		return error_set(search->error, code, "cannot open %s: %s", search->path,
				 strerror(code));
	snprintf(typed, sizeof(typed), "%.*s", suffix ? (int)(suffix - name) : NAME_MAX, name);
	for_each_group(first, size, &search->folder) {
		suggestion_offer(&suggestion,
				 first->base && !first->member.is_bare ? first->base : first->name);
	}
	if (suggestion.best)
		return error_set(search->error, code, "%s: no such trace; did you mean %s%s?",
				 search->path, search->prefix, suggestion.best);
	if (suffix || is_pattern(name))
		return error_set(search->error, code, "%s: no such trace", search->path);
	return error_set(search->error, code,
			 "%s: no such trace: there is no such file or folder, and no %s%s.0",
			 search->path, search->path, SET_SUFFIX);
}

static int add_path(struct search *search)
{
	const char *name = last_component(search->path);
	struct stat status;
	int code = stat(search->path, &status) ? errno : 0, result;

	/* A shell's glob names each file of a set that the first of them has already brought in. */
	if (!code && found_files_include(search->files, &status))
		return 1;
	if (!code && S_ISFIFO(status.st_mode))
		return add_single(search, name, &status);
	snprintf(search->prefix, sizeof(search->prefix), "%.*s", (int)(name - search->path),
		 search->path);
	/* A file can be read in a folder that cannot be listed. */
	if (folder_read(&search->folder, search->prefix) == -ENOMEM)
		return -ENOMEM;
	result = add_capture(search, name) ?: add_by_member(search, name) ?: add_by_stem(search, name, !code);
	if (result)
		return result;
	return code ? report_not_found(search, name, code) : add_single(search, name, &status);
}

static int search_path(struct search search, const char *path)
{
	int result;

	search.path = path;
	result = add_path(&search);
	folder_free(&search.folder);
	return MIN(result, 0);
}

/* The shell leaves a pattern unexpanded if it was quoted, or is relative to -D. */
static int search_pattern(const struct search *search, const char *path)
{
	glob_t matches;
	int result = 0;

	if (!is_pattern(path) || !access(path, F_OK) || pattern_match(path, &matches))
		return search_path(*search, path);
	for (size_t i = 0; i < matches.gl_pathc && !result; i++)
		result = search_path(*search, matches.gl_pathv[i]);
	globfree(&matches);
	return result;
}

int find_files(struct found_files *files, const struct trace_options *options, struct error *error)
{
	struct search search = { .files = files, .warnings = options->warnings, .error = error };
	int result = 0;

	for (size_t i = 0; i < options->name_count && result >= 0; i++) {
		const char *name = options->names[i];
		const char *directory =
			options->directory && *name != '/' ? options->directory : "";
		char path[PATH_MAX];

		if (!strcmp(name, "-"))
			result = add_file(&search, NULL, NULL);
		else if (!*name)
			result = error_set(error, ENOENT, "the name of the trace is empty");
		else if (snprintf(path, sizeof(path), "%s%s%s", directory, *directory ? "/" : "",
				  name) >= PATH_MAX)
			result = error_set(error, ENAMETOOLONG, "%.60s...: the name is too long",
					   name);
		else
			result = search_pattern(&search, path);
	}
	if (result >= 0 && found_files_have_dumps(files, 0))
		warnings_add(options->warnings, "several-captures",
			     "several dumps of a flight recorder were merged, so the time between "
			     "them looks like a stall; name only one");
	return MIN(result, 0);
}

void found_files_free(struct found_files *files)
{
	free(files->captures);
	free(files->list);
	string_pool_free(&files->strings);
}
