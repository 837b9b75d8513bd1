/* The text of the listing: a line for each event, then the summaries. */
#pragma once

#include "formats/trace.h"
#include "parse/listing/settings.h"

struct printer;

/* Everything pointed to must outlive the printer. */
int printer_create(struct printer **printer, const struct listing_settings *settings,
		   const struct trace *trace, struct output *output);
void printer_free(struct printer *printer);

/*
 * Takes the events up to the end of -w, and applies the rest of the selection itself. `zero_ns`
 * need be right only from the first event that starts the clock.
 */
int printer_feed(struct printer *printer, const struct event *events, size_t count,
		 uint64_t zero_ns, struct error *error);
/* Takes the first event past -w, whose CPU has a place in blkparse's summary. */
void printer_stop_at(struct printer *printer, const struct event *event);
int printer_finish(struct printer *printer, struct warnings *warnings);

/* Whether there was driver data, which has no line. */
bool printer_skipped_driver_data(const struct printer *printer);
