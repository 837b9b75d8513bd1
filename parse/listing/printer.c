#include "parse/listing/listing.h"

#include <inttypes.h>
#include <stdlib.h>

struct listing_printer {
	struct line_writer writer;
	const struct listing_settings *settings;
	uint32_t actions_with_lines[2]; /* by passthrough, a bit for each action */
	bool names_completions;
	struct summary_sections sections;
	struct listing_programs programs;
	struct read_ahead read_ahead;
	struct elapsed elapsed;
	uint64_t unknown_actions;
	uint64_t withheld_messages;
	uint64_t loss_marks;
	bool skipped_driver_data;
};

static int add_sets(struct listing_printer *printer, const struct trace *trace)
{
	struct summary_section *section = NULL;
	bool only_sets = true;

	for (size_t i = 0; i < trace_file_count(trace); i++) {
		const struct trace_file *file = trace_file(trace, i);
		uint32_t device;
		int result;

		only_sets &= file->set != NULL;
		if (!file->set)
			continue;
		if (!section || section->set != file->set)
			section = sections_add_set(&printer->sections, file->set);
		if (!section)
			return -ENOMEM;
		result = read_ahead_add(&printer->read_ahead, file->path, &printer->programs,
					&device);
		if (result > 0)
			result = sections_assign(&printer->sections, device, section);
		if (result)
			return result;
	}
	if (only_sets && printer->sections.count == 1)
		printer->sections.only_set = section;
	return 0;
}

static void prepare_actions(struct listing_printer *printer)
{
	for (int action = 0; action < BLOCK_EVENT_KINDS; action++) {
		if (!action_letters(action, false))
			continue;
		printer->actions_with_lines[false] |= 1u << action;
		if (action_letters(action, true))
			printer->actions_with_lines[true] |= 1u << action;
	}
	printer->names_completions = printer->writer.formats[EVENT_COMPLETE] ||
				     printer->settings->program_order || printer->settings->track;
}

int printer_create(struct listing_printer **created, const struct listing_settings *settings,
		   const struct trace *trace, struct output *output, struct workers *workers)
{
	struct listing_printer *printer = calloc(1, sizeof(*printer));
	int result;

	if (!printer)
		return -ENOMEM;
	printer->settings = settings;
	printer->programs.by_name = settings->by_name;
	printer->read_ahead.batch = settings->batch;
	line_writer_init(&printer->writer, &settings->formats, output, workers);
	prepare_actions(printer);
	result = add_sets(printer, trace);
	if (result)
		printer_free(printer);
	else
		*created = printer;
	return result;
}

void printer_free(struct listing_printer *printer)
{
	if (!printer)
		return;
	line_writer_free(&printer->writer);
	elapsed_free(&printer->elapsed);
	read_ahead_free(&printer->read_ahead);
	listing_programs_free(&printer->programs);
	sections_free(&printer->sections);
	free(printer);
}

static inline int find_program(struct listing_printer *printer, const struct event *event,
			       struct listing_program **program)
{
	int result = programs_get(&printer->programs, event->pid, program);

	if (likely(result || (*program)->named))
		return result;
	/* The task that a completion interrupts often has no note, and looking reads every file. */
	if (event->kind == EVENT_COMPLETE && !printer->names_completions)
		return 0;
	return read_ahead_until(&printer->read_ahead, event->time_ns, &printer->programs);
}

static int take_note(struct listing_printer *printer, const struct event *event)
{
	struct listing_program *program;
	int result;

	if (event->kind == EVENT_CLOCK) {
		line_writer_sync(&printer->writer);
		printer->writer.wall_clock.offset_ns = event->clock.wall_ns - event->time_ns;
		return 0;
	}
	if (event->kind != EVENT_PROCESS)
		return 0;
	result = find_program(printer, event, &program);
	return result ? result
		      : programs_name(&printer->programs, event->pid, event->payload,
				      event->payload_bytes);
}

static inline int print_event(struct listing_printer *printer, struct cpu_summary *source,
			      struct listing_line *line)
{
	const struct event *event = line->event;
	enum tally_kind kind = tally_kind_of(event);
	struct listing_program *program;
	int result = find_program(printer, event, &program);

	line->program = program;
	source_count(source, kind, event);
	if (!result && printer->settings->program_order && kind != TALLY_NOTHING)
		result = programs_count(&printer->programs, program, kind, event);
	if (!result && printer->settings->track)
		result =
			elapsed_track(&printer->elapsed, source->section, &printer->programs, line);
	if (unlikely(result))
		return result;
	line_writer_add(&printer->writer, line);
	return 0;
}

static inline bool has_line(const struct listing_printer *printer, const struct event *event)
{
	return event_is_block(event) &&
	       printer->actions_with_lines[event_is_passthrough(event)] >> event->kind & 1;
}

static void print_other(struct listing_printer *printer, const struct listing_line *line)
{
	if (!event_is_block(line->event))
		line_writer_add(&printer->writer, line);
	else if (line->event->kind == EVENT_DRIVER_DATA)
		printer->skipped_driver_data = true;
	else
		printer->unknown_actions++;
}

static inline int take_event(struct listing_printer *printer, const struct event *event,
			     uint64_t zero_ns)
{
	const struct listing_settings *settings = printer->settings;
	struct listing_line line = { event, NULL, NULL, time_since(zero_ns, event),
				     ELAPSED_UNKNOWN };
	struct cpu_summary *source;
	int result = sections_get_source(&printer->sections, event, &source);
	bool shown;

	if (unlikely(result))
		return result;
	printer->loss_marks += event->kind == EVENT_LOST;
	if (line.time_ns < settings->start_ns) {
		source->listed |= source->section->set != NULL;
		return 0;
	}
	source_check_sequence(source, event);
	source->listed = true;
	shown = mask_selects(settings->mask, event);
	section_note_event(source->section, line.time_ns, shown);
	if (!shown)
		return 0;
	line.columns = &source->columns;
	if (likely(has_line(printer, event)))
		return print_event(printer, source, &line);
	print_other(printer, &line);
	return 0;
}

int printer_feed(struct listing_printer *printer, const struct event *events, size_t count,
		 uint64_t zero_ns, struct error *error)
{
	int result = 0;

	for (const struct event *event = events; event < events + count && !result; event++) {
		if (unlikely(!event_starts_clock(event)))
			result = take_note(printer, event);
		else if (unlikely(is_withheld(printer->settings, event)))
			printer->withheld_messages +=
				printer->settings->mask == MASK_EVERYTHING &&
				time_since(zero_ns, event) >= printer->settings->start_ns;
		else
			result = take_event(printer, event, zero_ns);
	}
	if (result == -E2BIG)
		return error_set(error, E2BIG,
				 "the trace names more than %d processes or %d pairs of a device "
				 "and a CPU, so it is probably damaged",
				 MAX_PROGRAMS, MAX_SOURCES);
	return result;
}

void printer_sync(struct listing_printer *printer)
{
	line_writer_sync(&printer->writer);
}

bool printer_poll_idle(struct listing_printer *printer)
{
	return jobs_poll_idle(&printer->writer.jobs);
}

void printer_stop_at(struct listing_printer *printer, const struct event *event)
{
	struct cpu_summary *source;

	if (!sections_get_source(&printer->sections, event, &source))
		source->listed |= source->section->set != NULL;
}

int printer_finish(struct listing_printer *printer, struct warnings *warnings)
{
	const struct listing_settings *settings = printer->settings;

	if (printer->loss_marks)
		warnings_add(warnings, "event-loss",
			     "the capture lost events in %" PRIu64
			     " places, which are listed as messages; record with larger buffers "
			     "(iocap -b)",
			     printer->loss_marks);
	if (printer->withheld_messages)
		warnings_add(warnings, "messages",
			     "left out %" PRIu64
			     " that blkparse drops too; --all-messages shows them",
			     printer->withheld_messages);
	if (printer->unknown_actions)
		warnings_add(warnings, "unknown-action",
			     "%" PRIu64 " events are of a kind that has no line; -d keeps them",
			     printer->unknown_actions);
	if (settings->verbose && printer->elapsed.unpaired)
		warnings_add(warnings, "unpaired",
			     "-t found no request for %" PRIu64
			     " events; 'ioparse requests' also follows merges and splits",
			     printer->elapsed.unpaired);
	if (settings->program_order)
		programs_print(&printer->programs, printer->writer.output, settings->program_order);
	return settings->quiet ? 0 : sections_print(&printer->sections, printer->writer.output);
}

bool printer_skipped_driver_data(const struct listing_printer *printer)
{
	return printer->skipped_driver_data;
}
