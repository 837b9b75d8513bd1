/* Writes one merged version 7 file, such as btt, iowatcher and fio take from `blkparse -d`. */
#pragma once

#include "base/map.h"
#include "base/output.h"
#include "formats/event.h"

/*
 * A record says whether an M or a C belongs to a bio or a request, and blkparse's text does not. To
 * write text as records, this infers the mark from the events that came before.
 */
struct request_marks {
	struct map devices;
	struct map bios; /* how many have no request yet, by device and sector */
	uint32_t events_since_text;
};

/* Set `output` and zero the rest. */
struct dump {
	struct output *output;
	bool started;
	uint64_t zero_ns;
	bool clock_waits; /* a clock note cannot be placed before time zero is known */
	struct event clock;
	struct request_marks marks;
};

/* The output remains the caller's. */
void dump_free(struct dump *dump);

/* Fixes the time that is written as 0. Without this it is that of the first event written. */
void dump_start(struct dump *dump, uint64_t zero_ns);

/* Leaves out cgroup ids, because btt skips I/O that has one. The output keeps any failure. */
void dump_write(struct dump *dump, const struct event *events, size_t count);
