/* Tells the captures in a folder apart, since merging two of one device gives false findings. */
#include <ctype.h>
#include <string.h>

#include "formats/trace/private.h"

#define DUMP_STAMP "-99999999-999999"

/* The flight recorder names a dump NAME-YYYYMMDD-HHMMSS, perhaps with a number after that. */
static bool is_dump_name(const char *name)
{
	for (const char *dash = strchr(name, '-'); dash; dash = strchr(dash + 1, '-')) {
		size_t at = 0;

		while (DUMP_STAMP[at] &&
		       (DUMP_STAMP[at] == '-' ? dash[at] == '-' : isdigit((unsigned char)dash[at])))
			at++;
		if (!DUMP_STAMP[at])
			return true;
	}
	return false;
}

bool found_files_have_dumps(const struct found_files *files, size_t first_capture)
{
	size_t dumps = 0;

	for (size_t i = first_capture; i < files->capture_count; i++)
		dumps += is_dump_name(last_component(files->captures[i]));
	return dumps > 1;
}

int found_files_share_device(const struct found_files *files, size_t first_file)
{
	struct map captures = { 0 }; /* by device */
	const char *known_set = NULL;
	int result = 0;

	for (const struct found_file *found = files->list + first_file;
	     found < files->list + files->count && !result; found++) {
		uint32_t device =
			found->file.set == known_set ? 0 : file_first_device(found->file.path);
		const char *other = map_get(&captures, device);

		if (!device)
			continue;
		known_set = found->file.set;
		result = other ? other != found->capture
			       : map_put(&captures, device, (void *)found->capture);
	}
	map_free(&captures, NULL);
	return result;
}

static bool is_other_trace(const struct found_files *files, const struct folder_entry *entry)
{
	struct stat status;

	return !side_file_base_length(entry->name) && !stat(entry->path, &status) &&
	       !found_files_include(files, &status) && file_is_trace(entry->path);
}

void warn_of_other_traces(const struct found_files *files, struct warnings *warnings)
{
	struct folder folder;

	if (!files->folder_prefix)
		return;
	folder_read(&folder, files->folder_prefix);
	for (size_t i = 0; i < folder.count; i++)
		if (is_other_trace(files, &folder.entries[i]))
			warnings_add(warnings, "passed-over",
				     "%s was not read, because the folder has .blktrace files; "
				     "name it to read it",
				     folder.entries[i].path);
	folder_free(&folder);
}
