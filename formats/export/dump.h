/* One merged version 7 file, such as btt, iowatcher and fio take from `blkparse -d`. */
#pragma once

#include "base/output.h"
#include "formats/export/request_marks.h"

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

/* Leaves out the cgroup ids of I/O, because btt skips such records. Failures are the output's. */
void dump_write(struct dump *dump, const struct event *events, size_t count);
