/* Whatever headers a client sends, the listener makes only plain files in that client's folder. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/network/network.h"
#include "tests/fuzz/fuzz.h"

/* Fewer than a client may have, or making files would take all the time. */
#define MAX_CPUS 4
#define MAX_MESSAGES 8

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
	char parent[] = "/tmp/iocap-fuzz-XXXXXX";
	struct client_files *files;
	struct network_message message;
	struct error error;

	if (!mkdtemp(parent) || client_files_open(&files, parent, "client", &error))
		abort();
	for (size_t i = 0; i < MIN(size / MESSAGE_BYTES, MAX_MESSAGES); i++) {
		if (!message_decode(data + i * MESSAGE_BYTES, &message) ||
		    (message.cpu_count > MAX_CPUS && message.cpu_count <= UINT16_MAX))
			continue;
		if (!client_files_accept(files, &message, &error) &&
		    message.length > MESSAGE_CLOSE &&
		    client_files_write(files, &message, data, 1, &error))
			abort();
	}
	client_files_free(files);
	return nftw(parent, check_and_remove, 4, FTW_DEPTH | FTW_PHYS);
}
