/* blktrace's network protocol: on a TCP connection for each CPU, headers, some followed by data. */
#pragma once

#include <netdb.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define DEFAULT_PORT 8462
#define MESSAGE_BYTES 64
#define MESSAGE_NAME_BYTES 32

/* A length that is one of these has no data after it. The server answers the first two. */
enum message_kind {
	MESSAGE_OPEN,
	MESSAGE_CLOSE,
	MESSAGE_ANSWER,
};

struct message {
	char device[MESSAGE_NAME_BYTES]; /* terminated */
	uint32_t cpu;                    /* in a close, the number of events lost */
	uint32_t cpu_count;
	uint32_t length;
	uint32_t client;
	uint32_t buffer_bytes, buffer_count, page_bytes;
};

/* In this host's byte order. */
void message_encode(uint8_t bytes[static MESSAGE_BYTES], const struct message *message);
/* From either byte order. False if it is not blktrace's. */
bool message_decode(const uint8_t bytes[static MESSAGE_BYTES], struct message *message);

/* The addresses of `host`, to be freed with freeaddrinfo(). */
int network_resolve(struct addrinfo **addresses, const char *host, unsigned port,
		    struct error *error);
/* Makes the connection fail within about a minute if the other machine falls silent. */
void network_watch_peer(int fd);
