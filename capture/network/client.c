#include "capture/network/network.h"

#include <poll.h>
#include <unistd.h>

#define TIMEOUT_S 20

struct client {
	struct sink sink;
	struct client_options options;
	uint64_t lost_events;
	bool server_takes_attachments;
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

static int send_header(const struct client *client, size_t cpu, const char *device,
		       uint32_t cpu_field, uint32_t length)
{
	struct network_message message = { .cpu = cpu_field,
					   .cpu_count = client->options.cpu_count,
					   .length = length,
					   .client = getpid(),
					   .buffer_bytes = 8 * CHUNK_BYTES,
					   .buffer_count = 4,
					   .page_bytes = sysconf(_SC_PAGESIZE) };
	uint8_t bytes[MESSAGE_BYTES];

	strcpy(message.device, device);
	message_encode(bytes, &message);
	return write_fully(client->connections[cpu].fd, bytes, sizeof(bytes));
}

/* Opens or closes every target on one connection. */
static int send_and_await_answer(struct client *client, size_t cpu, enum network_message_kind kind,
				 uint32_t cpu_field)
{
	for (size_t target = 0; target < client->options.targets->count; target++) {
		int result = send_header(client, cpu, client->options.targets->list[target].name,
					 cpu_field, kind);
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
		client->server_takes_attachments = answer.page_bytes == TAKES_ATTACHMENTS;
	}
	return 0;
}

static int write_chunk(struct sink *sink, const struct chunk *chunk, struct error *error)
{
	const struct client *client = container_of(sink, struct client, sink);
	int result =
		send_header(client, chunk->cpu, client->options.targets->list[chunk->target].name,
			    chunk->cpu, chunk->totals.bytes);

	result = result
			 ?: write_fully(client->connections[chunk->cpu].fd, chunk->records,
					chunk->totals.bytes);
	return server_failure(client, result, error);
}

static int send_part(void *arg, const uint8_t *part, size_t length)
{
	const struct client *client = arg;

	return send_header(client, 0, ATTACHMENT_DEVICE, 0, length)
		       ?: write_fully(client->connections[0].fd, part, length);
}

static int send_attachments(struct client *client)
{
	return client->sink.outbox ? outbox_send(client->sink.outbox, send_part, client) : 0;
}

/* With an idle disk we may send nothing, so only polling notices that the server has gone. */
static int advance(struct sink *sink, uint64_t until_ns, struct error *error)
{
	struct client *client = container_of(sink, struct client, sink);
	bool has_gone = poll(client->connections, client->count, 0) > 0;

	(void)until_ns;
	return server_failure(client, has_gone ? -ECONNRESET : send_attachments(client), error);
}

static int finish(struct sink *sink, uint64_t lost_events, struct error *error)
{
	(void)error;
	container_of(sink, struct client, sink)->lost_events = lost_events;
	return 0;
}

static int close_sink(struct sink *sink, struct error *error)
{
	struct client *client = container_of(sink, struct client, sink);
	int result = send_attachments(client);

	for (size_t cpu = 0; !result && cpu < client->count; cpu++)
		result = send_and_await_answer(client, cpu, MESSAGE_CLOSE,
					       MIN(client->lost_events, UINT32_MAX));
	return server_failure(client, result, error);
}

static void free_sink(struct sink *sink)
{
	struct client *client = container_of(sink, struct client, sink);

	for (size_t i = 0; i < client->count; i++)
		close(client->connections[i].fd);
	outbox_free(sink->outbox);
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
	static const struct sink_type type = { .write = write_chunk,
					       .advance = advance,
					       .finish = finish,
					       .close = close_sink,
					       .free = free_sink };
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
	if (!result && client->server_takes_attachments && !(client->sink.outbox = outbox_create()))
		result = -ENOMEM;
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
