/* Lists the swap areas, and finds which of the capture's devices each is on. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "capture/context/scanner.h"
#include "capture/system/sysroot.h"
#include "formats/context/fields.h"
#include "formats/event.h"

/* The kernel writes a space in a path as \040. */
static void unescape(char *path)
{
	unsigned byte;
	int length;

	for (; (path = strchr(path, '\\')); path++) {
		if (sscanf(path, "\\%3o%n", &byte, &length) == 1) {
			*path = (char)byte;
			memmove(path + 1, path + length, strlen(path + length) + 1);
		}
	}
}

/* The kernel keeps a swap file's path and inode in memory, so this waits for no disk. */
static uint32_t find_device(int root, const struct device_list *devices, const char *path)
{
	struct mounts mounts = { devices };
	struct statx status;

	if (statx(root, path + 1, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, &status))
		return 0;
	if (S_ISBLK(status.stx_mode))
		return device_number(status.stx_rdev_major, status.stx_rdev_minor);
	if (status.stx_dev_major)
		return device_number(status.stx_dev_major, status.stx_dev_minor);
	mounts_read(&mounts, root, NULL);
	return mounts_find_device(&mounts, device_number(0, status.stx_dev_minor),
				  status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id : 0);
}

json_t *describe_swaps(int root, const struct device_list *devices)
{
	FILE *stream = sysroot_open_stream(root, "proc/swaps");
	json_t *swaps = json_array();
	char line[PATH_MAX], path[PATH_MAX], type[16];
	uint64_t size_kib, used_kib;

	if (!stream)
		return swaps;
	while (fgets(line, sizeof(line), stream)) {
		uint32_t device;

		if (sscanf(line, "%4095s %15s %" SCNu64 " %" SCNu64, path, type, &size_kib,
			   &used_kib) != 4)
			continue;
		unescape(path);
		device = find_device(root, devices, path);
		json_array_append_new(
			swaps, json_pack("{so so sI sI so*}", "path", text_to_json(path), "type",
					 text_to_json(type), "bytes", (json_int_t)size_kib * 1024,
					 "used_bytes", (json_int_t)used_kib * 1024, "device",
					 device ? device_to_json(device) : NULL));
	}
	fclose(stream);
	return swaps;
}
