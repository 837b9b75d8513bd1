#include "capture/network/network.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/output/folder.h"
#include "capture/system/console.h"
#include "capture/system/process.h"

#define MAX_CONNECTIONS 1024
#define MAX_DESCRIPTORS 65536
/* A connection that sends no message within this time is closed. */
#define FIRST_MESSAGE_TIMEOUT_NS (10 * NS_PER_S)
#define ADDRESS_BYTES 64

enum {
	WAIT_SIGNALS,
	WAIT_SOCKET,
	WAIT_CONNECTIONS
};

struct connection {
	char address[ADDRESS_BYTES];
	int64_t accepted_ns;
	/* A client's connections share this. It is NULL until the first message. */
	struct client_files *files;
	uint32_t client;
	uint8_t header[MESSAGE_BYTES];
	size_t header_bytes;
	struct network_message message;
	size_t awaited_bytes; /* of that message's data */
	uint8_t *part;        /* collects an attachment's data; NULL until there is one */
};

struct listener {
	const char *folder;
	struct storage_quota quota;
	bool has_failed;
	bool has_warned_full;
	size_t count;
	struct connection connections[MAX_CONNECTIONS];
	struct pollfd waits[WAIT_CONNECTIONS + MAX_CONNECTIONS];
	uint8_t data[256 * 1024];
};

static void close_connection(struct listener *listener, size_t index)
{
	struct client_files *files = listener->connections[index].files;
	struct pollfd *waits = listener->waits + WAIT_CONNECTIONS;

	close(waits[index].fd);
	free(listener->connections[index].part);
	/* Data that was announced and never came takes no room. */
	listener->quota.used_bytes -= listener->connections[index].awaited_bytes;
	listener->connections[index] = listener->connections[--listener->count];
	waits[index] = waits[listener->count];
	listener->waits[WAIT_SOCKET].events = POLLIN;
	for (size_t i = 0; i < listener->count; i++)
		if (listener->connections[i].files == files)
			return;
	if (files)
		client_files_free(files);
}

static int join_client(struct listener *listener, struct connection *connection,
		       struct error *error)
{
	connection->client = connection->message.client;
	for (const struct connection *other = listener->connections;
	     other < listener->connections + listener->count; other++) {
		if (other->files && other->client == connection->client &&
		    !strcmp(other->address, connection->address)) {
			connection->files = other->files;
			return 0;
		}
	}
	console_print("Connection from %s.", connection->address);
	return client_files_open(&connection->files, listener->folder, connection->address,
				 &listener->quota, error);
}

static int take_message(struct listener *listener, struct connection *connection, int fd,
			struct error *error)
{
	struct network_message *message = &connection->message;
	int result;

	connection->header_bytes = 0;
	if (!message_decode(connection->header, message))
		return error_set(error, EPROTO, "it does not speak blktrace's protocol");
	result = connection->files ? 0 : join_client(listener, connection, error);
	result = result ?: client_files_accept(connection->files, message, error);
	if (result)
		return result;
	if (message->length > MESSAGE_CLOSE) {
		connection->awaited_bytes = message->length;
		if (message_is_attachment(message) && !connection->part)
			connection->part = malloc(MAX_PART_BYTES);
		return message_is_attachment(message) && !connection->part ? -ENOMEM : 0;
	}
	message->length = MESSAGE_ANSWER;
	message->page_bytes = TAKES_ATTACHMENTS;
	message_encode(connection->header, message);
	if (write(fd, connection->header, MESSAGE_BYTES) != MESSAGE_BYTES)
		return error_set(error, EPROTO, "it takes no answer");
	return 0;
}

static int take_data(struct connection *connection, const uint8_t *data, size_t length,
		     struct error *error)
{
	const struct network_message *message = &connection->message;

	connection->awaited_bytes -= length;
	if (!message_is_attachment(message))
		return client_files_write(connection->files, message, data, length, error);
	memcpy(connection->part + message->length - connection->awaited_bytes - length, data,
	       length);
	return connection->awaited_bytes
		       ? 0
		       : client_files_write(connection->files, message, connection->part,
					    message->length, error);
}

/* Returns 1 if the connection goes on, 0 at its end, or a negative errno. */
static int receive(struct listener *listener, struct connection *connection, int fd,
		   struct error *error)
{
	size_t awaited = connection->awaited_bytes;
	ssize_t length = awaited ? read(fd, listener->data, MIN(awaited, sizeof(listener->data)))
				 : read(fd, connection->header + connection->header_bytes,
					MESSAGE_BYTES - connection->header_bytes);

	if (length < 0 && errno == EAGAIN)
		return 1;
	if (length < 0)
		return error_set(error, EPROTO, "%s", strerror(errno));
	if (!length && (awaited || connection->header_bytes))
		return error_set(error, EPROTO, "it hung up in the middle of a message");
	if (!length)
		return 0;
	if (awaited)
		return take_data(connection, listener->data, length, error) ?: 1;
	connection->header_bytes += length;
	if (connection->header_bytes < MESSAGE_BYTES)
		return 1;
	return take_message(listener, connection, fd, error) ?: 1;
}

static void serve(struct listener *listener, size_t index, int64_t now_ns)
{
	const struct pollfd *wait = &listener->waits[WAIT_CONNECTIONS + index];
	struct connection *connection = &listener->connections[index];
	struct error error;
	int result = 1;

	error.message[0] = '\0';
	if (wait->revents)
		result = receive(listener, connection, wait->fd, &error);
	else if (!connection->files && now_ns - connection->accepted_ns > FIRST_MESSAGE_TIMEOUT_NS)
		result = error_set(&error, EPROTO, "it sent no message");
	if (result < 0) {
		console_warn("dropped a connection from %s: %s", connection->address,
			     error_message(&error, result));
		listener->has_failed |= result != -EPROTO;
	}
	if (result <= 0)
		close_connection(listener, index);
}

static void accept_connection(struct listener *listener, int64_t now_ns)
{
	struct connection connection = { .accepted_ns = now_ns };
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);
	int fd = accept4(listener->waits[WAIT_SOCKET].fd, (struct sockaddr *)&peer, &size,
			 SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0) {
		/* With no descriptors left, stop polling the socket until a connection ends. */
		if (errno == EMFILE && listener->count)
			listener->waits[WAIT_SOCKET].events = 0;
		return;
	}
	if (listener->count == MAX_CONNECTIONS) {
		if (!listener->has_warned_full)
			console_warn("refusing connections beyond %d", MAX_CONNECTIONS);
		listener->has_warned_full = true;
		close(fd);
		return;
	}
	getnameinfo((struct sockaddr *)&peer, size, connection.address, ADDRESS_BYTES, NULL, 0,
		    NI_NUMERICHOST);
	network_watch_peer(fd);
	listener->waits[WAIT_CONNECTIONS + listener->count] = (struct pollfd){ fd, POLLIN };
	listener->connections[listener->count++] = connection;
}

static void announce(int fd, uint64_t max_bytes)
{
	char address[ADDRESS_BYTES] = "", port[16] = "";
	struct sockaddr_storage own;
	socklen_t size = sizeof(own);

	if (!getsockname(fd, (struct sockaddr *)&own, &size))
		getnameinfo((struct sockaddr *)&own, size, address, sizeof(address), port,
			    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	console_warn("there is no authentication or encryption: anyone who reaches this port can "
		     "write files here; --bind chooses the address");
	console_print("Listening on %s port %s, with room for %s. Press Ctrl-C to stop.", address,
		      port, format_bytes((double)max_bytes).text);
}

static int open_socket(const struct listener_options *options, struct error *error)
{
	const char *host = options->bind ?: "0.0.0.0";
	struct addrinfo *address;
	int fd, result = network_resolve(&address, host, options->port, error);

	if (result)
		return result;
	fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, MAX_CONNECTIONS))
		result = error_set(
			error, errno,
			"cannot listen on %s port %u: %s; choose another with --bind or -p", host,
			options->port, strerror(errno));
	if (result && fd >= 0)
		close(fd);
	freeaddrinfo(address);
	return result ?: fd;
}

static void serve_until(struct listener *listener, int64_t deadline_ns)
{
	for (int64_t now_ns; (now_ns = clock_ns(CLOCK_MONOTONIC)) < deadline_ns;) {
		if (wait_until(listener->waits, WAIT_CONNECTIONS + listener->count,
			       MIN(deadline_ns, now_ns + FIRST_MESSAGE_TIMEOUT_NS / 2)) < 0)
			continue;
		if (listener->waits[WAIT_SIGNALS].revents &&
		    signal_asks_to_stop(signals_take(listener->waits[WAIT_SIGNALS].fd).ssi_signo))
			break;
		now_ns = clock_ns(CLOCK_MONOTONIC);
		for (size_t i = listener->count; i--;)
			serve(listener, i, now_ns);
		if (listener->waits[WAIT_SOCKET].revents)
			accept_connection(listener, now_ns);
	}
	while (listener->count)
		close_connection(listener, 0);
}

/* Some file systems give no size. */
static uint64_t free_bytes(const struct output_folder *folder)
{
	struct statvfs status;

	if (fstatvfs(output_folder_descriptor(folder), &status) || !status.f_blocks)
		return UINT64_MAX;
	return (uint64_t)status.f_bavail * status.f_frsize;
}

static int run(struct listener *listener, const struct listener_options *options,
	       struct error *error)
{
	int signals = signals_open(), fd = signals < 0 ? signals : open_socket(options, error);
	struct output_folder *folder = NULL;
	int result = fd < 0 ? fd : output_folder_open(&folder, options->folder, true, error);

	if (!result) {
		listener->folder = options->folder;
		listener->waits[WAIT_SIGNALS] = (struct pollfd){ signals, POLLIN };
		listener->waits[WAIT_SOCKET] = (struct pollfd){ fd, POLLIN };
		allow_descriptors(MAX_DESCRIPTORS);
		listener->quota.max_bytes = options->max_bytes ?: free_bytes(folder) / 2;
		announce(fd, listener->quota.max_bytes);
		serve_until(listener, deadline_after(options->duration_ns));
	}
	output_folder_free(folder);
	if (fd >= 0)
		close(fd);
	return result;
}

int listener_run(const struct listener_options *options)
{
	struct listener *listener = calloc(1, sizeof(*listener));
	struct error error = { 0 };
	int result = listener ? run(listener, options, &error) : -ENOMEM;
	bool has_failed = listener && listener->has_failed;

	free(listener);
	if (result)
		return console_fail(&error, result);
	return has_failed ? STATUS_FAILED : STATUS_DONE;
}
