#include "formats/export/iolog.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"
#include "base/units.h"

#define LINE_ROOM 128
/* fio takes a stamp of 0 for none, and skips the pause that follows it. */
#define FIRST_STAMP_US 1

void iolog_begin(struct iolog *iolog, struct output *output)
{
	*iolog = (struct iolog){ .output = output, .latest_us = FIRST_STAMP_US };
	output_string(output, "fio version 3 iolog\n");
}

static void put_file_action(struct iolog *iolog, const char *file, const char *action)
{
	output_printf(iolog->output, "%" PRIu64 " %s %s\n", iolog->latest_us, file, action);
}

/* The name is never a device's own: replaying a write there would destroy what it holds. */
static const char *add_file(struct iolog *iolog, uint32_t device)
{
	char *file;

	if (asprintf(&file, "replay-%" PRIu32 "-%" PRIu32 ".img", device_major(device),
		     device_minor(device)) < 0)
		return NULL;
	if (map_put(&iolog->files, device, file)) {
		free(file);
		return NULL;
	}
	put_file_action(iolog, file, "add");
	put_file_action(iolog, file, "open");
	return file;
}

static void put_io(struct iolog *iolog, const char *file, const char *action, uint64_t sector,
		   uint32_t bytes)
{
	char *at = put_unsigned(output_reserve(iolog->output, LINE_ROOM), iolog->latest_us);

	*at++ = ' ';
	at = stpcpy(stpcpy(at, file), action);
	at = put_unsigned(at, sector * SECTOR_BYTES);
	*at++ = ' ';
	at = put_unsigned(at, bytes);
	*at++ = '\n';
	iolog->output->cursor = at;
}

static const char *action_of(uint32_t categories)
{
	if (categories & CATEGORY_DISCARD)
		return " trim ";
	return categories & CATEGORY_WRITE ? " write " : " read ";
}

int iolog_write(struct iolog *iolog, const struct event *event)
{
	const char *file = map_get(&iolog->files, event->device);

	if (!iolog->files.count)
		iolog->zero_ns = event->time_ns;
	if (event->time_ns > iolog->zero_ns)
		iolog->latest_us =
			MAX(iolog->latest_us,
			    FIRST_STAMP_US + (event->time_ns - iolog->zero_ns) / NS_PER_US);
	if (!file)
		file = add_file(iolog, event->device);
	if (!file)
		return -ENOMEM;
	iolog->trims += event->block.bytes && event->categories & CATEGORY_DISCARD;
	if (event->categories & CATEGORY_FLUSH)
		put_io(iolog, file, " sync ", 0, 0);
	if (event->block.bytes)
		put_io(iolog, file, action_of(event->categories), event->block.sector,
		       event->block.bytes);
	return 0;
}

void iolog_end(struct iolog *iolog)
{
	for (size_t i = 0; i < iolog->files.capacity; i++)
		if (iolog->files.slots[i].value)
			put_file_action(iolog, iolog->files.slots[i].value, "close");
	map_free(&iolog->files, free);
}
