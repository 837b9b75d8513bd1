/*
 * In blktrace's network protocol, each CPU has a TCP connection. It carries fixed-size messages,
 * some of which are followed by data.
 */
#pragma once

#include <netdb.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "capture/output/sink.h"
#include "capture/system/targets.h"

#define DEFAULT_PORT 8462
#define MESSAGE_BYTES 64
#define MESSAGE_NAME_BYTES 32

/*
 * iocap's listener puts this in the `page_bytes` of its answers, where blktrace's repeats the
 * client's. Only then does a client send attachments, each part as a message for ATTACHMENT_DEVICE.
 */
#define TAKES_ATTACHMENTS 0x696f6331
#define ATTACHMENT_DEVICE "/attachment"

/*
 * These values of a message's `length` mean that no data follows. The server answers an open and a
 * close.
 */
enum network_message_kind {
	MESSAGE_OPEN,
	MESSAGE_CLOSE,
	MESSAGE_ANSWER,
};

struct network_message {
	char device[MESSAGE_NAME_BYTES]; /* terminated */
	uint32_t cpu;                    /* in a close, the number of events lost */
	uint32_t cpu_count;
	uint32_t length;
	uint32_t client;
	uint32_t buffer_bytes, buffer_count, page_bytes;
};

/* Encodes in this host's byte order. */
void message_encode(uint8_t bytes[static MESSAGE_BYTES], const struct network_message *message);
/* Decodes either byte order. Returns false if the message is not blktrace's. */
bool message_decode(const uint8_t bytes[static MESSAGE_BYTES], struct network_message *message);

static inline bool message_is_attachment(const struct network_message *message)
{
	return message->length > MESSAGE_CLOSE && !strcmp(message->device, ATTACHMENT_DEVICE);
}

/* Finds the addresses of `host`. The caller frees them with freeaddrinfo(). */
int network_resolve(struct addrinfo **addresses, const char *host, unsigned port,
		    struct error *error);
/* Makes the connection fail within about a minute if the other machine falls silent. */
void network_watch_peer(int fd);

/* The client sends a capture to `iocap -l` or `blktrace -l`. */

/* Everything pointed to must outlive the sink. */
struct client_options {
	const char *host;
	unsigned port;
	const struct targets *targets;
	size_t cpu_count;
};

int client_sink_open(struct sink **sink, const struct client_options *options, struct error *error);

/* The listener receives captures from `iocap -h` and `blktrace -h`. */
struct listener_options {
	const char *folder;
	const char *bind; /* NULL for every address */
	unsigned port;
	int64_t duration_ns; /* 0 for no limit */
	uint64_t max_bytes;  /* for all clients together; 0 for half of the free space */
};

/* Serves until a signal or the time limit. Returns the exit status. */
int listener_run(const struct listener_options *options);

/* The listener stores each client's capture in a new folder, one file per device and CPU. */
struct client_files;

/* All of a listener's clients share one quota. */
struct storage_quota {
	uint64_t used_bytes, max_bytes;
};

/* Makes the folder ADDRESS-YYYY-MM-DD-HH:MM:SS within `parent`. `quota` must outlive the files. */
int client_files_open(struct client_files **files, const char *parent, const char *address,
		      struct storage_quota *quota, struct error *error);
/* Closes the files, and tells the user what arrived. */
void client_files_free(struct client_files *files);

/*
 * Checks the message, and charges all of its data to the quota. The first message that names a
 * device creates that device's files.
 */
int client_files_accept(struct client_files *files, const struct network_message *message,
			struct error *error);
/* Stores some of the data that follows an accepted message. An attachment's must come whole. */
int client_files_write(struct client_files *files, const struct network_message *message,
		       const void *bytes, size_t length, struct error *error);
