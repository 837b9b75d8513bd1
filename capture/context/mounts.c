#include "capture/context/mounts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "capture/context/fiemap.h"
#include "capture/context/sysroot.h"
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

static void read_mount(struct mounts *mounts, int root, const char *line, struct journal *journal)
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
	if (!major && mounts->disguised_count < ARRAY_SIZE(mounts->disguised))
		mounts->disguised[mounts->disguised_count++] =
			(struct disguised_mount){ id, device_number(major, minor), device->number };
	if (fiemap_trusts(type))
		return;
	snprintf(note, sizeof(note),
		 "%s holds %s, whose extents are not device addresses: its I/O cannot be given to "
		 "files.",
		 device->name, type);
	journal_add(journal, json_pack("{ss so}", "type", "note", "text", text_to_json(note)));
}

void mounts_read(struct mounts *mounts, int root, struct journal *journal)
{
	FILE *stream = sysroot_open_stream(root, "proc/self/mountinfo");
	char *line = NULL;
	size_t size = 0;

	mounts->disguised_count = 0;
	if (!stream)
		return;
	while (getline(&line, &size, stream) > 0)
		read_mount(mounts, root, line, journal);
	free(line);
	fclose(stream);
}

uint32_t mounts_find_device(const struct mounts *mounts, uint32_t file_device, uint64_t mount_id)
{
	for (size_t i = 0; i < mounts->disguised_count; i++) {
		const struct disguised_mount *mount = &mounts->disguised[i];

		if (mount->id == mount_id || mount->made_up_device == file_device)
			return mount->device;
	}
	return find_feeding(mounts, file_device) ? file_device : 0;
}
