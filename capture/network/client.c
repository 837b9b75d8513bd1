#include "capture/network/network.h"

#include <poll.h>
#include <unistd.h>

#define TIMEOUT_S 20

struct client {
	struct sink sink;
	struct client_options options;
	size_t count;
	struct pollfd connections[]; /* by CPU */
};

static int server_failure(const struct client *client, int result, struct error *error)
{
	if (!result)
		return 0;
	return error_set(error, -result,
			 "lost the server at %s port %u: %s; it has what was sent until now",
			 client->options.host, client->options.port, strerror(-result));
}

static int send_header(const struct client *client, size_t cpu, size_t target, uint32_t cpu_field,
		       uint32_t length)
{
	struct network_message message = { .cpu = cpu_field,
					   .cpu_count = client->options.cpu_count,
					   .length = length,
					   .client = getpid(),
					   .buffer_bytes = 8 * CHUNK_BYTES,
					   .buffer_count = 4,
					   .page_bytes = sysconf(_SC_PAGESIZE) };
	uint8_t bytes[MESSAGE_BYTES];

	strcpy(message.device, client->options.targets->list[target].name);
	message_encode(bytes, &message);
	return write_fully(client->connections[cpu].fd, bytes, sizeof(bytes));
}

/* Opens or closes every target on one connection. */
static int send_and_await_answer(const struct client *client, size_t cpu, enum message_kind kind,
				 uint32_t cpu_field)
{
	for (size_t target = 0; target < client->options.targets->count; target++) {
		int result = send_header(client, cpu, target, cpu_field, kind);
		uint8_t bytes[MESSAGE_BYTES];
		struct network_message answer;
		ssize_t length;

		if (result)
			return result;
		length = recv(client->connections[cpu].fd, bytes, sizeof(bytes), MSG_WAITALL);
		if (length < 0)
			return errno == EAGAIN ? -ETIMEDOUT : -errno;
		if (length != sizeof(bytes))
			return -ECONNRESET;
		if (!message_decode(bytes, &answer) || answer.length != MESSAGE_ANSWER)
			return -EPROTO;
	}
	return 0;
}

static int write_chunk(struct sink *sink, const struct chunk *chunk, struct error *error)
{
	const struct client *client = container_of(sink, struct client, sink);
	int result =
		send_header(client, chunk->cpu, chunk->target, chunk->cpu, chunk->totals.bytes);

	result = result
			 ?: write_fully(client->connections[chunk->cpu].fd, chunk->records,
					chunk->totals.bytes);
	return server_failure(client, result, error);
}

/* With an idle disk we send nothing, so only polling notices that the server has gone. */
static int advance(struct sink *sink, uint64_t until_ns, struct error *error)
{
	struct client *client = container_of(sink, struct client, sink);

	(void)until_ns;
	return server_failure(
		client, poll(client->connections, client->count, 0) > 0 ? -ECONNRESET : 0, error);
}

static int finish(struct sink *sink, uint64_t lost_events, struct error *error)
{
	const struct client *client = container_of(sink, struct client, sink);
	int result = 0;

	for (size_t cpu = 0; !result && cpu < client->count; cpu++)
		result = send_and_await_answer(client, cpu, MESSAGE_CLOSE,
					       MIN(lost_events, UINT32_MAX));
	return server_failure(client, result, error);
}

static void free_sink(struct sink *sink)
{
	struct client *client = container_of(sink, struct client, sink);

	for (size_t i = 0; i < client->count; i++)
		close(client->connections[i].fd);
	free(client);
}

static int connect_to(const struct addrinfo *address)
{
	const struct timeval timeout = { TIMEOUT_S };
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), code;

	if (fd < 0)
		return -errno;
	network_watch_peer(fd);
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	if (!connect(fd, address->ai_addr, address->ai_addrlen))
		return fd;
	code = errno == EINPROGRESS ? ETIMEDOUT : errno;
	close(fd);
	return -code;
}

static int connect_all(struct client *client, const struct addrinfo *address)
{
	int result = 0;

	while (!result && client->count < client->options.cpu_count) {
		size_t cpu = client->count;
		int fd = connect_to(address);

		if (fd >= 0) {
			client->connections[client->count++] = (struct pollfd){ fd, POLLRDHUP };
			result = send_and_await_answer(client, cpu, MESSAGE_OPEN, cpu);
		} else if (cpu || !(address = address->ai_next)) {
			result = fd;
		}
	}
	return result;
}

int client_sink_open(struct sink **sink, const struct client_options *options, struct error *error)
{
	static const struct sink_type type = { write_chunk, NULL, advance, finish, free_sink };
	struct addrinfo *addresses;
	struct client *client;
	int result = network_resolve(&addresses, options->host, options->port, error);

	if (result)
		return result;
	client = calloc(1, sizeof(*client) + options->cpu_count * sizeof(struct pollfd));
	if (client) {
		client->sink.type = &type;
		client->options = *options;
	}
	result = client ? connect_all(client, addresses) : -ENOMEM;
	freeaddrinfo(addresses);
	if (!result) {
		*sink = &client->sink;
		return 0;
	}
	if (client)
		free_sink(&client->sink);
	return error_set(error, -result,
			 "cannot connect to %s port %u: %s; is `iocap -l` running there?",
			 options->host, options->port, strerror(-result));
}
