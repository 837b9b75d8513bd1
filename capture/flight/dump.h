/* Writes a snapshot of the ring as a capture of its own. */
#pragma once

#include "capture/flight/ring.h"
#include "capture/flight/trigger.h"
#include "capture/output/files.h"

struct dump {
	struct files_options files; /* the incident's time is added to the name */
	struct context *context;
	struct incident incident;
	struct snapshot snapshot;
	uint64_t until_ns; /* every CPU's records are there up to this time */
};

/* Tells the user where it went. */
int dump_write(const struct dump *dump, struct error *error);
