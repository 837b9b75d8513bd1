/* blkparse's command line. */
#pragma once

#include "parse/listing/format.h"

#define MASK_EVERYTHING 0

struct listing_settings {
	const char **names;
	size_t name_count;
	const char *directory;
	const char *text_path; /* NULL for standard output */
	const char *dump_path; /* NULL for no dump */
	struct formats formats;
	uint32_t mask; /* enum event_category; an event with any of them is shown */
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t batch;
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

/* What -w compares. An event that is out of order cannot come before time zero. */
static inline uint64_t time_since(uint64_t zero_ns, const struct event *event)
{
	return MAX(event->time_ns, zero_ns) - zero_ns;
}

static inline bool mask_selects(uint32_t mask, const struct event *event)
{
	return mask == MASK_EVERYTHING ||
	       mask & (!event_is_block(event) ? CATEGORY_NOTIFY : event->categories);
}
