/* Reads a source on a thread of its own, a few batches ahead of whoever uses the events. */
#pragma once

#include "formats/input.h"

struct prefetch;

struct prefetch_options {
	struct source *source;               /* must be no pipe, and must outlive the prefetch */
	double (*progress)(const void *arg); /* called on that thread */
	const void *arg;
};

/* NULL without a second CPU, a thread or memory: the caller then reads the source itself. */
struct prefetch *prefetch_start(const struct prefetch_options *options);
void prefetch_stop(struct prefetch *prefetch);

/* As trace_read(). Once it has given the end or an error, the thread touches the source no more. */
int prefetch_read(struct prefetch *prefetch, const struct event **events, struct error *error);
/* What `progress` said after the batch last read. */
double prefetch_progress(const struct prefetch *prefetch);
