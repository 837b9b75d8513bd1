#include "capture/network/network.h"

#include <netinet/tcp.h>
#include <stdio.h>

#include "formats/blktrace/layout.h"

#define NUMBERS_AT (sizeof(uint32_t) + MESSAGE_NAME_BYTES)

void message_encode(uint8_t bytes[static MESSAGE_BYTES], const struct network_message *message)
{
	const uint32_t magic = RECORD_MAGIC;
	const uint32_t numbers[] = { message->cpu,          message->cpu_count,
				     message->length,       message->client,
				     message->buffer_bytes, message->buffer_count,
				     message->page_bytes };

	memcpy(bytes, &magic, sizeof(magic));
	memcpy(bytes + sizeof(magic), message->device, MESSAGE_NAME_BYTES);
	memcpy(bytes + NUMBERS_AT, numbers, sizeof(numbers));
}

bool message_decode(const uint8_t bytes[static MESSAGE_BYTES], struct network_message *message)
{
	uint32_t *const numbers[] = { &message->cpu,          &message->cpu_count,
				      &message->length,       &message->client,
				      &message->buffer_bytes, &message->buffer_count,
				      &message->page_bytes };
	uint32_t (*load)(const void *) = load_le32;

	if ((load(bytes) & ~0xffu) != RECORD_MAGIC)
		load = load_be32;
	memcpy(message->device, bytes + sizeof(uint32_t), MESSAGE_NAME_BYTES);
	message->device[MESSAGE_NAME_BYTES - 1] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		*numbers[i] = load(bytes + NUMBERS_AT + i * sizeof(uint32_t));
	return (load(bytes) & ~0xffu) == RECORD_MAGIC;
}

int network_resolve(struct addrinfo **addresses, const char *host, unsigned port,
		    struct error *error)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	char service[16];
	int code;

	snprintf(service, sizeof(service), "%u", port);
	code = getaddrinfo(host, service, &hints, addresses);
	if (code)
		return error_set(error, EHOSTUNREACH, "cannot find '%s': %s; try its IP address",
				 host, gai_strerror(code));
	return 0;
}

void network_watch_peer(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 20 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 10 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ 60 * 1000 }, sizeof(int));
}
