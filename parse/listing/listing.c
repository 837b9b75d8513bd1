/* `ioparse -i`: one pass over the trace, feeding the text and the dump. */
#include <stdio.h>

#include "formats/export/dump.h"
#include "parse/commands.h"
#include "parse/console.h"
#include "parse/listing/listing.h"

#define DRIVER_DATA_NOTICE                                                                         \
	"\ndiscarded traces containing low-level device driver specific data (only available in "  \
	"binary output)\n"

struct listing {
	const struct listing_settings *settings;
	const volatile sig_atomic_t *interrupted;
	struct workers *workers;
	struct trace *trace;
	struct output *text;             /* NULL with -O */
	struct listing_printer *printer; /* NULL with -O */
	struct dump dump;                /* has no output without -d */
	bool started;
	uint64_t zero_ns;
	struct progress progress;
	struct warnings warnings;
	struct error error;
};

static int open_output(struct listing *listing, struct output **output, const char *path)
{
	return trace_guard_output(listing->trace, NULL, path, &listing->error)
		       ?: console_open_output(output, path, &listing->error);
}

static int open_listing(struct listing *listing)
{
	const struct listing_settings *settings = listing->settings;
	const struct trace_options options = {
		.names = settings->names,
		.name_count = settings->name_count,
		.directory = settings->directory,
		.keep_duplicates = true,
		.workers = listing->workers,
		/* Reading may stop at the end of -w, where the warnings so far are wanted. */
		.prefetch = settings->end_ns == UINT64_MAX,
		.busy_workers = 1, /* the line writer's */
		.warnings = &listing->warnings,
		.stop = listing->interrupted,
	};
	int result = trace_open(&listing->trace, &options, &listing->error);

	console_wait_after_ctrl_c(!result && trace_is_live(listing->trace));
	if (!result && settings->dump_path)
		result = open_output(listing, &listing->dump.output, settings->dump_path);
	if (result || settings->no_text)
		return result;
	result = open_output(listing, &listing->text, settings->text_path);
	return result ? result
		      : printer_create(&listing->printer, settings, listing->trace, listing->text,
				       trace_is_live(listing->trace) ? NULL : listing->workers);
}

static bool is_listed(const struct listing *listing, const struct event *event)
{
	return event_starts_clock(event) && !is_withheld(listing->settings, event);
}

static void find_time_zero(struct listing *listing, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count && !listing->started; i++) {
		listing->started = is_listed(listing, &events[i]);
		listing->zero_ns = events[i].time_ns;
	}
}

/* Counts the events up to the end of -w. blkparse includes that very instant only for files. */
static size_t count_before_end(const struct listing *listing, const struct event *events,
			       size_t count)
{
	uint64_t last_ns = listing->settings->end_ns - trace_is_live(listing->trace);

	for (size_t i = 0; listing->settings->end_ns != UINT64_MAX && i < count; i++)
		if (is_listed(listing, &events[i]) &&
		    time_since(listing->zero_ns, &events[i]) > last_ns)
			return i;
	return count;
}

static bool belongs_in_dump(const struct listing *listing, const struct event *event)
{
	const struct listing_settings *settings = listing->settings;

	if (!event_starts_clock(event))
		return true;
	return time_since(listing->zero_ns, event) >= settings->start_ns &&
	       mask_selects(settings->mask, event) &&
	       !(settings->no_messages && event->kind == EVENT_MESSAGE);
}

static void feed_dump(struct listing *listing, const struct event *events, size_t count)
{
	const struct listing_settings *settings = listing->settings;

	if (settings->mask == MASK_EVERYTHING && !settings->start_ns && !settings->no_messages) {
		dump_write(&listing->dump, events, count);
		return;
	}
	if (listing->started && !listing->dump.started)
		dump_start(&listing->dump, listing->zero_ns);
	for (size_t i = 0; i < count; i++)
		if (belongs_in_dump(listing, &events[i]))
			dump_write(&listing->dump, &events[i], 1);
}

static bool has_failed(const struct listing *listing, struct output *output)
{
	return output && (trace_is_live(listing->trace) ? output_flush(output) : output->failure);
}

/* `-d FILE | head` still writes the whole file. */
static bool carry_on_without_text(struct listing *listing)
{
	if (listing->text->failure != -EPIPE || !listing->dump.output)
		return false;
	printer_free(listing->printer);
	output_discard(listing->text);
	listing->printer = NULL;
	listing->text = NULL;
	return true;
}

/* Returns 1 to go on. A failed write only ends the reading, and is reported on commit. */
static int list_batch(struct listing *listing)
{
	const struct event *events;
	int count = trace_read(listing->trace, &events, &listing->error), result = 0;
	size_t wanted;

	if (count <= 0)
		return count;
	find_time_zero(listing, events, count);
	wanted = count_before_end(listing, events, count);
	if (listing->dump.output)
		feed_dump(listing, events, wanted);
	if (listing->printer)
		result = printer_feed(listing->printer, events, wanted, listing->zero_ns,
				      &listing->error);
	if (result)
		return result;
	if (listing->printer && wanted < (size_t)count)
		printer_stop_at(listing->printer, &events[wanted]);
	if (!listing->printer || printer_poll_idle(listing->printer)) {
		if (has_failed(listing, listing->text) && !carry_on_without_text(listing))
			return 0;
		progress_update(&listing->progress, trace_progress(listing->trace), listing->text);
	}
	if (has_failed(listing, listing->dump.output))
		return 0;
	return wanted == (size_t)count;
}

static int list_events(struct listing *listing)
{
	int result;

	while ((result = list_batch(listing)) > 0) {
		/* A live trace ends when its writer does, so that Ctrl-C loses nothing. */
		if (*listing->interrupted && !trace_is_live(listing->trace)) {
			result = error_set(&listing->error, EINTR, "interrupted");
			break;
		}
	}
	if (listing->printer) {
		printer_sync(listing->printer);
		carry_on_without_text(listing);
	}
	progress_erase(&listing->progress);
	return result;
}

static int commit(struct output **output, struct error *error)
{
	int result = *output ? output_commit(*output, error) : 0;

	*output = NULL;
	return result;
}

static int finish_text(struct listing *listing)
{
	int result = printer_finish(listing->printer, &listing->warnings);

	if (result)
		return result;
	if (printer_skipped_driver_data(listing->printer) && !listing->settings->dump_path) {
		if (listing->settings->text_path)
			fputs(DRIVER_DATA_NOTICE, stdout);
		else
			output_string(listing->text, DRIVER_DATA_NOTICE);
	}
	return commit(&listing->text, &listing->error);
}

/* If one output failed the reading stopped early, so the other is not whole and is not kept. */
static int finish(struct listing *listing)
{
	int result = 0;

	if (!listing->started)
		warnings_add(&listing->warnings, "no-events",
			     "the trace holds no I/O; `ioparse report` names the likely causes");
	if (!listing->text || !listing->text->failure)
		result = commit(&listing->dump.output, &listing->error);
	return result || !listing->printer ? result : finish_text(listing);
}

static int run(const struct listing_settings *settings)
{
	struct listing listing = { .settings = settings,
				   .interrupted = console_catch_interrupt(),
				   .workers = workers_create(settings->threads) };
	int result = open_listing(&listing);

	result = result ?: list_events(&listing);
	result = result ?: finish(&listing);
	if (listing.text && !settings->text_path)
		output_flush(listing.text);
	output_discard(listing.text);
	output_discard(listing.dump.output);
	dump_free(&listing.dump);
	printer_free(listing.printer);
	trace_free(listing.trace);
	workers_free(listing.workers);
	return console_finish(&listing.warnings, false, result, &listing.error);
}

int listing_main(int argc, char **argv)
{
	struct listing_settings settings;
	int status;

	if (listing_settings_parse(&settings, argc, argv, &status))
		status = run(&settings);
	listing_settings_free(&settings);
	return status;
}
