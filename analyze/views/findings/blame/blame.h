/* Who delayed whom: shares each request's wait among the programs that were served meanwhile. */
#pragma once

#include <jansson.h>

#include "analyze/views/findings/blame/ledger.h"
#include "analyze/views/findings/blame/served_log.h"

/* A culprit had this many times the victim's own share of the device, and half of the whole. */
#define CROWDING_FACTOR 3

/* Takes a completed request that has a total time, before it is added to the log. */
int blame_request(struct ledger *ledger, const struct served_log *log,
		  const struct sighting *sighting);

/* The largest pairs, as the report's "delays"; NULL without memory. */
json_t *blame_describe(const struct ledger *ledger);
