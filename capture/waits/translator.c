#include <event-parse.h>
#include <stdlib.h>

#include "base/units.h"
#include "capture/waits/firing.h"

/* Every record begins with these, at the same places in all kernels. */
#define COMMON_FLAGS_AT 2
#define COMMON_PID_AT 4
#define COMMON_BYTES 8
#define INTERRUPT_FLAGS (0x08 | 0x10 | 0x40) /* hard, soft and non-maskable */
/* Partitions and mounts change, so what sysfs said of them is forgotten this often. */
#define DEVICES_LAST_NS (10 * NS_PER_S)

struct translator *translator_create(const struct translator_options *options)
{
	struct translator *translator = calloc(1, sizeof(*translator));
	int root = options->targets->root;

	if (!translator)
		return NULL;
	translator->options = *options;
	translator->symbols = (struct symbols){ root, &translator->pool };
	translator->threads = (struct thread_table){ root, &translator->pool };
	translator->devices.targets = options->targets;
	translator->stackless = calloc(options->cpu_count, sizeof(*translator->stackless));
	if (!translator->stackless) {
		free(translator);
		return NULL;
	}
	thread_table_begin(&translator->threads);
	return translator;
}

void translator_free(struct translator *translator)
{
	if (!translator)
		return;
	symbols_free(&translator->symbols);
	thread_table_free(&translator->threads);
	device_table_free(&translator->devices);
	stack_pool_free(&translator->pool);
	free(translator->sleepers.list);
	free(translator->stackless);
	free(translator);
}

static int place_fields(struct source_layout *layout, struct tep_event *event)
{
	for (size_t i = 0; i < MAX_SOURCE_FIELDS && layout->source->fields[i]; i++) {
		const char *name = layout->source->fields[i];
		const struct tep_format_field *field = tep_find_field(event, name + (*name == '?'));

		if (!field && *name == '?')
			continue;
		if (!field || field->offset < 0 || field->offset > INT16_MAX || field->size < 0 ||
		    field->size > INT16_MAX)
			return -EPROTO;
		layout->fields[i] = (struct source_field){ field->offset, field->size,
							   field->flags & TEP_FIELD_IS_DYNAMIC };
		/* A stack has as many frames as it has, whatever its format says. */
		layout->min_bytes =
			MAX(layout->min_bytes,
			    (size_t)field->offset +
				    (layout->source == &stack_source && i ? 0 : field->size));
	}
	return 0;
}

int translator_add_source(struct translator *translator, const struct side_source *source,
			  const char *format)
{
	/* The print format is of no use here, and libtraceevent complains of some. */
	const char *print_format = strstr(format, "\nprint fmt:");
	struct source_layout layout = { source, .min_bytes = COMMON_BYTES };
	struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;
	int result = -EPROTO;
	char *fields = NULL;

	if (parser && print_format && translator->layout_count < MAX_SIDE_SOURCES &&
	    asprintf(&fields, "%.*s\nprint fmt: \"\"\n", (int)(print_format - format), format) >
		    0) {
		if (!tep_parse_format(parser, &event, fields, strlen(fields), "side") && event &&
		    event->id > 0 && event->id <= UINT16_MAX)
			result = place_fields(&layout, event);
		free(fields);
	}
	if (!result) {
		translator->layouts[translator->layout_count++] = layout;
		translator->layout_by_id[event->id] = translator->layout_count;
	}
	tep_free(parser);
	return result;
}

const uint8_t *firing_bytes(const struct firing *firing, size_t index, size_t *length)
{
	struct source_field field = firing->layout->fields[index];
	uint32_t place = field.is_dynamic ? firing_number(firing, index)
					  : (uint32_t)field.size << 16 | field.offset;
	size_t offset = MIN(place & UINT16_MAX, firing->length);

	*length = MIN(place >> 16, firing->length - offset);
	return firing->record + offset;
}

char *firing_string(struct firing *firing, size_t index)
{
	size_t length;
	const uint8_t *bytes = firing_bytes(firing, index, &length);

	length = MIN(length, sizeof(firing->text) - 1);
	memcpy(firing->text, bytes, length);
	firing->text[length] = '\0';
	return firing->text;
}

void translator_deliver(struct translator *translator, struct side_event *event,
			const struct traced_thread *thread)
{
	event->time_ns = translator->time_ns;
	if (thread)
		event->thread = thread->identity;
	translator->options.deliver(translator->options.arg, event);
}

void firing_deliver(struct translator *translator, struct firing *firing)
{
	translator_deliver(translator, &firing->event,
			   thread_table_get(&translator->threads, firing->pid));
}

void translator_feed(struct translator *translator, uint32_t cpu, uint64_t time_ns,
		     const uint8_t *record, size_t length)
{
	struct firing firing;
	uint16_t id;

	if (unlikely(length < COMMON_BYTES))
		return;
	memcpy(&id, record, sizeof(id));
	if (unlikely(!translator->layout_by_id[id]))
		return;
	firing.layout = &translator->layouts[translator->layout_by_id[id] - 1];
	if (unlikely(length < firing.layout->min_bytes))
		return;
	translator->time_ns = MAX(translator->time_ns, time_ns);
	firing.record = record;
	firing.length = length;
	firing.pid = load_host32(record + COMMON_PID_AT);
	firing.event = (struct side_event){
		.text = "", .cpu = cpu, .kind = firing.layout->source->kind, .bio = { 0 }
	};
	if (record[COMMON_FLAGS_AT] & INTERRUPT_FLAGS) {
		firing.event.flags = SIDE_IN_INTERRUPT;
		firing.pid = 0;
	}
	firing.layout->source->translate(translator, &firing);
}

void translator_advance(struct translator *translator, uint64_t time_ns)
{
	translator->time_ns = MAX(translator->time_ns, time_ns);
	if (translator->time_ns - translator->devices_read_ns < DEVICES_LAST_NS)
		return;
	translator->devices_read_ns = translator->time_ns;
	device_table_free(&translator->devices);
}

void translator_note_loss(struct translator *translator, uint32_t cpu, uint64_t count,
			  uint64_t until_ns)
{
	struct side_event event = { .text = "",
				    .cpu = cpu,
				    .kind = SIDE_LOST,
				    .lost = { count, MAX(until_ns, translator->time_ns) } };

	translator->stackless[cpu].kind = 0;
	translator->lost_until_ns = MAX(translator->lost_until_ns, event.lost.until_ns);
	translator_deliver(translator, &event, NULL);
}

void translator_find_sleepers(struct translator *translator)
{
	if (translator->threads.has_proc)
		sleepers_find(&translator->sleepers, translator->threads.root);
}

/* A thread that slept through the start has had no wake-up that we could have missed. */
void translator_report_sleepers(struct translator *translator, uint64_t time_ns)
{
	translator_advance(translator, time_ns);
	sleepers_confirm(&translator->sleepers, translator->threads.root);
	for (size_t i = 0; i < translator->sleepers.count; i++) {
		uint32_t pid = translator->sleepers.list[i].pid;
		struct traced_thread *thread = thread_table_get(&translator->threads, pid);
		struct side_event event = { .text = "",
					    .kind = SIDE_SLEEP,
					    .flags = SIDE_ALREADY_ASLEEP };

		if (!thread)
			continue;
		thread->asleep_since_ns = time_ns;
		event.sleep.stack = symbols_stack_of_thread(&translator->symbols, pid);
		translator_deliver(translator, &event, thread);
	}
}

bool translator_has_proc(const struct translator *translator)
{
	return translator->threads.has_proc;
}
