#include "capture/ftrace/decoder.h"

#include "base/map.h"
#include "base/units.h"

/* These caches are indexed by hash. A collision only repeats some work or a note. */
#define NAME_SLOTS 1024
#define RWBS_SLOTS 64
#define PLUG_SLOTS 256
#define PLAIN_SLOTS 256
#define MIN_PLAIN_BYTES (PLAIN_AT_NR_SECTOR + 4)

/* This is room for an event and for the note that names its process. */
#define EVENT_ROOM_BYTES (2 * (RECORD_ROOM_BYTES + PROCESS_NAME_BYTES))

/* A stream collects one target's records. */
struct stream {
	/* An event fits while `cursor` is below `limit`. All three are NULL between chunks. */
	uint8_t *cursor, *limit;
	struct chunk *chunk;
	const struct target *target;
	struct stream *next_on_disk;
	/* These repeat the target's, where the fast path finds them sooner. */
	uint64_t first_sector, sectors;
	uint32_t disk;
	uint8_t header[RECORD_HEADER_BYTES]; /* with the device and the CPU */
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
	uint32_t action; /* its categories, as a record holds them */
};

/* This is what the fast path needs of a layout. An offset of 0 stands for no such field. */
struct plain_layout {
	size_t min_bytes;
	size_t lengths; /* how many lengths from `min_bytes` on it can have; 0 if it is not plain */
	size_t rwbs_at, name_at, error_at;
	uint16_t id;
	uint32_t own_action;
	/* These are the latest event's letters, which of their bytes count, and its action. */
	uint64_t letters, letters_mask;
	uint32_t action;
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
	uint32_t action_mask;
	struct plain_layout plain[MAX_LAYOUTS], not_plain;
	struct plain_layout *plain_by_id[PLAIN_SLOTS];
	struct map streams_by_disk;
	struct noted_name names[NAME_SLOTS];
	struct known_rwbs rwbs[RWBS_SLOTS];
	struct plug_guess plugs[PLUG_SLOTS];
	size_t stream_count;
	struct stream streams[];
};

static struct plain_layout plain_layout_of(const struct event_layout *layout)
{
	return (struct plain_layout){
		.min_bytes = layout->min_bytes,
		.lengths = MAX_SHORT_EVENT_BYTES + 1 -
			   MIN(layout->min_bytes, MAX_SHORT_EVENT_BYTES + 1),
		.id = layout->id,
		.letters = 1, /* With a mask of 0, no letters match this. */
		.own_action = layout->tracepoint->categories << ACTION_CATEGORY_SHIFT |
			      layout->tracepoint->action,
		.rwbs_at = layout->fields[FIELD_RWBS].offset,
		.name_at = layout->fields[FIELD_COMM].offset,
		.error_at = layout->fields[FIELD_ERROR].offset,
	};
}

static void add_plain_layouts(struct decoder *decoder)
{
	const struct schema *schema = decoder->options.schema;

	for (size_t i = 0; i < PLAIN_SLOTS; i++)
		decoder->plain_by_id[i] = &decoder->not_plain;
	for (size_t i = 0; i < schema->count && !decoder->has_plugs; i++) {
		if (!schema->layouts[i].is_plain)
			continue;
		decoder->plain[i] = plain_layout_of(&schema->layouts[i]);
		decoder->plain_by_id[schema->layouts[i].id % PLAIN_SLOTS] = &decoder->plain[i];
	}
}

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
	add_plain_layouts(decoder);
	decoder->action_mask = options->mask ? options->mask << ACTION_CATEGORY_SHIFT : UINT32_MAX;
	for (size_t i = 0; i < targets->count; i++) {
		struct stream *stream = &decoder->streams[decoder->stream_count++];

		stream->target = &targets->list[i];
		stream->first_sector = stream->target->first_sector;
		stream->sectors = stream->target->end_sector - stream->first_sector;
		stream->disk = stream->target->disk;
		record_put_header(stream->header,
				  &(struct event){ .device = stream->target->number, .cpu = cpu },
				  0, 0);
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
	stream->cursor = stream->limit = NULL;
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
	stream->limit = stream->cursor + CHUNK_BYTES - EVENT_ROOM_BYTES;
	stream->sequence_before_chunk = stream->sequence;
	if (decoder->options.repeat_names)
		stream->epoch = ++decoder->epochs;
	return true;
}

static inline bool make_room(struct decoder *decoder, struct stream *stream)
{
	return stream->cursor < stream->limit || begin_chunk(decoder, stream);
}

static void put_note(const struct decoder *decoder, struct stream *stream, struct event note)
{
	note.time_ns = decoder->time_ns;
	note.cpu = decoder->cpu;
	note.device = stream->target->number;
	stream->cursor = record_encode_rare(stream->cursor, &note);
}

static inline struct noted_name *name_slot(struct decoder *decoder, const struct stream *stream,
					   uint32_t pid)
{
	return &decoder->names[(pid + stream->epoch) % NAME_SLOTS];
}

static inline bool is_noted(const struct noted_name *slot, const struct stream *stream,
			    uint32_t pid, const uint8_t *name)
{
	return slot->pid == pid && slot->epoch == stream->epoch &&
	       load_host64(slot->name) == load_host64(name) &&
	       load_host64(slot->name + 8) == load_host64(name + 8);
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
static void put_event(struct decoder *decoder, struct stream *stream, struct event *event,
		      const uint8_t *name)
{
	uint32_t mask = decoder->options.mask;

	if ((mask && !(event->categories & mask)) || !make_room(decoder, stream))
		return;
	if (name && !is_noted(name_slot(decoder, stream, event->pid), stream, event->pid, name))
		note_name(decoder, stream, name_slot(decoder, stream, event->pid), event->pid,
			  name);
	event->time_ns = decoder->time_ns;
	event->cpu = decoder->cpu;
	event->device = stream->target->number;
	event->sequence = ++stream->sequence;
	stream->cursor = record_encode(stream->cursor, event);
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

/* Only reads and writes get an action, and only if their letters end within eight bytes. */
static uint32_t rwbs_action(uint64_t letters)
{
	char text[sizeof(letters)];
	uint32_t categories;

	store_le64(text, letters);
	categories = rwbs_categories(text, sizeof(text));
	if (text[sizeof(text) - 1] || !(categories & (CATEGORY_READ | CATEGORY_WRITE)))
		return 0;
	return categories << ACTION_CATEGORY_SHIFT;
}

/* Returns false if events with these letters are not plain. The bytes after their end are junk. */
static inline bool change_letters(struct decoder *decoder, struct plain_layout *layout,
				  uint64_t letters)
{
	uint64_t zeros = (letters - 0x0101010101010101) & ~letters & 0x8080808080808080;
	uint64_t mask = zeros ^ (zeros - 1);
	struct known_rwbs *known = &decoder->rwbs[(letters & mask) * 0x9e3779b97f4a7c15 >> 58];

	if (unlikely(known->letters != (letters & mask)))
		*known = (struct known_rwbs){ letters & mask, rwbs_action(letters & mask) };
	if (!known->action)
		return false;
	layout->letters = known->letters;
	layout->letters_mask = mask;
	layout->action = layout->own_action | known->action;
	return true;
}

static inline bool holds(const struct stream *stream, uint32_t disk, uint64_t sector)
{
	return stream->disk == disk && sector - stream->first_sector < stream->sectors;
}

static inline struct stream *find_stream(struct decoder *decoder, uint32_t disk, uint64_t sector)
{
	struct stream *stream = map_get(&decoder->streams_by_disk, disk);

	decoder->counts.foreign += !stream;
	while (stream && !holds(stream, disk, sector))
		stream = stream->next_on_disk;
	return stream;
}

/* Returns false if the event needs more than its own record, which is a new chunk or a note. */
static inline bool put_plain(struct decoder *decoder, struct stream *stream,
			     const struct plain_layout *layout, const uint8_t *data,
			     uint64_t time_ns)
{
	uint32_t pid = load_host32(data + PLAIN_AT_PID);
	uint8_t *record = stream->cursor;

	if (unlikely(record >= stream->limit) ||
	    (layout->name_at &&
	     !is_noted(name_slot(decoder, stream, pid), stream, pid, data + layout->name_at)))
		return false;
	stream->cursor = record + RECORD_HEADER_BYTES;
	memcpy(record + RECORD_AT_PID, stream->header + RECORD_AT_PID,
	       RECORD_HEADER_BYTES - RECORD_AT_PID);
	RECORD_PUT(record, RECORD_AT_MAGIC, uint32_t, RECORD_MAGIC | RECORD_VERSION_NARROW);
	RECORD_PUT(record, RECORD_AT_PID, uint32_t, pid);
	RECORD_PUT(record, RECORD_AT_ACTION, uint32_t, layout->action);
	RECORD_PUT(record, RECORD_AT_TIME, uint64_t, time_ns);
	RECORD_PUT(record, RECORD_AT_SEQUENCE, uint32_t, ++stream->sequence);
	RECORD_PUT(record, RECORD_AT_SECTOR, uint64_t, load_host64(data + PLAIN_AT_SECTOR));
	RECORD_PUT(record, RECORD_AT_BYTES, uint32_t,
		   load_host32(data + PLAIN_AT_NR_SECTOR) * SECTOR_BYTES);
	if (layout->error_at)
		RECORD_PUT(record, RECORD_AT_ERROR, int16_t,
			   (int16_t)load_host32(data + layout->error_at));
	return true;
}

/*
 * This is the fast path, for reads and writes, which are nearly all events. It stops before the
 * first entry of any other sort. The page's time must not be behind the decoder's.
 */
static __attribute__((noinline)) void decode_plain_run(struct decoder *decoder,
						       struct subbuffer *page)
{
	const uint8_t *next = page->next, *end = page->end;
	struct stream *stream = decoder->streams;
	uint64_t time_ns = page->time_ns;

	/* No plain event is shorter than this, so its fields that are in fixed places can be read.
	 */
	while (end - next >= 4 + MIN_PLAIN_BYTES) {
		const uint8_t *data = next + 4;
		struct plain_layout *layout = decoder->plain_by_id[load_host16(data) % PLAIN_SLOTS];
		uint32_t word = load_host32(next), disk = load_host32(data + PLAIN_AT_DEV);
		uint64_t sector = load_host64(data + PLAIN_AT_SECTOR), letters;
		size_t length = (size_t)4 * entry_type(word);

		if (unlikely(load_host16(data) != layout->id ||
			     length - layout->min_bytes >= layout->lengths ||
			     length > (size_t)(end - data) ||
			     !load_host32(data + PLAIN_AT_NR_SECTOR)))
			break;
		letters = load_le64(data + layout->rwbs_at);
		if (unlikely((letters & layout->letters_mask) != layout->letters) &&
		    !change_letters(decoder, layout, letters))
			break;
		if (unlikely(!holds(stream, disk, sector)) &&
		    !(stream = find_stream(decoder, disk, sector)))
			stream = decoder->streams;
		else if (likely(layout->action & decoder->action_mask) &&
			 !put_plain(decoder, stream, layout, data, time_ns + entry_delta(word)))
			break;
		time_ns += entry_delta(word);
		next = data + length;
		decoder->counts.seen++;
	}
	if (next != page->next)
		decoder->time_ns = time_ns;
	page->next = next;
	page->time_ns = time_ns;
}

int decoder_feed(struct decoder *decoder, struct subbuffer *page)
{
	const struct schema *schema = decoder->options.schema;

	for (;;) {
		const struct event_layout *layout;
		const uint8_t *data;
		size_t length;

		if (page->time_ns >= decoder->time_ns && page->time_ns <= INT64_MAX)
			decode_plain_run(decoder, page);
		data = subbuffer_next(page, &length);
		if (!data)
			break;
		if (length < sizeof(uint16_t) || !schema->layout_by_id[load_host16(data)])
			continue;
		layout = &schema->layouts[schema->layout_by_id[load_host16(data)] - 1];
		if (length < layout->min_bytes) {
			page->is_damaged = true;
			break;
		}
		/* The clock can slip by nanoseconds, and blkparse needs each file in order. */
		decoder->time_ns = MAX(decoder->time_ns, page->time_ns);
		decoder->counts.seen++;
		decode_any(decoder, layout, data, length);
	}
	return page->is_damaged ? -EPROTO : decoder->failure;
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
