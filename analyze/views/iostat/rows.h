/* Prints intervals as a table in one of the styles. */
#pragma once

#include "analyze/views/iostat/intervals.h"
#include "analyze/views/iostat/styles.h"

struct iostat_print_options {
	const struct iostat_style *style;
	enum format format;
	bool time_of_day; /* in text, where the trace knows it */
	bool partitions;
};

struct iostat_printer;

/* The analysis and the output must outlive it. NULL without memory. */
struct iostat_printer *iostat_printer_create(struct analysis *analysis, struct output *output,
					     const struct iostat_print_options *options);
/* Fits interval_options.deliver, with the printer as its context. */
int iostat_print_interval(void *arg, const struct interval *interval);
/* The rows of the last interval must still exist. */
int iostat_printer_finish(struct iostat_printer *printer);
void iostat_printer_free(struct iostat_printer *printer);
