#include <stdlib.h>

#include "formats/events/layout.h"

struct side_encoder {
	uint8_t *cursor;
	uint64_t time_ns;
	bool has_begun, is_out_of_memory;
	/* These hold the number that each name and stack has in the stream, by its address. */
	struct map names, stacks;
	struct side_thread threads[THREAD_SLOTS];
	uint64_t text_hashes[TEXT_SLOTS];
};

struct side_encoder *side_encoder_create(void)
{
	return calloc(1, sizeof(struct side_encoder));
}

void side_encoder_free(struct side_encoder *encoder)
{
	if (!encoder)
		return;
	map_free(&encoder->names, NULL);
	map_free(&encoder->stacks, NULL);
	free(encoder);
}

static inline uint8_t *put_varint(uint8_t *target, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*target++ = number | 0x80;
	*target++ = number;
	return target;
}

/* A record is its code, some numbers, and then the bytes of a string. */
static inline void put_record(struct side_encoder *encoder, uint8_t code, const uint64_t *numbers,
			      size_t count, const char *text, size_t text_bytes)
{
	uint8_t *start = encoder->cursor + 1, *end = start;
	size_t length;

	*end++ = code;
	for (size_t i = 0; i < count; i++)
		end = put_varint(end, numbers[i]);
	if (text_bytes)
		end = mempcpy(end, text, text_bytes);
	length = end - start;
	if (unlikely(length >= 0x80))
		memmove(start + 1, start, length);
	encoder->cursor = put_varint(encoder->cursor, length) + length;
}

static uint64_t next_number(struct side_encoder *encoder, struct map *numbers, const void *address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds numbers here. */
	encoder->is_out_of_memory |=
		map_put(numbers, (uintptr_t)address, (void *)(numbers->count + 1));
	return numbers->count;
}

static uint64_t name_number(struct side_encoder *encoder, const char *name, size_t max_bytes)
{
	uint64_t number = (uintptr_t)map_get(&encoder->names, (uintptr_t)name);

	if (number || !name)
		return number;
	put_record(encoder, CODE_NAME, NULL, 0, name, strnlen(name, max_bytes - 1));
	return next_number(encoder, &encoder->names, name);
}

static uint64_t stack_number(struct side_encoder *encoder, const struct stack *stack)
{
	uint64_t number = (uintptr_t)map_get(&encoder->stacks, (uintptr_t)stack);
	uint64_t frames[MAX_STACK_FRAMES];
	size_t depth = 0;

	if (number || !stack)
		return number;
	for (; depth < MIN(stack->depth, MAX_STACK_FRAMES); depth++)
		frames[depth] = name_number(encoder, stack->frames[depth], MAX_FRAME_NAME_BYTES);
	put_record(encoder, CODE_STACK, frames, depth, NULL, 0);
	return next_number(encoder, &encoder->stacks, stack);
}

static uint64_t text_number(struct side_encoder *encoder, const char *text)
{
	uint64_t hash, slot;

	if (!*text)
		return 0;
	hash = hash_string(text);
	slot = hash_u64(hash) % TEXT_SLOTS;
	if (encoder->text_hashes[slot] != hash)
		put_record(encoder, CODE_TEXT, &slot, 1, text,
			   strnlen(text, MAX_SIDE_TEXT_BYTES - 1));
	encoder->text_hashes[slot] = hash;
	return slot + 1;
}

static void describe_thread(struct side_encoder *encoder, const struct side_thread *thread)
{
	struct side_thread *known = &encoder->threads[thread->pid % THREAD_SLOTS];
	uint64_t numbers[] = { thread->pid, thread->tgid, thread->is_kernel, 0 };

	if (!thread->pid ||
	    (known->pid == thread->pid && known->tgid == thread->tgid &&
	     known->cgroup == thread->cgroup && known->is_kernel == thread->is_kernel &&
	     !memcmp(known->name, thread->name, sizeof(known->name))))
		return;
	*known = *thread;
	numbers[3] = name_number(encoder, thread->cgroup, MAX_SIDE_TEXT_BYTES);
	put_record(encoder, CODE_THREAD, numbers, ARRAY_SIZE(numbers), thread->name,
		   strnlen(thread->name, sizeof(thread->name) - 1));
}

static inline uint64_t field_number(struct side_encoder *encoder, const struct side_event *event,
				    struct body_field field)
{
	const void *value = (const char *)event + field.offset;

	switch (field.type) {
	case BODY_U32:
		return *(const uint32_t *)value;
	case BODY_U64:
		return *(const uint64_t *)value;
	case BODY_NAME:
		return name_number(encoder, *(const char *const *)value, MAX_SIDE_TEXT_BYTES);
	default:
		return stack_number(encoder, *(const struct stack *const *)value);
	}
}

uint8_t *side_encode(struct side_encoder *encoder, uint8_t *target, const struct side_event *event)
{
	uint64_t numbers[5 + MAX_BODY_FIELDS];
	size_t count = 0;

	encoder->cursor = target;
	if (!encoder->has_begun)
		put_record(encoder, CODE_HEADER, &(uint64_t){ SIDE_STREAM_VERSION }, 1, SIDE_MAGIC,
			   strlen(SIDE_MAGIC));
	encoder->has_begun = true;
	describe_thread(encoder, &event->thread);
	numbers[count++] = event->time_ns - MIN(event->time_ns, encoder->time_ns);
	numbers[count++] = event->cpu;
	numbers[count++] = event->thread.pid;
	numbers[count++] = event->flags;
	numbers[count++] = text_number(encoder, event->text);
	encoder->time_ns += numbers[0];
	for (const struct body_field *field = side_bodies[event->kind - SIDE_START]; field->type;
	     field++)
		numbers[count++] = field_number(encoder, event, *field);
	put_record(encoder, event->kind - SIDE_START + CODE_FIRST_EVENT, numbers, count, NULL, 0);
	return encoder->is_out_of_memory ? NULL : encoder->cursor;
}
