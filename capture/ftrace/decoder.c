#include "capture/ftrace/decoder.h"

#include "base/map.h"
#include "base/units.h"

/* These caches are indexed by hash. A collision only repeats some work or a note. */
#define NAME_SLOTS 1024
#define RWBS_SLOTS 64
#define PLUG_SLOTS 256

/* This is room for an event and for the note that names its process. */
#define EVENT_ROOM_BYTES (2 * (RECORD_ROOM_BYTES + PROCESS_NAME_BYTES))

/* A stream collects one target's records. */
struct stream {
	uint8_t *cursor, *end; /* within `chunk`; all NULL between chunks */
	struct chunk *chunk;
	const struct target *target;
	struct stream *next_on_disk;
	uint32_t sequence;
	uint32_t sequence_before_chunk;
	uint32_t epoch; /* names noted in another epoch must be noted again */
};

struct noted_name {
	uint32_t pid;
	uint32_t epoch;
	uint8_t name[PROCESS_NAME_BYTES];
};

struct known_rwbs {
	uint64_t letters;
	uint32_t categories;
};

/* Plug events name no device. A P follows its thread's G, and a U ends its thread's P. */
struct plug_guess {
	uint32_t pid;
	struct stream *allocated_on, *plugged_on;
};

struct decoder {
	struct decoder_options options;
	struct decoder_counts counts;
	uint64_t time_ns;
	uint32_t cpu;
	uint32_t epochs;
	int failure;
	bool has_plugs;
	struct map streams_by_disk;
	struct noted_name names[NAME_SLOTS];
	struct known_rwbs rwbs[RWBS_SLOTS];
	struct plug_guess plugs[PLUG_SLOTS];
	size_t stream_count;
	struct stream streams[];
};

struct decoder *decoder_create(const struct decoder_options *options, uint32_t cpu)
{
	const struct targets *targets = options->targets;
	struct decoder *decoder =
		calloc(1, sizeof(*decoder) + targets->count * sizeof(struct stream));

	if (!decoder)
		return NULL;
	decoder->options = *options;
	decoder->cpu = cpu;
	for (size_t i = 0; i < options->schema->count; i++)
		decoder->has_plugs |= options->schema->layouts[i].tracepoint->action == EVENT_PLUG;
	for (size_t i = 0; i < targets->count; i++) {
		struct stream *stream = &decoder->streams[decoder->stream_count++];

		stream->target = &targets->list[i];
		stream->epoch = ++decoder->epochs;
		stream->next_on_disk = map_get(&decoder->streams_by_disk, stream->target->disk);
		if (map_put(&decoder->streams_by_disk, stream->target->disk, stream)) {
			decoder_free(decoder);
			return NULL;
		}
	}
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	for (size_t i = 0; i < decoder->stream_count; i++)
		free(decoder->streams[i].chunk);
	map_free(&decoder->streams_by_disk, NULL);
	free(decoder);
}

static void deliver_chunk(struct decoder *decoder, struct stream *stream)
{
	struct chunk *chunk = stream->chunk;

	if (!chunk)
		return;
	chunk->totals.bytes = stream->cursor - chunk->records;
	chunk->totals.events = stream->sequence - stream->sequence_before_chunk;
	stream->chunk = NULL;
	stream->cursor = stream->end = NULL;
	decoder->options.deliver(decoder->options.arg, chunk);
}

static bool begin_chunk(struct decoder *decoder, struct stream *stream)
{
	deliver_chunk(decoder, stream);
	stream->chunk = chunk_create(decoder->cpu, stream - decoder->streams, CHUNK_BYTES);
	if (!stream->chunk) {
		decoder->failure = -ENOMEM;
		return false;
	}
	stream->cursor = stream->chunk->records;
	stream->end = stream->cursor + CHUNK_BYTES;
	stream->sequence_before_chunk = stream->sequence;
	if (decoder->options.repeat_names)
		stream->epoch = ++decoder->epochs;
	return true;
}

static inline bool make_room(struct decoder *decoder, struct stream *stream)
{
	return likely(stream->end - stream->cursor >= EVENT_ROOM_BYTES) ||
	       begin_chunk(decoder, stream);
}

static void put_note(const struct decoder *decoder, struct stream *stream, struct event note)
{
	note.time_ns = decoder->time_ns;
	note.cpu = decoder->cpu;
	note.device = stream->target->number;
	stream->cursor = record_encode_rare(stream->cursor, &note);
}

static void note_name(const struct decoder *decoder, struct stream *stream, struct noted_name *slot,
		      uint32_t pid, const uint8_t *name)
{
	slot->pid = pid;
	slot->epoch = stream->epoch;
	memcpy(slot->name, name, PROCESS_NAME_BYTES);
	put_note(decoder, stream,
		 (struct event){ .kind = EVENT_PROCESS,
				 .pid = pid,
				 .payload = name,
				 .payload_bytes =
					 strnlen((const char *)name, PROCESS_NAME_BYTES - 1) });
}

/* `name` is NULL if the tracepoint has none. */
static inline __attribute__((always_inline)) void
put_event(struct decoder *decoder, struct stream *stream, struct event *event, const uint8_t *name)
{
	uint32_t mask = decoder->options.mask;
	uint8_t *record;

	if ((mask && !(event->categories & mask)) || !make_room(decoder, stream))
		return;
	if (name) {
		struct noted_name *slot =
			&decoder->names[(event->pid + stream->epoch) % NAME_SLOTS];

		if (unlikely(slot->pid != event->pid || slot->epoch != stream->epoch ||
			     memcmp(slot->name, name, PROCESS_NAME_BYTES) != 0))
			note_name(decoder, stream, slot, event->pid, name);
	}
	event->time_ns = decoder->time_ns;
	event->cpu = decoder->cpu;
	event->device = stream->target->number;
	event->sequence = ++stream->sequence;
	/* Unlike record_encode(), this lets the compiler keep the event in registers. */
	record = stream->cursor;
	record_put_header(record, event, event->categories << ACTION_CATEGORY_SHIFT | event->kind,
			  event->payload_bytes);
	stream->cursor = record + RECORD_HEADER_BYTES + event->payload_bytes;
	if (event->payload_bytes)
		memcpy(record + RECORD_HEADER_BYTES, event->payload, event->payload_bytes);
}

static uint64_t field_value(const struct event_layout *layout, const uint8_t *data,
			    enum field_id id)
{
	struct field_location field = layout->fields[id];

	if (field.size == sizeof(uint64_t))
		return load_host64(data + field.offset);
	return field.size ? load_host32(data + field.offset) : 0;
}

static inline const uint8_t *name_field(const struct event_layout *layout, const uint8_t *data)
{
	return layout->fields[FIELD_COMM].size ? data + layout->fields[FIELD_COMM].offset : NULL;
}

/* A __data_loc field holds the offset of its text in the low 16 bits. */
static bool has_command(const struct event_layout *layout, const uint8_t *data, size_t length)
{
	size_t offset = field_value(layout, data, FIELD_CMD) & UINT16_MAX;

	return offset && offset < length && data[offset];
}

static struct tracepoint_fields read_fields(const struct event_layout *layout, const uint8_t *data,
					    size_t length)
{
	struct field_location rwbs = layout->fields[FIELD_RWBS];

	return (struct tracepoint_fields){
		.sector = field_value(layout, data, FIELD_SECTOR),
		.new_sector = field_value(layout, data, FIELD_NEW_SECTOR),
		.old_sector = field_value(layout, data, FIELD_OLD_SECTOR),
		.dev = field_value(layout, data, FIELD_DEV),
		.old_dev = field_value(layout, data, FIELD_OLD_DEV),
		.nr_sector = field_value(layout, data, FIELD_NR_SECTOR),
		.bytes = field_value(layout, data, FIELD_BYTES),
		.nr_rq = field_value(layout, data, FIELD_NR_RQ),
		.rwbs = rwbs_categories((const char *)data + rwbs.offset, rwbs.size),
		.error = (int32_t)field_value(layout, data, FIELD_ERROR),
		.has_cmd = has_command(layout, data, length),
	};
}

static inline bool covers(const struct target *target, uint64_t sector)
{
	return sector >= target->first_sector && sector < target->end_sector;
}

static bool belongs_to(const struct target *target, const struct event *event)
{
	if (target_is_whole(target))
		return true;
	if (event->kind == EVENT_REMAP && !target->is_hidden) {
		/* A volume's remap has the disk's number, but a sector within the partition. */
		uint32_t from = event_remap(event).from_device;

		for (const uint32_t *holder = target->holders; *holder; holder++)
			if (*holder == from)
				return true;
		return from == target->number;
	}
	if (event->categories & CATEGORY_PC)
		return false;
	if (event->block.bytes || covers(target, event->block.sector))
		return covers(target, event->block.sector);
	/*
	 * The kernel adds no partition's start to a flush, so it may be any partition's. Its sector
	 * is 0, or for a volume's flush the volume's place within the partition.
	 */
	return !event->block.sector ||
	       (target->holders[0] &&
		event->block.sector < target->end_sector - target->first_sector);
}

static struct plug_guess *plug_guess(struct decoder *decoder, uint32_t pid)
{
	struct plug_guess *guess = &decoder->plugs[pid % PLUG_SLOTS];

	if (guess->pid != pid)
		*guess = (struct plug_guess){ pid };
	return guess;
}

static void decode_plug(struct decoder *decoder, struct event *event, const uint8_t *name)
{
	struct plug_guess *guess = plug_guess(decoder, event->pid);

	/* A full plug is emptied between a G and its P, so a U leaves that G pending. */
	if (event->kind == EVENT_PLUG) {
		guess->plugged_on = guess->allocated_on;
		guess->allocated_on = NULL;
	}
	if (guess->plugged_on)
		put_event(decoder, guess->plugged_on, event, name);
}

static void decode_any(struct decoder *decoder, const struct event_layout *layout,
		       const uint8_t *data, size_t length)
{
	struct tracepoint_fields fields = read_fields(layout, data, length);
	struct event event = { .pid = field_value(layout, data, FIELD_PID) };
	struct stream *stream = map_get(&decoder->streams_by_disk, fields.dev), *owner = NULL;
	uint8_t payload[TRACEPOINT_PAYLOAD_BYTES];

	tracepoint_to_event(layout->tracepoint, &fields, &event, payload);
	if (!layout->fields[FIELD_DEV].size) {
		decode_plug(decoder, &event, name_field(layout, data));
		return;
	}
	decoder->counts.foreign += !stream;
	for (; stream; stream = stream->next_on_disk) {
		if (belongs_to(stream->target, &event)) {
			put_event(decoder, stream, &event, name_field(layout, data));
			owner = stream;
		}
	}
	if (decoder->has_plugs && event.kind == EVENT_GET_REQUEST)
		plug_guess(decoder, event.pid)->allocated_on = owner;
}

/* Returns 0 unless the letters end within eight bytes. The bytes after their end are junk. */
static inline uint32_t cached_categories(struct decoder *decoder, const uint8_t *rwbs)
{
	uint64_t letters = load_le64(rwbs);
	uint64_t zeros = (letters - 0x0101010101010101) & ~letters & 0x8080808080808080;
	struct known_rwbs *known;

	if (unlikely(!zeros))
		return 0;
	letters &= zeros ^ (zeros - 1);
	known = &decoder->rwbs[letters * 0x9e3779b97f4a7c15 >> 58];
	if (unlikely(known->letters != letters))
		*known = (struct known_rwbs){ letters, rwbs_categories((const char *)rwbs,
								       sizeof(letters)) };
	return known->categories;
}

/* This is the fast path for reads and writes. Returns false if it does not apply. */
static inline bool decode_plain(struct decoder *decoder, const struct event_layout *layout,
				const uint8_t *data)
{
	const struct field_location *fields = layout->fields;
	uint32_t sectors = load_host32(data + fields[FIELD_NR_SECTOR].offset);
	uint32_t categories = cached_categories(decoder, data + fields[FIELD_RWBS].offset);
	uint32_t disk = load_host32(data + fields[FIELD_DEV].offset);
	uint64_t sector = load_host64(data + fields[FIELD_SECTOR].offset);
	struct stream *stream = decoder->streams;

	if (unlikely(!sectors || !(categories & (CATEGORY_READ | CATEGORY_WRITE))))
		return false;
	if (stream->target->disk != disk || !covers(stream->target, sector)) {
		stream = map_get(&decoder->streams_by_disk, disk);
		decoder->counts.foreign += !stream;
		while (stream && !covers(stream->target, sector))
			stream = stream->next_on_disk;
		if (!stream)
			return true;
	}
	put_event(decoder, stream,
		  &(struct event){
			  .block.sector = sector,
			  .block.bytes = sectors * SECTOR_BYTES,
			  .categories = layout->tracepoint->categories | categories,
			  .pid = load_host32(data + fields[FIELD_PID].offset),
			  .block.error = (int16_t)field_value(layout, data, FIELD_ERROR),
			  .kind = layout->tracepoint->action,
		  },
		  name_field(layout, data));
	return true;
}

int decoder_feed(struct decoder *decoder, struct subbuffer *page)
{
	const struct schema *schema = decoder->options.schema;
	struct subbuffer walk = *page;
	const uint8_t *data;
	size_t length;

	while ((data = subbuffer_next(&walk, &length))) {
		const struct event_layout *layout;
		uint16_t id = 0;

		if (likely(length >= sizeof(id)))
			memcpy(&id, data, sizeof(id));
		if (unlikely(!schema->layout_by_id[id]))
			continue;
		layout = &schema->layouts[schema->layout_by_id[id] - 1];
		if (unlikely(length < layout->min_bytes)) {
			walk.is_damaged = true;
			break;
		}
		/* The clock can slip by nanoseconds, and blkparse needs each file in order. */
		decoder->time_ns = MAX(decoder->time_ns, walk.time_ns);
		decoder->counts.seen++;
		if (!layout->is_plain || decoder->has_plugs || !decode_plain(decoder, layout, data))
			decode_any(decoder, layout, data, length);
	}
	*page = walk;
	return walk.is_damaged ? -EPROTO : decoder->failure;
}

static int note_everywhere(struct decoder *decoder, uint64_t time_ns, struct event note)
{
	decoder->time_ns = MAX(decoder->time_ns, time_ns);
	for (struct stream *stream = decoder->streams;
	     stream < decoder->streams + decoder->stream_count && make_room(decoder, stream);
	     stream++) {
		put_note(decoder, stream, note);
		if (note.kind == EVENT_LOST) {
			stream->chunk->totals.lost += note.lost.count;
			note.lost.count = 0;
		}
	}
	return decoder->failure;
}

int decoder_note_clock(struct decoder *decoder, uint64_t time_ns, uint64_t wall_ns)
{
	return note_everywhere(decoder, time_ns,
			       (struct event){ .kind = EVENT_CLOCK, .clock.wall_ns = wall_ns });
}

int decoder_note_loss(struct decoder *decoder, uint64_t time_ns, uint64_t count)
{
	return note_everywhere(decoder, time_ns,
			       (struct event){ .kind = EVENT_LOST, .lost.count = count });
}

void decoder_flush(struct decoder *decoder)
{
	for (size_t i = 0; i < decoder->stream_count; i++)
		deliver_chunk(decoder, &decoder->streams[i]);
}

struct decoder_counts decoder_counts(const struct decoder *decoder)
{
	return decoder->counts;
}
