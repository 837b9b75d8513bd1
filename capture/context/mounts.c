#include "capture/context/scanner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "capture/system/sysroot.h"
#include "formats/context/fields.h"
#include "formats/event.h"

static const struct known_device *find_feeding(const struct mounts *mounts, uint32_t number)
{
	const struct known_device *device = device_list_get(mounts->devices, number);

	return device && device->feeds_trace ? device : NULL;
}

static const struct known_device *find_source(const struct mounts *mounts, int root,
					      const char *source)
{
	struct stat status;

	if (strncmp(source, "/dev/", strlen("/dev/")) != 0 ||
	    fstatat(root, source + 1, &status, 0) || !S_ISBLK(status.st_mode))
		return NULL;
	return find_feeding(mounts, device_number(major(status.st_rdev), minor(status.st_rdev)));
}

static void read_mount(struct mounts *mounts, int root, const char *line,
		       struct side_writer *writer)
{
	const char *tail = strstr(line, " - ");
	char type[32], source[256], note[256];
	const struct known_device *device;
	unsigned id, major, minor;

	if (!tail || sscanf(line, "%u %*u %u:%u", &id, &major, &minor) != 3 ||
	    sscanf(tail, " - %31s %255s", type, source) != 2)
		return;
	device = major ? find_feeding(mounts, device_number(major, minor))
		       : find_source(mounts, root, source);
	if (!device)
		return;
	if (!major && mounts->anonymous_count < ARRAY_SIZE(mounts->anonymous))
		mounts->anonymous[mounts->anonymous_count++] =
			(struct anonymous_mount){ id, device_number(major, minor), device->number };
	if (!writer || fiemap_trusts(type))
		return;
	snprintf(note, sizeof(note),
		 "%s holds %s, whose extents are not device addresses: its I/O cannot be given to "
		 "files.",
		 device->name, type);
	side_writer_add(writer, json_pack("{ss so}", "type", "note", "text", text_to_json(note)));
}

void mounts_read(struct mounts *mounts, int root, struct side_writer *writer)
{
	FILE *stream = sysroot_open_stream(root, "proc/self/mountinfo");
	char *line = NULL;
	size_t size = 0;

	mounts->anonymous_count = 0;
	if (!stream)
		return;
	while (getline(&line, &size, stream) > 0)
		read_mount(mounts, root, line, writer);
	free(line);
	fclose(stream);
}

uint32_t mounts_find_device(const struct mounts *mounts, uint32_t file_device, uint64_t mount_id)
{
	for (size_t i = 0; i < mounts->anonymous_count; i++) {
		const struct anonymous_mount *mount = &mounts->anonymous[i];

		if (mount->id == mount_id || mount->anonymous_device == file_device)
			return mount->device;
	}
	return find_feeding(mounts, file_device) ? file_device : 0;
}
