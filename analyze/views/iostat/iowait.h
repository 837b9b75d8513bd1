/* %iowait, from the capture's samples of /proc/stat. */
#pragma once

#include "formats/context/meta.h"

struct iowait;

/* NULL if the capture has no samples, or without memory. The other calls take NULL. */
struct iowait *iowait_open(struct meta *meta);
void iowait_free(struct iowait *iowait);

/*
 * The share of all CPUs' time, from 0 to 100, between two times on the trace's own clock; NAN where
 * no sample covers it. Samples are about a second apart, and a shorter interval gets the figure of
 * the second around it. The samples are streamed, so intervals must be asked for in order.
 */
double iowait_percent(struct iowait *iowait, uint64_t from_ns, uint64_t to_ns);
