/* The expected values come from the kernel's own text of the saved sub-buffers. */
#include <stdio.h>

#include "capture/ftrace/subbuffer.h"
#include "tests/unit/capture/saved_kernel.h"
#include "tests/unit/harness.h"

#define MAX_EVENTS 1000
#define MAX_RECORDS 2000

struct recording {
	const char *kernel;
	struct translator *translator;
	uint8_t *pages;
	char *text;
	struct raw_record {
		uint64_t time_ns;
		const uint8_t *data;
		size_t length;
	} records[MAX_RECORDS];
	size_t record_count;
	struct side_event events[MAX_EVENTS];
	char texts[MAX_EVENTS][32];
	size_t count;
};

static void keep(void *arg, const struct side_event *event)
{
	struct recording *recording = arg;

	assert_true(recording->count < MAX_EVENTS);
	snprintf(recording->texts[recording->count], sizeof(*recording->texts), "%s", event->text);
	recording->events[recording->count++] = *event;
}

static int load(void **state)
{
	struct recording *recording = calloc(1, sizeof(*recording));
	size_t size;

	recording->kernel = *state;
	recording->translator = saved_translator(recording->kernel, keep, recording);
	recording->text = (char *)saved_file(recording->kernel, "side-text", &size);
	recording->pages = saved_file(recording->kernel, "side-pages", &size);
	for (size_t at = 0; at < size; at += SAVED_PAGE_BYTES) {
		struct subbuffer page =
			subbuffer_open(recording->pages + at, SAVED_PAGE_BYTES, sizeof(uint64_t));
		struct raw_record record;

		while ((record.data = subbuffer_next(&page, &record.length))) {
			record.time_ns = page.time_ns;
			recording->records[recording->record_count++] = record;
		}
	}
	*state = recording;
	return 0;
}

static int unload(void **state)
{
	struct recording *recording = *state;

	translator_free(recording->translator);
	free(recording->pages);
	free(recording->text);
	free(recording);
	return 0;
}

static void feed(struct recording *recording, size_t index)
{
	const struct raw_record *record = &recording->records[index];

	translator_feed(recording->translator, 0, record->time_ns, record->data, record->length);
}

static void feed_all(struct recording *recording)
{
	for (size_t i = 0; i < recording->record_count; i++)
		feed(recording, i);
}

static size_t occurrences(const char *text, const char *word)
{
	size_t count = 0;

	for (; (text = strstr(text, word)); text++)
		count++;
	return count;
}

static void test_each_record_gives_its_event(void **state)
{
	static const struct {
		enum side_kind kind;
		const char *word;
	} kinds[] = {
		{ SIDE_SLEEP, "prev_state=D" },
		{ SIDE_BIO, ": bio: " },
		{ SIDE_SUBMISSION, "block_bio_queue:" },
		{ SIDE_FSYNC_BEGIN, "ext4_sync_file_enter:" },
		{ SIDE_FSYNC_END, "ext4_sync_file_exit:" },
		{ SIDE_COMMIT_END, "jbd2_end_commit:" },
		{ SIDE_FORK, "task_newtask:" },
		{ SIDE_EXEC, "sched_process_exec:" },
		{ SIDE_EXIT, "sched_process_exit:" },
	};
	struct recording *recording = *state;
	size_t counts[SIDE_KIND_LIMIT] = { 0 };

	feed_all(recording);
	for (size_t i = 0; i < recording->count; i++)
		counts[recording->events[i].kind]++;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		assert_true(counts[kinds[i].kind] > 0);
		assert_int_equal(counts[kinds[i].kind],
				 occurrences(recording->text, kinds[i].word));
	}
	assert_int_equal(counts[SIDE_WAKE], counts[SIDE_SLEEP]);
	assert_true(counts[SIDE_WAKE] < occurrences(recording->text, "sched_waking:"));
}

static void test_stacks_have_the_kernels_names(void **state)
{
	struct recording *recording = *state;
	const char *text = recording->text;

	feed_all(recording);
	for (const struct side_event *event = recording->events;
	     event < recording->events + recording->count; event++) {
		const struct stack *stack =
			event->kind == SIDE_SLEEP ? event->sleep.stack : event->submission.stack;
		char name[128];
		int length;

		if (event->kind != SIDE_SLEEP && event->kind != SIDE_SUBMISSION)
			continue;
		text = strchr(strstr(text, "<stack trace>"), '\n');
		while (!strncmp(text, "\n => trace_event", strlen("\n => trace_event")) ||
		       !strncmp(text, "\n => __traceiter", strlen("\n => __traceiter")))
			text = strchr(text + 1, '\n');
		for (size_t i = 0; i < stack->depth; i++, text = strchr(text + length, '\n')) {
			assert_int_equal(sscanf(text, " => %127[^. \n]%n", name, &length), 1);
			assert_string_equal(stack->frames[i], name);
		}
		assert_int_not_equal(strncmp(text, "\n =>", strlen("\n =>")), 0);
	}
}

static void test_only_the_files_own_write_has_an_owner(void **state)
{
	struct recording *recording = *state;
	size_t size, owned = 0, direct = 0;
	char *inode = (char *)saved_file(recording->kernel, "side-inode", &size);

	feed_all(recording);
	for (size_t i = 0; i < recording->count; i++) {
		const struct side_event *event = &recording->events[i];

		direct += event->kind == SIDE_BIO && event->flags & SIDE_ANONYMOUS;
		if (event->kind != SIDE_BIO || !event->bio.inode.number)
			continue;
		assert_int_equal(event->bio.inode.number, strtoull(inode, NULL, 10));
		assert_string_equal(recording->texts[i], "orders.db");
		assert_string_equal(event->thread.name, "dd");
		owned += event->bio.bytes;
	}
	assert_int_equal(owned, 8192);
	assert_int_equal(direct, 2);
	free(inode);
}

/* Finds the records of a sleep that the next two records end: switch, stack, waking and wakeup. */
static size_t find_sleep(struct recording *recording)
{
	for (size_t i = 0; i + 1 < recording->record_count; i++) {
		size_t before = recording->count;

		feed(recording, i);
		if (recording->count > before && recording->events[before].kind == SIDE_WAKE &&
		    recording->events[before].flags == SIDE_IN_INTERRUPT &&
		    recording->events[before - 1].time_ns == recording->records[i - 1].time_ns) {
			recording->count = 0;
			return i - 2;
		}
	}
	fail();
	return 0;
}

static void test_a_waking_just_before_the_switch_ends_the_sleep(void **state)
{
	struct recording *recording = *state;
	size_t first = find_sleep(recording);

	feed(recording, first + 2);
	feed(recording, first);
	feed(recording, first + 1);
	assert_int_equal(recording->count, 1);
	feed(recording, first + 3);
	assert_int_equal(recording->count, 2);
	assert_int_equal(recording->events[1].wake.pid, recording->events[0].thread.pid);
	assert_int_equal(recording->events[1].flags, SIDE_IN_INTERRUPT);
}

static void test_only_a_sleep_that_spans_a_loss_is_in_doubt(void **state)
{
	struct recording *recording = *state;
	size_t first = find_sleep(recording);

	for (int round = 0; round < 2; round++) {
		feed(recording, first);
		feed(recording, first + 1);
		if (!round)
			translator_note_loss(recording->translator, 0, 5, 0);
		feed(recording, first + 2);
		translator_advance(recording->translator, recording->events[0].time_ns + 1);
	}
	assert_int_equal(recording->count, 5);
	assert_int_equal(recording->events[1].lost.count, 5);
	assert_true(recording->events[2].flags & SIDE_AFTER_LOSS);
	assert_false(recording->events[4].flags & SIDE_AFTER_LOSS);
}

static char old_kernel[] = "6.1", new_kernel[] = "6.12";

#define ON_BOTH(test)                                                                              \
	cmocka_unit_test_prestate_setup_teardown(test, load, unload, old_kernel),                  \
		cmocka_unit_test_prestate_setup_teardown(test, load, unload, new_kernel)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_BOTH(test_each_record_gives_its_event),
		ON_BOTH(test_stacks_have_the_kernels_names),
		ON_BOTH(test_only_the_files_own_write_has_an_owner),
		ON_BOTH(test_a_waking_just_before_the_switch_ends_the_sleep),
		ON_BOTH(test_only_a_sleep_that_spans_a_loss_is_in_doubt),
	};

	/* The translator reads its own kernel's byte order, and these are little-endian. */
	return BYTE_ORDER == LITTLE_ENDIAN ? cmocka_run_group_tests(tests, NULL, NULL) : 0;
}
