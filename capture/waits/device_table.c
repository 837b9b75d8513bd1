/* Tracepoints name a device in four ways. This brings them all to the block events' numbers. */
#include <inttypes.h>
#include <stdlib.h>

#include "capture/system/sysroot.h"
#include "capture/waits/machine.h"

#define DEVICE_FOLDER "sys/dev/block/%u:%u"
#define NUMBERS(device) device_major(device), device_minor(device)

static uint32_t parse_device(const char *text)
{
	unsigned major, minor;

	return sscanf(text, "%u:%u", &major, &minor) == 2 ? device_number(major, minor) : 0;
}

static bool is_btrfs(int root, uint32_t device)
{
	FILE *stream = sysroot_open_stream(root, "proc/self/mountinfo");
	char *line = NULL, number[32];
	bool is_found = false;
	size_t size = 0;

	while (stream && !is_found && getline(&line, &size, stream) > 0)
		is_found = strstr(line, " - btrfs ") && sscanf(line, "%*u %*u %31s", number) == 1 &&
			   parse_device(number) == device;
	free(line);
	if (stream)
		fclose(stream);
	return is_found;
}

static struct device_place read_place(int root, uint32_t device)
{
	struct device_place place = { device, .holds_files = true };
	char text[32];

	if (!device_major(device))
		return (struct device_place){ .holds_files = is_btrfs(root, device) };
	if (sysroot_read(root, text, sizeof(text), DEVICE_FOLDER "/start", NUMBERS(device)) <= 0)
		return place;
	place.first_sector = strtoull(text, NULL, 10);
	sysroot_read(root, text, sizeof(text), DEVICE_FOLDER "/../dev", NUMBERS(device));
	place.disk = parse_device(text);
	return place;
}

struct device_place device_table_place(struct device_table *table, uint32_t device)
{
	struct device_place place, *known = map_get(&table->places, device);

	if (likely(known))
		return *known;
	place = read_place(table->targets->root, device);
	known = malloc(sizeof(*known));
	if (known && !map_put(&table->places, device, known))
		*known = place;
	else
		free(known);
	return place;
}

const struct target *device_table_target(const struct device_table *table, uint32_t disk,
					 uint64_t sector, uint32_t bytes)
{
	for (size_t i = 0; i < table->targets->count; i++) {
		const struct target *target = &table->targets->list[i];

		/* The kernel adds no partition's start to a flush. */
		if (target->disk == disk &&
		    (!bytes || (sector >= target->first_sector && sector < target->end_sector)))
			return target;
	}
	return NULL;
}

uint32_t device_table_named_disk(const struct device_table *table, const char *name)
{
	char text[32];

	/* The paths of an NVMe namespace have no number in sysfs. */
	for (size_t i = 0; i < table->targets->count; i++)
		if (!strcmp(table->targets->list[i].name, name))
			return table->targets->list[i].disk;
	sysroot_read(table->targets->root, text, sizeof(text), "sys/class/block/%s/dev", name);
	return parse_device(text);
}

uint32_t device_table_scsi_disk(const struct device_table *table, const uint64_t address[4],
				uint32_t *block_bytes)
{
	int root = table->targets->root;
	DIR *folder = sysroot_open_folder(
		root, "sys/bus/scsi/devices/%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%" PRIu64 "/block",
		address[0], address[1], address[2], address[3]);
	const struct dirent *entry;
	char text[32] = "";
	uint32_t disk = 0;

	while (folder && !disk && (entry = readdir(folder)))
		if (entry->d_name[0] != '.')
			disk = device_table_named_disk(table, entry->d_name);
	close_folder(folder);
	sysroot_read(root, text, sizeof(text), DEVICE_FOLDER "/queue/logical_block_size",
		     NUMBERS(disk));
	*block_bytes = strtoul(text, NULL, 10);
	return disk;
}

void device_table_free(struct device_table *table)
{
	map_free(&table->places, free);
}
