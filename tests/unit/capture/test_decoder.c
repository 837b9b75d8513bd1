#include "tests/unit/harness.h"

#include <kbuffer.h>

#include "capture/ftrace/decoder.h"
#include "tests/unit/capture/saved_kernel.h"

#define MAX_EVENTS 2048
#define SDB (8 << 20 | 16)
#define FIRST_SECTOR 2048 /* of sdb1 */

static const struct target disk = { SDB, SDB, 0, UINT64_MAX };

struct events {
	struct event list[MAX_EVENTS];
	size_t count;
	struct chunk_list chunks; /* hold the payloads */
	struct decoder_counts counts;
};

static void add_records(struct events *events, const uint8_t *records, size_t size)
{
	for (size_t at = 0; at < size; at += raw_record_bytes(records + at)) {
		assert_true(events->count < MAX_EVENTS);
		events->list[events->count++] = raw_record_event(records + at);
	}
}

static void collect(void *owner, struct chunk *chunk)
{
	struct events *events = owner;
	struct chunk_totals logged = chunk->totals;

	chunk_cut(chunk, logged.bytes);
	assert_memory_equal(&logged, &chunk->totals, sizeof(logged));
	add_records(events, chunk->records, logged.bytes);
	chunk_list_add(&events->chunks, chunk);
}

static struct events *decode(const char *kernel, struct target target, uint32_t mask, bool plugs)
{
	struct events *events = calloc(1, sizeof(*events));
	struct schema *schema = saved_schema(kernel, plugs);
	struct targets targets = { .list = &target, .count = 1 };
	struct decoder *decoder = decoder_create(
		&(struct decoder_options){ schema, &targets, mask, false, events, collect }, 0);
	size_t size;
	uint8_t *pages = saved_file(kernel, "pages", &size);

	for (size_t at = 0; at < size; at += SAVED_PAGE_BYTES) {
		struct subbuffer page =
			subbuffer_open(pages + at, SAVED_PAGE_BYTES, schema->long_bytes);

		assert_false(page.follows_loss);
		assert_int_equal(decoder_feed(decoder, &page), 0);
	}
	decoder_flush(decoder);
	events->counts = decoder_counts(decoder);
	decoder_free(decoder);
	free(pages);
	free(schema);
	return events;
}

static void release(struct events *events)
{
	chunk_list_free(&events->chunks);
	free(events);
}

static size_t count(const struct events *events, enum event_kind action, uint32_t categories)
{
	size_t found = 0;

	for (size_t i = 0; i < events->count; i++)
		found += events->list[i].kind == action &&
			 (events->list[i].categories & categories) == categories;
	return found;
}

static bool is_comparable(const struct event *event)
{
	return event_is_block(event) && !(event->categories & CATEGORY_PC) &&
	       (event->kind < EVENT_PLUG || event->kind > EVENT_UNPLUG_TIMER);
}

static size_t count_alike(const struct events *events, const struct event *wanted)
{
	size_t found = 0;

	for (const struct event *event = events->list; event < events->list + events->count;
	     event++)
		found += event->kind == wanted->kind && event->categories == wanted->categories &&
			 event->device == wanted->device &&
			 event->block.sector == wanted->block.sector &&
			 event->block.bytes == wanted->block.bytes &&
			 event->block.error == wanted->block.error && event->pid == wanted->pid &&
			 event->payload_bytes == wanted->payload_bytes &&
			 !memcmp(event->payload, wanted->payload, wanted->payload_bytes);
	return found;
}

static void assert_within(const struct events *some, const struct events *others)
{
	for (const struct event *event = some->list; event < some->list + some->count; event++)
		if (is_comparable(event))
			assert_int_equal(count_alike(some, event), count_alike(others, event));
}

/* With plugs, every event takes the general path; without, most take the shortcut. */
static void test_events_are_blktraces(void **state)
{
	struct events *theirs = calloc(1, sizeof(*theirs));
	size_t size;
	uint8_t *records = saved_file(*state, "blktrace", &size);

	add_records(theirs, records, size);
	for (int plugs = 0; plugs <= 1; plugs++) {
		struct events *ours = decode(*state, disk, 0, plugs);

		assert_within(ours, theirs);
		assert_within(theirs, ours);
		assert_true(count(ours, EVENT_SPLIT, 0) && count(ours, EVENT_REMAP, 0) &&
			    count(ours, EVENT_BACK_MERGE, 0) &&
			    count(ours, EVENT_ISSUE, CATEGORY_FLUSH) &&
			    count(ours, EVENT_COMPLETE, CATEGORY_DISCARD));
		assert_int_equal(count(ours, EVENT_COMPLETE, CATEGORY_PC),
				 count(theirs, EVENT_COMPLETE, CATEGORY_PC));
		assert_int_equal(count(ours, EVENT_PLUG, 0),
				 plugs ? count(theirs, EVENT_PLUG, 0) : 0);
		release(ours);
	}
	release(theirs);
	free(records);
}

static void test_times_and_lengths_are_libtraceevents(void **state)
{
	struct kbuffer *peer = kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE);
	size_t size, length = 0, events = 0;
	uint8_t *pages = saved_file(*state, "pages", &size);
	unsigned long long time_ns;

	for (size_t at = 0; at < size; at += SAVED_PAGE_BYTES) {
		struct subbuffer page = subbuffer_open(pages + at, SAVED_PAGE_BYTES, 8);

		kbuffer_load_subbuffer(peer, pages + at);
		for (void *data = kbuffer_read_event(peer, &time_ns); data;
		     data = kbuffer_next_event(peer, &time_ns), events++) {
			assert_ptr_equal(subbuffer_next(&page, &length), data);
			assert_int_equal(length, kbuffer_event_size(peer));
			assert_int_equal(page.time_ns, time_ns);
		}
		assert_null(subbuffer_next(&page, &length));
	}
	assert_true(events > 100);
	kbuffer_free(peer);
	free(pages);
}

static void test_a_process_is_named_before_its_first_queue_event(void **state)
{
	struct events *events = decode(*state, disk, 0, false);
	size_t by_dd = 0;

	for (const struct event *event = events->list; event < events->list + events->count;
	     event++) {
		const struct event *note = event;

		if (event->kind != EVENT_QUEUE)
			continue;
		while (note->kind != EVENT_PROCESS || note->pid != event->pid)
			assert_ptr_not_equal(note--, events->list);
		by_dd += !strcmp((const char *)note->payload, "dd");
	}
	assert_true(by_dd >= 6);
	assert_true(count(events, EVENT_PROCESS, 0) < count(events, EVENT_QUEUE, 0));
	release(events);
}

static void test_masks_partitions_and_other_disks(void **state)
{
	struct events *all = decode(*state, disk, 0, false);
	struct events *issues = decode(*state, disk, CATEGORY_ISSUE, false);
	struct events *other = decode(*state, (struct target){ 1, 1, 0, UINT64_MAX }, 0, true);
	struct events *part =
		decode(*state, (struct target){ SDB + 1, SDB, FIRST_SECTOR, 1 << 19 }, 0, false);

	assert_int_equal(issues->count - count(issues, EVENT_PROCESS, 0),
			 count(all, EVENT_ISSUE, 0));
	assert_int_equal(other->count, 0);
	assert_int_equal(other->counts.foreign, all->counts.seen);
	assert_int_equal(part->counts.foreign, 0);
	assert_int_equal(count(part, EVENT_REMAP, 0), count(all, EVENT_REMAP, 0));
	assert_int_equal(count(part, EVENT_ISSUE, CATEGORY_FLUSH),
			 count(all, EVENT_ISSUE, CATEGORY_FLUSH));
	assert_int_equal(count(part, EVENT_ISSUE, CATEGORY_PC), 0);
	for (size_t i = 0; i < part->count; i++) {
		assert_int_equal(part->list[i].device, SDB + 1);
		assert_true(!part->list[i].block.bytes ||
			    part->list[i].block.sector >= FIRST_SECTOR);
	}
	release(all);
	release(issues);
	release(other);
	release(part);
}

/* The page that the reader holds cannot be overwritten, so the loss comes after that one. */
static void test_only_the_first_page_after_a_loss_says_so(void **state)
{
	size_t size;
	uint8_t *pages = saved_file(*state, "pages-after-loss", &size);

	assert_true(size > SAVED_PAGE_BYTES);
	for (size_t at = 0; at < size; at += SAVED_PAGE_BYTES)
		assert_int_equal(subbuffer_open(pages + at, SAVED_PAGE_BYTES, 8).follows_loss,
				 at == SAVED_PAGE_BYTES);
	free(pages);
}

static void test_a_loss_is_marked_for_each_target_and_counted_once(void **state)
{
	struct target list[] = { disk, { 1, 1, 0, UINT64_MAX } };
	struct targets targets = { .list = list, .count = 2 };
	struct events *events = calloc(1, sizeof(*events));
	struct schema *schema = saved_schema(*state, false);
	struct decoder *decoder = decoder_create(
		&(struct decoder_options){ schema, &targets, 0, false, events, collect }, 3);

	assert_int_equal(decoder_note_loss(decoder, 500, 42), 0);
	decoder_flush(decoder);
	assert_int_equal(count(events, EVENT_LOST, 0), 2);
	assert_int_equal(events->list[0].lost.count + events->list[1].lost.count, 42);
	assert_true(events->list[1].time_ns == 500 && events->list[1].cpu == 3);
	decoder_free(decoder);
	release(events);
	free(schema);
}

static void test_a_field_that_has_changed_size_is_refused(void **state)
{
	struct schema *schema = calloc(1, sizeof(*schema));
	struct error error;
	size_t size;
	char *text = (char *)saved_file(*state, "block_getrq", &size);

	strstr(strstr(text, " dev;"), "size:4")[5] = '2';
	assert_int_equal(schema_add(schema, text, &error), -EPROTO);
	assert_non_null(strstr(error.message, "'dev'"));
	assert_int_equal(schema_read_header(schema, "", &error), -EPROTO);
	free(text);
	free(schema);
}

#define WORD(type, delta) ((delta) << ENTRY_TYPE_BITS | (type))

/* This made-up page of a 32-bit kernel holds entries that the saved pages lack. */
static void test_rare_entries_and_damage(void **state)
{
	uint32_t words[] = { 1000,
			     0,
			     13 * 4,
			     WORD(ENTRY_PADDING, 5),
			     8,
			     0,
			     WORD(ENTRY_LONG_EVENT, 2),
			     12,
			     0xaa,
			     0xbb,
			     WORD(ENTRY_TIME_STAMP, 9),
			     1,
			     WORD(1, 1),
			     0xcc,
			     WORD(2, 0),
			     0xdd };
	const uint8_t *bytes = (const uint8_t *)words;
	struct subbuffer page = subbuffer_open(bytes, sizeof(words), 4);
	size_t length = 0;

	(void)state;
	assert_ptr_equal(subbuffer_next(&page, &length), &words[8]);
	assert_true(length == 8 && page.time_ns == 1007);
	assert_ptr_equal(subbuffer_next(&page, &length), &words[13]);
	assert_true(length == 4 && page.time_ns == (1 << 27) + 10);
	assert_null(subbuffer_next(&page, &length));
	assert_true(page.is_damaged);
	assert_true(subbuffer_open(bytes, sizeof(words) - 1, 4).is_damaged);
	assert_true(subbuffer_open(bytes, 11, 4).is_damaged);
}

static char old_kernel[] = "6.1", new_kernel[] = "6.12";

#define ON_BOTH(test)                                                                              \
	cmocka_unit_test_prestate(test, old_kernel), cmocka_unit_test_prestate(test, new_kernel)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BOTH(test_events_are_blktraces),
		ON_BOTH(test_times_and_lengths_are_libtraceevents),
		ON_BOTH(test_a_process_is_named_before_its_first_queue_event),
		ON_BOTH(test_masks_partitions_and_other_disks),
		ON_BOTH(test_only_the_first_page_after_a_loss_says_so),
		ON_BOTH(test_a_loss_is_marked_for_each_target_and_counted_once),
		ON_BOTH(test_a_field_that_has_changed_size_is_refused),
		cmocka_unit_test(test_rare_entries_and_damage),
	};

	/*
	 * The decoder reads its own kernel's byte order, and the saved kernels are little-endian.
	 */
	return BYTE_ORDER == LITTLE_ENDIAN ? cmocka_run_group_tests(tests, NULL, NULL) : 0;
}
