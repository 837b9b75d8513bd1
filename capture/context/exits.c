#include "capture/context/sampler.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/system/sysroot.h"

#define RECEIVE_BUFFER_BYTES (4 << 20)
#define MAX_EXITS_AT_ONCE 4096

/*
 * These are offsets in struct taskstats. Its version 15, in Linux 6.14, put 48 bytes before the
 * name and 48 more before the tgid; version 16 moved them to the end. The headers that we are built
 * with may be of any version, so their structure is not used.
 */
enum taskstats_offset {
	AT_NAME = 80,
	AT_UID = 120,
	AT_PID = 128,
	AT_ELAPSED = 144,
	AT_MAJOR_FAULTS = 176,
	AT_COUNTERS = 216, /* in the order of enum io_counter */
	AT_TGID = 368,
};

#define VERSION_15_SHIFT 48

struct message {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attributes[4096];
};

struct span {
	const char *bytes;
	size_t length;
};

/* Returns the payload of the first attribute of that type, which is empty if there is none. */
static struct span find_attribute(struct span rest, uint16_t type)
{
	while (rest.length >= NLA_HDRLEN) {
		struct nlattr attribute;
		size_t step;

		memcpy(&attribute, rest.bytes, sizeof(attribute));
		if (attribute.nla_len < NLA_HDRLEN || attribute.nla_len > rest.length)
			break;
		if ((attribute.nla_type & NLA_TYPE_MASK) == type)
			return (struct span){ rest.bytes + NLA_HDRLEN,
					      attribute.nla_len - NLA_HDRLEN };
		step = MIN((size_t)NLA_ALIGN(attribute.nla_len), rest.length);
		rest = (struct span){ rest.bytes + step, rest.length - step };
	}
	return (struct span){ 0 };
}

/* Returns 0 or a negative errno, the kernel's refusal of a request included. */
static int receive(int socket, struct message *message, struct span *attributes)
{
	ssize_t length = recv(socket, message, sizeof(*message), MSG_DONTWAIT);
	size_t headers = offsetof(struct message, attributes);
	int refusal;

	*attributes = (struct span){ 0 };
	if (length < 0)
		return -errno;
	if ((size_t)length < headers)
		return -EPROTO;
	if (message->header.nlmsg_type == NLMSG_ERROR) {
		memcpy(&refusal, &message->generic, sizeof(refusal));
		return refusal;
	}
	*attributes = (struct span){ message->attributes, (size_t)length - headers };
	return 0;
}

/* The kernel has queued its answer by the time that this returns. */
static bool send_request(int socket, uint16_t family, uint8_t command, uint16_t type,
			 const char *text)
{
	struct nlattr attribute = { (uint16_t)(NLA_HDRLEN + strlen(text) + 1), type };
	struct message message = {
		.header = { offsetof(struct message, attributes) + NLA_ALIGN(attribute.nla_len),
			    family, NLM_F_REQUEST | (family == GENL_ID_CTRL ? 0 : NLM_F_ACK) },
		.generic = { command, 1 },
	};

	memcpy(message.attributes, &attribute, sizeof(attribute));
	memcpy(message.attributes + NLA_HDRLEN, text, strlen(text) + 1);
	return send(socket, &message, message.header.nlmsg_len, 0) >= 0;
}

static bool subscribe(int socket, const char *cpus)
{
	struct message answer;
	struct span found;
	uint16_t family;

	if (!send_request(socket, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
			  TASKSTATS_GENL_NAME) ||
	    receive(socket, &answer, &found))
		return false;
	found = find_attribute(found, CTRL_ATTR_FAMILY_ID);
	if (found.length < sizeof(family))
		return false;
	memcpy(&family, found.bytes, sizeof(family));
	return send_request(socket, family, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_REGISTER_CPUMASK,
			    cpus) &&
	       !receive(socket, &answer, &found);
}

/* The kernel forgets a listener whose socket has closed, so a kill leaves nothing behind. */
int exits_listen(int root)
{
	int fd, room = RECEIVE_BUFFER_BYTES;
	char cpus[256];

	if (sysroot_read(root, cpus, sizeof(cpus), "sys/devices/system/cpu/possible") <= 0)
		return -1;
	fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	if (fd < 0)
		return -1;
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) ||
	    !subscribe(fd, cpus)) {
		close(fd);
		return -1;
	}
	return fd;
}

/* Fields that this kernel lacks read as 0. */
static uint64_t read_field(struct span stats, size_t offset, size_t size)
{
	uint64_t wide = 0;
	uint32_t narrow = 0;

	if (offset + size <= stats.length)
		memcpy(size == sizeof(wide) ? (void *)&wide : &narrow, stats.bytes + offset, size);
	return wide | narrow;
}

struct thread_exit thread_exit_decode(const void *bytes, size_t length)
{
	struct span stats = { bytes, length };
	struct thread_exit ended = { 0 };
	uint16_t version = 0;
	size_t shift;

	if (length >= sizeof(version))
		memcpy(&version, bytes, sizeof(version));
	shift = version == 15 ? VERSION_15_SHIFT : 0;
	ended.pid = read_field(stats, AT_PID + shift, sizeof(uint32_t));
	ended.user = read_field(stats, AT_UID + shift, sizeof(uint32_t));
	ended.thread_group = read_field(stats, AT_TGID + 2 * shift, sizeof(uint32_t));
	ended.lifetime_ns = read_field(stats, AT_ELAPSED + shift, sizeof(uint64_t)) * NS_PER_US;
	ended.major_faults = read_field(stats, AT_MAJOR_FAULTS + shift, sizeof(uint64_t));
	for (size_t i = 0; i < IO_COUNTERS; i++)
		ended.counters[i] = read_field(stats, AT_COUNTERS + shift + i * sizeof(uint64_t),
					       sizeof(uint64_t));
	if (AT_NAME + shift + sizeof(ended.name) <= length)
		strncpy(ended.name, stats.bytes + AT_NAME + shift, sizeof(ended.name) - 1);
	return ended;
}

bool exits_read(int socket, thread_exit_handler *handle, void *arg)
{
	bool whole = true;

	for (int i = 0; i < MAX_EXITS_AT_ONCE; i++) {
		struct thread_exit ended;
		struct message message;
		struct span found;
		int result = receive(socket, &message, &found);

		if (result == -EAGAIN)
			break;
		whole &= !result;
		found = find_attribute(found, TASKSTATS_TYPE_AGGR_PID);
		found = find_attribute(found, TASKSTATS_TYPE_STATS);
		if (!found.length)
			continue;
		ended = thread_exit_decode(found.bytes, found.length);
		handle(arg, &ended);
	}
	return whole;
}
