/*
 * The times that -t adds. To print what blkparse prints, requests are paired as it pairs them: by
 * first sector alone. The subcommands have the tracker, which also follows merges and splits.
 */
#pragma once

#include "parse/listing/sections.h"

/* Past this many requests the older half is forgotten. Merged requests never complete. */
#define MAX_TRACKED (1 << 17)

/* Zeroed is empty. */
struct elapsed {
	struct tracked *slots;
	size_t capacity, count;
	uint32_t arrivals;
	uint64_t unpaired; /* F, D and C events of no known request */
};

void elapsed_free(struct elapsed *elapsed);

/* Sets line->elapsed_ns where there is one, and tells `programs` of the wait. */
int elapsed_track(struct elapsed *elapsed, const struct section *section, struct programs *programs,
		  struct line *line);
