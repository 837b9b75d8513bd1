#include "formats/import/tracedat/convert.h"

#ifdef HAVE_LIBTRACECMD

#include <stdlib.h>
#include <trace-cmd.h>

static uint64_t number_field(struct tep_event *event, const struct tep_record *record,
			     const char *name)
{
	struct tep_format_field *field = tep_find_any_field(event, name);
	unsigned long long value;

	if (!field || field->offset < 0 || field->offset > record->size - field->size ||
	    tep_read_number_field(field, record->data, &value))
		return 0;
	return value;
}

/* Returns its length, without a terminator. */
static size_t text_field(struct tep_event *event, struct tep_record *record, const char *name,
			 const char **text)
{
	const char *start = record->data;
	int size = 0;

	*text = tep_get_field_raw(NULL, event, name, record, &size, 0);
	if (*text && *text >= start && size > 0 && size <= start + record->size - *text)
		return strnlen(*text, size);
	*text = "";
	return 0;
}

static void read_fields(struct tep_event *event, struct tep_record *record,
			struct tracepoint_hit *hit)
{
	const char *text;
	size_t length;

	hit->fields = (struct tracepoint_fields){
		.sector = number_field(event, record, "sector"),
		.new_sector = number_field(event, record, "new_sector"),
		.old_sector = number_field(event, record, "old_sector"),
		.dev = number_field(event, record, "dev"),
		.old_dev = number_field(event, record, "old_dev"),
		.nr_sector = number_field(event, record, "nr_sector"),
		.bytes = number_field(event, record, "bytes"),
		.nr_rq = number_field(event, record, "nr_rq"),
		.error = number_field(event, record, "error") |
			 number_field(event, record, "errors"),
		.has_cmd = text_field(event, record, "cmd", &text),
	};
	length = text_field(event, record, "rwbs", &text);
	hit->fields.rwbs = rwbs_categories(text, length);
	length = text_field(event, record, "comm", &text);
	hit->comm = thread_name_of(text, length);
	hit->pid = number_field(event, record, "common_pid");
	text = tep_data_comm_from_pid(event->tep, hit->pid);
	hit->task = thread_name_of(text, *text == '<' ? 0 : strlen(text));
}

struct conversion {
	FILE *output;
	bool has_other_events;
};

static int convert_record(struct tracecmd_input *handle, struct tep_record *record, int cpu,
			  void *arg)
{
	struct conversion *conversion = arg;
	FILE *output = conversion->output;
	struct tep_event *event = tep_find_event_by_record(tracecmd_get_tep(handle), record);
	const struct tracepoint *tracepoint =
		event ? tracepoint_find(event->name, strlen(event->name)) : NULL;
	struct tracedat_message message = { .hit = { .time_ns = record->ts, .cpu = record->cpu } };

	(void)cpu;
	conversion->has_other_events |= !tracepoint;
	if (record->missed_events) {
		message.kind = TRACEDAT_LOSS;
		message.count = MAX(record->missed_events, 0);
		fwrite(&message, sizeof(message), 1, output);
	}
	if (tracepoint) {
		message.kind = TRACEDAT_HIT;
		message.tracepoint = tracepoint - tracepoints;
		read_fields(event, record, &message.hit);
		fwrite(&message, sizeof(message), 1, output);
	}
	return 0;
}

void tracedat_convert(int descriptor, FILE *output)
{
	struct conversion conversion = { output };
	struct tracecmd_input *top = tracecmd_open_fd(descriptor, TRACECMD_FL_LOAD_NO_PLUGINS);
	int wanted = top ? 1 + tracecmd_buffer_instances(top) : 0, count = 0;
	struct tracecmd_input **handles = top ? calloc(wanted, sizeof(*handles)) : NULL;

	while (handles && count < wanted &&
	       (handles[count] = count ? tracecmd_buffer_instance_handle(top, count - 1) : top))
		count++;
	if (count && count == wanted &&
	    tracecmd_iterate_events_multi(handles, count, convert_record, &conversion) >= 0)
		fwrite(&(struct tracedat_message){ .kind = TRACEDAT_END,
						   .count = conversion.has_other_events },
		       sizeof(struct tracedat_message), 1, output);
	fflush(output);
	while (count > 1)
		tracecmd_close(handles[--count]);
	free(handles);
	tracecmd_close(top);
}

#endif
