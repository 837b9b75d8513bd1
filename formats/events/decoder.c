#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "formats/events/layout.h"
#include "formats/input.h"

/* A capture stores far fewer names and stacks than this. */
#define MAX_DEFINITIONS (1 << 20)

/* Names and stacks are numbered from 1, in the order of their records. */
struct definitions {
	const void **list;
	size_t count, capacity;
};

struct side_decoder {
	struct stack_pool *pool;
	uint64_t time_ns;
	bool has_header;
	struct definitions names, stacks;
	struct side_thread threads[THREAD_SLOTS];
	char *texts[TEXT_SLOTS];
};

/* This is what is left of one record. */
struct record {
	const uint8_t *at, *end;
	bool is_damaged;
};

struct side_decoder *side_decoder_create(struct stack_pool *pool)
{
	struct side_decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder)
		decoder->pool = pool;
	return decoder;
}

static void forget_all(struct side_decoder *decoder)
{
	for (size_t i = 0; decoder->has_header && i < TEXT_SLOTS; i++)
		free(decoder->texts[i]);
	free(decoder->names.list);
	free(decoder->stacks.list);
}

void side_decoder_free(struct side_decoder *decoder)
{
	if (decoder)
		forget_all(decoder);
	free(decoder);
}

/* A field that an older writer did not have reads as 0. */
static inline uint64_t take_number(struct record *record)
{
	uint64_t number = 0;

	if (unlikely(record->at == record->end))
		return 0;
	if (likely(*record->at < 0x80))
		return *record->at++;
	for (unsigned shift = 0; shift < 64 && record->at < record->end; shift += 7) {
		number |= (uint64_t)(*record->at & 0x7f) << shift;
		if (*record->at++ < 0x80)
			return number;
	}
	record->is_damaged = true;
	return 0;
}

static inline uint64_t take_below(struct record *record, uint64_t limit)
{
	uint64_t number = take_number(record);

	record->is_damaged |= number >= limit;
	return number < limit ? number : 0;
}

static inline const void *take_defined(struct record *record, const struct definitions *definitions)
{
	uint64_t number = take_below(record, definitions->count + 1);

	return number ? definitions->list[number - 1] : NULL;
}

static char *take_string(struct record *record, char *target, size_t size)
{
	size_t length = MIN((size_t)(record->end - record->at), size - 1);

	memcpy(target, record->at, length);
	target[length] = '\0';
	return target;
}

static int define(struct definitions *definitions, const void *value)
{
	if (definitions->count == MAX_DEFINITIONS)
		return -EBADMSG;
	if (!value ||
	    array_reserve(definitions->list, definitions->capacity, definitions->count + 1))
		return -ENOMEM;
	definitions->list[definitions->count++] = value;
	return 0;
}

static int read_header(struct side_decoder *decoder, struct record *record)
{
	struct stack_pool *pool = decoder->pool;
	uint64_t version = take_number(record);

	if ((size_t)(record->end - record->at) < strlen(SIDE_MAGIC) ||
	    memcmp(record->at, SIDE_MAGIC, strlen(SIDE_MAGIC)) != 0)
		return -EBADMSG;
	if (version != SIDE_STREAM_VERSION)
		return -EPROTONOSUPPORT;
	if (decoder->has_header) {
		forget_all(decoder);
		memset(decoder, 0, sizeof(*decoder));
	}
	decoder->pool = pool;
	decoder->has_header = true;
	return 0;
}

static int read_stack(struct side_decoder *decoder, struct record *record)
{
	const char *frames[MAX_STACK_FRAMES];
	size_t depth = 0;

	while (record->at < record->end && depth < MAX_STACK_FRAMES)
		if (!(frames[depth++] = take_defined(record, &decoder->names)))
			return -EBADMSG;
	return depth ? define(&decoder->stacks, stack_pool_add(decoder->pool, frames, depth))
		     : -EBADMSG;
}

static int read_thread(struct side_decoder *decoder, struct record *record)
{
	struct side_thread thread = { .pid = take_below(record, UINT32_MAX) };

	thread.tgid = take_below(record, UINT32_MAX);
	thread.is_kernel = take_number(record) & 1;
	thread.cgroup = take_defined(record, &decoder->names);
	take_string(record, thread.name, sizeof(thread.name));
	decoder->threads[thread.pid % THREAD_SLOTS] = thread;
	return 0;
}

static int read_definition(struct side_decoder *decoder, uint64_t code, struct record *record)
{
	char text[MAX_SIDE_TEXT_BYTES], **slot;

	switch (code) {
	case CODE_HEADER:
		return read_header(decoder, record);
	case CODE_NAME:
		take_string(record, text, sizeof(text));
		return define(&decoder->names, string_pool_add(&decoder->pool->names, text));
	case CODE_STACK:
		return read_stack(decoder, record);
	case CODE_THREAD:
		return read_thread(decoder, record);
	case CODE_TEXT:
		slot = &decoder->texts[take_below(record, TEXT_SLOTS)];
		free(*slot);
		*slot = strdup(take_string(record, text, sizeof(text)));
		return *slot ? 0 : -ENOMEM;
	default:
		return 0;
	}
}

static inline void read_body(const struct side_decoder *decoder, struct record *record,
			     struct side_event *event)
{
	for (const struct body_field *field = side_bodies[event->kind - SIDE_START]; field->type;
	     field++) {
		void *value = (char *)event + field->offset;

		if (field->type == BODY_U32)
			*(uint32_t *)value = take_number(record);
		else if (field->type == BODY_U64)
			*(uint64_t *)value = take_number(record);
		else if (field->type == BODY_NAME)
			*(const char **)value = take_defined(record, &decoder->names);
		else
			*(const struct stack **)value = take_defined(record, &decoder->stacks);
	}
}

/* Returns 1, or 0 for a kind that this version does not know, whose time still counts. */
static inline int read_event(struct side_decoder *decoder, uint64_t code, struct record *record,
			     struct side_event *event)
{
	const struct side_thread *thread;
	uint32_t pid, text;

	decoder->time_ns += take_below(record, INT64_MAX - decoder->time_ns);
	if (code - CODE_FIRST_EVENT >= SIDE_KIND_LIMIT - SIDE_START)
		return 0;
	event->time_ns = decoder->time_ns;
	event->kind = code - CODE_FIRST_EVENT + SIDE_START;
	event->cpu = take_below(record, CPU_LIMIT);
	pid = take_below(record, UINT32_MAX);
	thread = &decoder->threads[pid % THREAD_SLOTS];
	event->thread = thread->pid == pid ? *thread : (struct side_thread){ .pid = pid };
	event->flags = take_number(record);
	text = take_below(record, TEXT_SLOTS + 1);
	event->text = text && decoder->texts[text - 1] ? decoder->texts[text - 1] : "";
	memset(&event->bio, 0, sizeof(*event) - offsetof(struct side_event, bio));
	read_body(decoder, record, event);
	record->is_damaged |= event->kind == SIDE_SUBMISSION && !event->submission.stack;
	return 1;
}

int side_decode(struct side_decoder *decoder, const uint8_t **at, const uint8_t *end,
		struct side_event *event)
{
	int result = 0;

	while (!result && *at < end) {
		struct record record = { *at, end };
		uint64_t length = take_number(&record), code;

		if (unlikely(record.is_damaged && end - *at < MAX_VARINT_BYTES))
			return 0;
		if (unlikely(!length || length > MAX_SIDE_RECORD_BYTES))
			return -EBADMSG;
		if (unlikely(length > (size_t)(end - record.at)))
			return 0;
		record.end = record.at + length;
		code = take_number(&record);
		if (unlikely(!decoder->has_header && code != CODE_HEADER))
			return -EBADMSG;
		if (likely(code >= CODE_FIRST_EVENT)) {
			result = read_event(decoder, code, &record, event);
		} else {
			/* The copy lets the compiler keep `record` in registers. */
			struct record copy = record;

			result = read_definition(decoder, code, &copy);
			record.is_damaged = copy.is_damaged;
		}
		if (unlikely(result < 0 || record.is_damaged))
			return result < 0 ? result : -EBADMSG;
		*at = record.end;
	}
	return result;
}
