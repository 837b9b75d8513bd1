/* What the translator shares with the functions that translate each source. */
#pragma once

#include "capture/ftrace/subbuffer.h"
#include "capture/waits/translator.h"

#define WAKER_SLOTS 1024

struct source_field {
	uint16_t offset;
	uint16_t size;   /* 0 if this kernel lacks the field */
	bool is_dynamic; /* it holds the length and the offset of its bytes */
};

struct source_layout {
	const struct side_source *source;
	struct source_field fields[MAX_SOURCE_FIELDS];
	size_t min_bytes; /* a record this long holds every field */
};

/* A firing is one record, with the event that is being made of it. */
struct firing {
	const struct source_layout *layout;
	const uint8_t *record;
	size_t length;
	uint32_t pid; /* the thread that was running; 0 in an interrupt */
	struct side_event event;
	char text[MAX_SIDE_TEXT_BYTES];
};

struct translator {
	struct translator_options options;
	struct stack_pool pool;
	struct symbols symbols;
	struct thread_table threads;
	struct device_table devices;
	struct sleepers sleepers;

	uint64_t time_ns;
	uint64_t lost_until_ns;
	uint64_t devices_read_ns;
	/* Each CPU may have an event that waits for its stack. A kind of 0 stands for none. */
	struct side_event *stackless;
	/* This holds the latest waker of each thread that was not yet seen asleep, by its pid. */
	struct early_waker {
		uint32_t woken, pid;
		uint8_t flags;
	} early_wakers[WAKER_SLOTS];

	size_t layout_count;
	struct source_layout layouts[MAX_SIDE_SOURCES];
	uint8_t layout_by_id[UINT16_MAX + 1]; /* one more than the index; 0 if unknown */
};

/* Each takes the field's position in its source's list. A field that is absent is 0 or empty. */
static inline uint64_t firing_number(const struct firing *firing, size_t index)
{
	struct source_field field = firing->layout->fields[index];
	const uint8_t *value = firing->record + field.offset;

	switch (field.size) {
	case sizeof(uint64_t):
		return load_host64(value);
	case sizeof(uint32_t):
		return load_host32(value);
	case sizeof(uint16_t):
		return load_host16(value);
	default:
		return field.size ? *value : 0;
	}
}

const uint8_t *firing_bytes(const struct firing *firing, size_t index, size_t *length);
/* Copies the string to `text`, and returns that. */
char *firing_string(struct firing *firing, size_t index);

/* Delivers the event as that of the running thread. */
void firing_deliver(struct translator *translator, struct firing *firing);
/* Delivers the event as that of another thread, which may be NULL. */
void translator_deliver(struct translator *translator, struct side_event *event,
			const struct traced_thread *thread);
