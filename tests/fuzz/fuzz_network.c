/* Whatever a client sends, the listener makes only plain files in that client's folder. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/network/network.h"
#include "tests/fuzz/fuzz.h"

/* Fewer than a client may have, or making files would take all the time. */
#define MAX_CPUS 4
#define MAX_MESSAGES 8
#define MAX_STORED_BYTES (64 * 1024)

static int check_and_remove(const char *path, const struct stat *status, int type,
			    struct FTW *place)
{
	(void)status;
	if ((type == FTW_F) != (place->level == 2) || path[place->base] == '.' || remove(path))
		abort();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct storage_quota quota = { .max_bytes = MAX_STORED_BYTES };
	char parent[] = "/tmp/iocap-fuzz-XXXXXX";
	const uint8_t *end = data + size;
	struct network_message message;
	struct client_files *files;
	struct error error;

	if (!mkdtemp(parent) || client_files_open(&files, parent, "client", &quota, &error))
		abort();
	for (size_t i = 0; i < MAX_MESSAGES && end - data >= MESSAGE_BYTES; i++) {
		bool is_known = message_decode(data, &message);
		size_t length;
		int result;

		data += MESSAGE_BYTES;
		if (!is_known ||
		    (message.cpu_count > MAX_CPUS && message.cpu_count <= UINT16_MAX) ||
		    client_files_accept(files, &message, &error) || message.length <= MESSAGE_CLOSE)
			continue;
		length = MIN(message.length, (size_t)(end - data));
		result = client_files_write(files, &message, data, length, &error);
		if ((result && result != -EPROTO && result != -EDQUOT) ||
		    quota.used_bytes > quota.max_bytes)
			abort();
		data += length;
	}
	client_files_free(files);
	return nftw(parent, check_and_remove, 4, FTW_DEPTH | FTW_PHYS);
}
