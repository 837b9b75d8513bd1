#include "formats/composer.h"

#include <stdlib.h>

#include "base/record_map.h"
#include "formats/blktrace/lost.h"

/* Past this the count starts again, which keeps memory flat and harms nothing. */
#define MAX_SEQUENCES 65536
#define MAX_EVENTS_A_CALL 3

struct thread_name thread_name_of(const char *text, size_t length)
{
	struct thread_name name = { 0 };

	memcpy(name.text, text, MIN(length, sizeof(name.text)));
	return name;
}

void composer_start_batch(struct composer *composer)
{
	composer->count = composer->payload_bytes = 0;
}

bool composer_has_room(const struct composer *composer)
{
	return composer->count + MAX_EVENTS_A_CALL <= BATCH_EVENTS &&
	       composer->payload_bytes + MAX_EVENTS_A_CALL * MAX_PAYLOAD_BYTES <=
		       COMPOSER_PAYLOAD_BYTES;
}

static void append(struct composer *composer, const struct event *event)
{
	struct event *copy = &composer->events[composer->count++];

	*copy = *event;
	copy->payload = composer->payloads + composer->payload_bytes;
	if (event->payload_bytes)
		memcpy(composer->payloads + composer->payload_bytes, event->payload,
		       event->payload_bytes);
	composer->payload_bytes += event->payload_bytes;
}

static void append_loss(struct composer *composer, uint64_t time_ns, uint32_t device)
{
	struct event note = composer->loss;
	char text[LOST_TEXT_BYTES];

	note.time_ns = time_ns;
	note.device = device;
	note.payload = (const uint8_t *)text;
	note.payload_bytes = lost_text_format(text, note.lost.count);
	append(composer, &note);
	composer->loss.kind = 0;
}

static struct known_thread *thread_of(struct composer *composer, uint32_t pid)
{
	struct known_thread *thread = &composer->threads[pid % REMEMBERED_THREADS];

	if (thread->pid != pid)
		*thread = (struct known_thread){ .pid = pid };
	return thread;
}

void composer_add(struct composer *composer, const struct event *event, struct thread_name name)
{
	struct known_thread *thread = thread_of(composer, event->pid);

	if (composer->loss.kind)
		append_loss(composer, event->time_ns, event->device);
	if (name.text[0] && memcmp(&name, &thread->name, sizeof(name)) != 0) {
		thread->name = name;
		append(composer, &(struct event){ .time_ns = event->time_ns,
						  .payload = (const uint8_t *)name.text,
						  .categories = CATEGORY_NOTIFY,
						  .device = event->device,
						  .pid = event->pid,
						  .cpu = event->cpu,
						  .payload_bytes = sizeof(name.text),
						  .kind = EVENT_PROCESS });
	}
	append(composer, event);
	composer->latest_ns = event->time_ns;
	composer->latest_device = event->device;
}

int composer_add_numbered(struct composer *composer, struct event *event, struct thread_name name)
{
	uint32_t *sequence;

	if (composer->sequences.count > MAX_SEQUENCES)
		map_free(&composer->sequences, free);
	sequence = map_get_or_add(&composer->sequences, (uint64_t)event->device << 32 | event->cpu,
				  sizeof(*sequence));
	if (!sequence)
		return -ENOMEM;
	event->sequence = !event_is_block(event) ? 0 : ++*sequence;
	event->flags |= EVENT_SEQUENCE_MADE_UP;
	composer_add(composer, event, name);
	return 0;
}

int composer_add_hit(struct composer *composer, const struct tracepoint *tracepoint,
		     struct tracepoint_hit *hit)
{
	struct event event = { .time_ns = hit->time_ns, .pid = hit->pid, .cpu = hit->cpu };
	struct known_thread *thread = thread_of(composer, hit->pid);
	bool trusts_task = !hit->comm.text[0] && !thread->name.text[0] && hit->pid;
	uint8_t payload[TRACEPOINT_PAYLOAD_BYTES];

	if (tracepoint->action == EVENT_PLUG || tracepoint->action == EVENT_UNPLUG) {
		/* They name no device. If the thread has used none, that one was not recorded. */
		hit->fields.dev = thread->device;
		if (!thread->device)
			return 0;
	} else if (tracepoint->action == EVENT_QUEUE || tracepoint->action == EVENT_GET_REQUEST) {
		thread->device = hit->fields.dev;
	}
	tracepoint_to_event(tracepoint, &hit->fields, &event, payload);
	return composer_add_numbered(composer, &event, trusts_task ? hit->task : hit->comm);
}

void composer_add_loss(struct composer *composer, uint32_t cpu, uint64_t count)
{
	if (composer->loss.kind && composer->loss.cpu == cpu) {
		composer->loss.lost.count += count;
		return;
	}
	composer_finish(composer);
	composer->loss = (struct event){
		.lost.count = count, .categories = CATEGORY_NOTIFY, .cpu = cpu, .kind = EVENT_LOST
	};
}

/* Before the first event there is no time to give a note, and nothing for it to put in doubt. */
void composer_finish(struct composer *composer)
{
	if (composer->loss.kind && composer->latest_ns)
		append_loss(composer, composer->latest_ns, composer->latest_device);
}

void composer_free(struct composer *composer)
{
	map_free(&composer->sequences, free);
}
