/* The parts of `ioparse -i`: its settings, the pairing for -t, process names and the printer. */
#pragma once

#include "base/pool.h"
#include "formats/trace.h"
#include "parse/listing/line.h"
#include "parse/listing/summary.h"

#define MASK_EVERYTHING 0

struct listing_settings {
	const char **names;
	size_t name_count;
	const char *directory;
	const char *text_path; /* NULL for standard output */
	const char *dump_path; /* NULL for no dump */
	struct line_formats formats;
	uint32_t mask; /* enum event_category; an event with any of them is shown */
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t batch;
	unsigned threads;   /* 0 for one on each CPU */
	char program_order; /* a letter of PROGRAM_ORDERS, or 0 for no summary by program */
	bool by_name;
	bool no_text;
	bool no_messages;  /* in the dump */
	bool all_messages; /* in the text */
	bool quiet;
	bool track;
	bool verbose;
	bool version;
};

/*
 * Returns true to go on; otherwise help, the version or a mistake was printed, and `status` is set.
 * Free the settings either way. They point into argv.
 */
bool listing_settings_parse(struct listing_settings *settings, int argc, char **argv, int *status);
void listing_settings_free(struct listing_settings *settings);

/*
 * Since Linux 5.10 messages carry this cgroup id when none was recorded, and blkparse drops them.
 * With BFQ they outnumber the events, and scripts have never seen them.
 */
#define PLACEHOLDER_CGROUP 1

static inline bool is_withheld(const struct listing_settings *settings, const struct event *event)
{
	return event->kind == EVENT_MESSAGE && event->flags & EVENT_HAS_CGROUP &&
	       event->cgroup_id == PLACEHOLDER_CGROUP && !settings->all_messages;
}

/* Returns the time that -w compares. An event that is out of order never precedes time zero. */
static inline uint64_t time_since(uint64_t zero_ns, const struct event *event)
{
	return MAX(event->time_ns, zero_ns) - zero_ns;
}

static inline bool mask_selects(uint32_t mask, const struct event *event)
{
	return mask == MASK_EVERYTHING ||
	       mask & (!event_is_block(event) ? CATEGORY_NOTIFY : event->categories);
}

/* Past this many requests the older half is forgotten. Merged requests never complete. */
#define MAX_TRACKED (1 << 17)

/*
 * Measures the times that -t adds. To print what blkparse prints, it pairs events by their first
 * sector alone. The subcommands have the tracker, which also follows merges and splits.
 */
struct elapsed {
	struct map requests; /* by section and first sector */
	struct pool pool;
	uint32_t arrivals;
	uint64_t unpaired; /* F, D and C events of no known request */
};

void elapsed_free(struct elapsed *elapsed);

/* Sets line->elapsed_ns where there is one, and tells `programs` of the wait. */
int elapsed_track(struct elapsed *elapsed, const struct summary_section *section,
		  struct listing_programs *programs, struct listing_line *line);

struct read_ahead_file {
	const char *path;
	uint64_t offset;
	uint64_t due_ns; /* the time of the last event that has been read */
	uint32_t device; /* that its records name */
};

/*
 * blkparse reads each per-CPU file a batch at a time, and a pid keeps the first name that it meets
 * on the way, which need not be the earliest. Every idle task is pid 0, so most traces have such a
 * pid. To choose the same name we walk the files in its order, but only while a pid lacks one.
 * Set `batch` and zero the rest.
 */
struct read_ahead {
	uint32_t batch;
	struct read_ahead_file *files;
	size_t count, capacity;
	uint64_t due_ns; /* no file is due before this */
};

void read_ahead_free(struct read_ahead *ahead);

/*
 * Reads the first batch of a file, whose path must outlive `ahead`. Returns 1 and the device that
 * it is about; 0 if it is empty or in a form that blkparse cannot read; or a negative errno.
 */
int read_ahead_add(struct read_ahead *ahead, const char *path, struct listing_programs *programs,
		   uint32_t *device);

/* Learns the names that blkparse knows by this time on the trace's own clock. */
int read_ahead_until(struct read_ahead *ahead, uint64_t time_ns, struct listing_programs *programs);

/* Lines are written in the order given, perhaps later and on another thread. Zero this first. */
struct line_writer {
	/* Whichever thread writes uses these. Call line_writer_sync() before touching them. */
	struct output *output;
	const struct line_format *formats[BLOCK_EVENT_KINDS]; /* NULL for the default line */
	struct wall_clock wall_clock;
	struct standard_lines standard;
	struct line_slot *slots; /* NULL with one thread */

	struct job_queue jobs;
	struct line_slot *filling;
	size_t count, extra_bytes; /* of that slot */
	uint64_t sent;
};

void line_writer_init(struct line_writer *writer, const struct line_formats *formats,
		      struct output *output, struct workers *workers);
/* Drops the lines that have not been written. */
void line_writer_free(struct line_writer *writer);
/* Returns when every line has been written. */
void line_writer_sync(struct line_writer *writer);
void line_writer_queue(struct line_writer *writer, const struct listing_line *line);

static inline void line_writer_print(struct line_writer *writer, const struct listing_line *line)
{
	const struct event *event = line->event;

	if (!event_is_block(event))
		standard_print_message(&writer->standard, writer->output, line);
	else if (writer->formats[event->kind])
		format_print(writer->formats[event->kind], writer->output, &writer->wall_clock,
			     line);
	else
		standard_print(&writer->standard, writer->output, line);
}

static inline void line_writer_add(struct line_writer *writer, const struct listing_line *line)
{
	if (writer->filling)
		line_writer_queue(writer, line);
	else
		line_writer_print(writer, line);
}

/* Prints a line for each event, and then the summaries. */
struct listing_printer;

/* Everything pointed to must outlive the printer. */
int printer_create(struct listing_printer **printer, const struct listing_settings *settings,
		   const struct trace *trace, struct output *output, struct workers *workers);
void printer_free(struct listing_printer *printer);

/*
 * Takes the events up to the end of -w, and applies the rest of the selection itself. `zero_ns`
 * need be right only from the first event that starts the clock.
 */
int printer_feed(struct listing_printer *printer, const struct event *events, size_t count,
		 uint64_t zero_ns, struct error *error);
/* Another thread may be using the output, except just after this or when the poll says true. */
void printer_sync(struct listing_printer *printer);
bool printer_poll_idle(struct listing_printer *printer);
/* Takes the first event past -w, whose CPU has a place in blkparse's summary. */
void printer_stop_at(struct listing_printer *printer, const struct event *event);
int printer_finish(struct listing_printer *printer, struct warnings *warnings);

/* Tells whether there was driver data, which has no line. */
bool printer_skipped_driver_data(const struct listing_printer *printer);
