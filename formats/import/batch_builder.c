#include "formats/import/batch_builder.h"

#include <stdlib.h>

#include "formats/blktrace/layout.h"

/* With more pairs of a device and a CPU than this, numbering restarts, so memory stays bounded. */
#define MAX_SEQUENCES 65536
#define MAX_EVENTS_PER_CALL 4
/* Both tracers record an event at once, unless an interrupt comes between them. */
#define MAX_DUPLICATE_GAP_NS (10 * NS_PER_MS)

struct thread_name thread_name_of(const char *text, size_t length)
{
	struct thread_name name = { 0 };

	memcpy(name.text, text, MIN(length, sizeof(name.text)));
	return name;
}

void batch_start(struct batch_builder *builder)
{
	builder->count = builder->payload_bytes = 0;
}

bool batch_has_room(const struct batch_builder *builder)
{
	return builder->count + MAX_EVENTS_PER_CALL <= BATCH_EVENTS &&
	       builder->payload_bytes + MAX_EVENTS_PER_CALL * MAX_PAYLOAD_BYTES <=
		       BATCH_PAYLOAD_BYTES;
}

static void append(struct batch_builder *builder, const struct event *event)
{
	struct event *copy = &builder->events[builder->count++];

	*copy = *event;
	copy->payload = builder->payloads + builder->payload_bytes;
	if (event->payload_bytes)
		memcpy(builder->payloads + builder->payload_bytes, event->payload,
		       event->payload_bytes);
	builder->payload_bytes += event->payload_bytes;
}

static void append_loss(struct batch_builder *builder, uint64_t time_ns, uint32_t device)
{
	struct event note = builder->loss;
	char text[LOST_TEXT_BYTES];

	note.time_ns = time_ns;
	note.device = device;
	note.payload = (const uint8_t *)text;
	note.payload_bytes = lost_text_format(text, note.lost.count);
	append(builder, &note);
	builder->loss.kind = 0;
}

static struct known_thread *thread_of(struct batch_builder *builder, uint32_t pid)
{
	struct known_thread *thread = &builder->threads[pid % REMEMBERED_THREADS];

	if (thread->pid != pid)
		*thread = (struct known_thread){ .pid = pid };
	return thread;
}

void batch_add(struct batch_builder *builder, const struct event *event, struct thread_name name)
{
	struct known_thread *thread = thread_of(builder, event->pid);

	if (builder->loss.kind)
		append_loss(builder, event->time_ns, event->device);
	if (name.text[0] && memcmp(&name, &thread->name, sizeof(name)) != 0) {
		thread->name = name;
		append(builder, &(struct event){ .time_ns = event->time_ns,
						 .payload = (const uint8_t *)name.text,
						 .categories = CATEGORY_NOTIFY,
						 .device = event->device,
						 .pid = event->pid,
						 .cpu = event->cpu,
						 .payload_bytes = sizeof(name.text),
						 .kind = EVENT_PROCESS });
	}
	append(builder, event);
	builder->latest_ns = event->time_ns;
	builder->latest_device = event->device;
}

/* The key leaves out what the two tracers print differently: the device, and an empty range. */
static bool is_duplicate(struct batch_builder *builder, const struct event *event,
			 bool is_from_blk_tracer)
{
	bool has_range = event->block.bytes && !(event->categories & CATEGORY_PC);
	uint64_t kind = event->kind == EVENT_UNPLUG_TIMER ? EVENT_UNPLUG : event->kind;
	uint64_t key = (has_range ? event->block.sector << 19 : 0) | event->cpu << 6 | kind;
	struct recent_event *recent = &builder->recent[hash_u64(key) % REMEMBERED_EVENTS];
	bool is_same = recent->key == key && recent->is_from_blk_tracer != is_from_blk_tracer &&
		       event->time_ns - recent->time_ns <= MAX_DUPLICATE_GAP_NS;

	*recent = (struct recent_event){ is_same ? 0 : key, event->time_ns, is_from_blk_tracer };
	builder->duplicate_count += is_same;
	return is_same;
}

static int add_numbered(struct batch_builder *builder, struct event *event, struct thread_name name,
			bool is_from_blk_tracer)
{
	uint32_t *sequence;

	if (is_duplicate(builder, event, is_from_blk_tracer))
		return 0;
	if (builder->sequences.count > MAX_SEQUENCES)
		map_free(&builder->sequences, free);
	sequence = map_get_or_add(&builder->sequences, (uint64_t)event->device << 32 | event->cpu,
				  sizeof(*sequence));
	if (!sequence)
		return -ENOMEM;
	event->sequence = !event_is_block(event) ? 0 : ++*sequence;
	event->flags |= EVENT_SEQUENCE_MADE_UP;
	batch_add(builder, event, name);
	return 0;
}

int batch_add_blk_event(struct batch_builder *builder, struct event *event, struct thread_name name)
{
	return add_numbered(builder, event, name, true);
}

int batch_add_hit(struct batch_builder *builder, const struct tracepoint *tracepoint,
		  struct tracepoint_hit *hit)
{
	struct event event = { .time_ns = hit->time_ns, .pid = hit->pid, .cpu = hit->cpu };
	struct known_thread *thread = thread_of(builder, hit->pid);
	bool trusts_task = !hit->comm.text[0] && !thread->name.text[0] && hit->pid;
	uint8_t payload[TRACEPOINT_PAYLOAD_BYTES];

	if (tracepoint->action == EVENT_PLUG || tracepoint->action == EVENT_UNPLUG) {
		/* Plugs name no device. If the thread has used none, its device was not traced. */
		hit->fields.dev = thread->device;
		if (!thread->device)
			return 0;
	} else if (tracepoint->action == EVENT_QUEUE || tracepoint->action == EVENT_GET_REQUEST) {
		thread->device = hit->fields.dev;
	}
	tracepoint_to_event(tracepoint, &hit->fields, &event, payload);
	event.flags = hit->is_by_submitter ? EVENT_BY_SUBMITTER : 0;
	return add_numbered(builder, &event, trusts_task ? hit->task : hit->comm, false);
}

void batch_add_loss(struct batch_builder *builder, uint32_t cpu, uint64_t count)
{
	if (builder->loss.kind && builder->loss.cpu == cpu) {
		builder->loss.lost.count += count;
		return;
	}
	batch_finish(builder);
	builder->loss = (struct event){
		.lost.count = count, .categories = CATEGORY_NOTIFY, .cpu = cpu, .kind = EVENT_LOST
	};
}

/* A loss before any event is dropped here: it has no time, and no event that it could affect. */
void batch_finish(struct batch_builder *builder)
{
	if (builder->loss.kind && builder->latest_ns)
		append_loss(builder, builder->latest_ns, builder->latest_device);
}

void batch_builder_free(struct batch_builder *builder)
{
	map_free(&builder->sequences, free);
}
