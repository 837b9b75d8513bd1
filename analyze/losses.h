/* When the capture lost events, for the views that must not show such a time as a quiet one. */
#pragma once

#include "analyze/trace_info.h"
#include "base/error.h"
#include "formats/trace.h"

/* Returns how many events the capture's meta file says were lost. */
uint64_t losses_in_meta(const struct meta *meta);

/* Reads a whole trace for its marks of loss, and adds the time that each covers. */
int losses_scan(const struct trace_options *options, struct interval_union *losses,
		struct error *error);

/* Returns how much of this time lies in a loss that is known by now. */
int64_t losses_within(const struct trace_info *info, int64_t from_ns, int64_t to_ns);

/* A period's figures mean nothing if most of it lies in a loss. With less they are too low. */
static inline bool loss_hides_period(int64_t lost_ns, int64_t length_ns)
{
	return lost_ns > length_ns / 2;
}

struct loss_note {
	char text[320];
};

/* Says when events were lost in the user's window. The text is empty if none were. */
struct loss_note losses_describe(const struct trace_info *info, bool by_interval);
