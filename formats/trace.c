#include "formats/trace.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/units.h"
#include "formats/blktrace/layout.h"
#include "formats/blktrace/lost.h"

#define BATCH_EVENTS 256

struct input {
	FILE *file;
	struct event next;
	uint8_t payload[UINT16_MAX];
	bool has_next;
};

struct trace {
	glob_t paths;
	struct input *inputs;
	char *base_path;
	struct event batch[BATCH_EVENTS];
	uint8_t payloads[2 * UINT16_MAX];
};

static void decode_note(struct event *event)
{
	event->action += EVENT_PROCESS;
	if (event->action == EVENT_CLOCK && event->payload_bytes >= CLOCK_PAYLOAD_BYTES) {
		event->sector =
			load_le32(event->payload) * NS_PER_S + load_le32(event->payload + 4);
		event->payload_bytes = 0;
	} else if (event->action == EVENT_MESSAGE &&
		   lost_text_parse((const char *)event->payload, event->payload_bytes,
				   &event->sector)) {
		event->action = EVENT_LOST;
	}
}

static void advance(struct input *input)
{
	struct event *event = &input->next;
	uint8_t header[RECORD_HEADER_BYTES];
	uint32_t action;

	input->has_next = fread(header, sizeof(header), 1, input->file) &&
			  load_le32(header) == (RECORD_MAGIC | RECORD_VERSION_NARROW);
	if (!input->has_next)
		return;
	action = load_le32(header + RECORD_AT_ACTION);
	*event = (struct event){ .time_ns = load_le64(header + RECORD_AT_TIME),
				 .sector = load_le64(header + RECORD_AT_SECTOR),
				 .payload = input->payload,
				 .bytes = load_le32(header + RECORD_AT_BYTES),
				 .categories = action >> ACTION_CATEGORY_SHIFT,
				 .device = load_le32(header + RECORD_AT_DEVICE),
				 .pid = load_le32(header + RECORD_AT_PID),
				 .cpu = load_le32(header + RECORD_AT_CPU),
				 .sequence = load_le32(header + RECORD_AT_SEQUENCE),
				 .payload_bytes = load_le16(header + RECORD_AT_PAYLOAD_BYTES),
				 .error = load_le16(header + RECORD_AT_ERROR),
				 .action = action & ACTION_CODE_MASK };
	input->has_next =
		fread(input->payload, 1, event->payload_bytes, input->file) == event->payload_bytes;
	if ((action & ACTION_HAS_CGROUP) && event->payload_bytes >= RECORD_CGROUP_BYTES) {
		event->flags = EVENT_HAS_CGROUP;
		event->cgroup_id = load_le64(event->payload);
		event->payload += RECORD_CGROUP_BYTES;
		event->payload_bytes -= RECORD_CGROUP_BYTES;
	}
	if (event->categories & CATEGORY_NOTIFY)
		decode_note(event);
}

static int find_files(struct trace *trace, const char *directory, const char *name)
{
	static const char *const endings[] = { ".blktrace.*", "/*.blktrace.*", "" };
	char pattern[4096];

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		snprintf(pattern, sizeof(pattern), "%s%s%s%s", directory ?: "",
			 directory ? "/" : "", name, endings[i]);
		if (!glob(strcmp(name, "-") ? pattern : "/dev/stdin",
			  trace->paths.gl_pathc ? GLOB_APPEND : 0, NULL, &trace->paths))
			return 0;
	}
	return -ENOENT;
}

static int open_inputs(struct trace *trace, const struct trace_options *options,
		       struct error *error)
{
	for (size_t i = 0; i < options->name_count; i++)
		if (find_files(trace, options->directory, options->names[i]))
			return error_set(error, ENOENT, "%s: no such trace", options->names[i]);
	trace->inputs = calloc(trace->paths.gl_pathc + 1, sizeof(*trace->inputs));
	if (!trace->inputs)
		return -ENOMEM;
	for (size_t i = 0; i < trace->paths.gl_pathc; i++) {
		const char *path = trace->paths.gl_pathv[i], *suffix = strstr(path, ".blktrace.");

		trace->inputs[i].file = fopen(path, "rb");
		if (!trace->inputs[i].file)
			return error_set(error, errno, "%s: %m", path);
		if (!i && suffix)
			trace->base_path = strndup(path, suffix - path);
		advance(&trace->inputs[i]);
	}
	return 0;
}

int trace_open(struct trace **opened, const struct trace_options *options, struct error *error)
{
	struct trace *trace = calloc(1, sizeof(*trace));
	int result = trace ? open_inputs(trace, options, error) : -ENOMEM;

	if (result)
		trace_close(trace);
	else
		*opened = trace;
	return result;
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	for (struct input *input = trace->inputs; input && input->file; input++)
		fclose(input->file);
	globfree(&trace->paths);
	free(trace->inputs);
	free(trace->base_path);
	free(trace);
}

int trace_read(struct trace *trace, const struct event **events, struct error *error)
{
	size_t count = 0, used = 0;

	(void)error;
	for (; count < BATCH_EVENTS && used < UINT16_MAX; count++) {
		struct input *first = NULL;

		for (struct input *input = trace->inputs; input->file; input++)
			if (input->has_next &&
			    (!first || input->next.time_ns < first->next.time_ns))
				first = input;
		if (!first)
			break;
		trace->batch[count] = first->next;
		trace->batch[count].payload = memcpy(trace->payloads + used, first->next.payload,
						     first->next.payload_bytes);
		used += first->next.payload_bytes;
		advance(first);
	}
	*events = trace->batch;
	return count;
}

bool trace_is_live(const struct trace *trace)
{
	return trace->inputs->file && ftello(trace->inputs->file) < 0;
}

double trace_progress(const struct trace *trace)
{
	(void)trace;
	return -1;
}

bool trace_reads_file(const struct trace *trace, const char *path)
{
	struct stat wanted, open;

	if (stat(path, &wanted))
		return false;
	for (const struct input *input = trace->inputs; input->file; input++)
		if (!fstat(fileno(input->file), &open) && open.st_dev == wanted.st_dev &&
		    open.st_ino == wanted.st_ino)
			return true;
	return false;
}

const char *trace_base_path(const struct trace *trace)
{
	return trace->base_path;
}

const char *trace_device_name(const struct trace *trace, uint32_t device)
{
	(void)trace;
	(void)device;
	return NULL;
}
