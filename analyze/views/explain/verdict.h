/* Why a request took as long as it did, in one sentence. */
#pragma once

#include "analyze/views/explain/dossier.h"

struct verdict {
	const char *where;             /* "queue", "device", "flush" or "below"; NULL if unknown */
	const struct process *culprit; /* another program that had most of the device; or NULL */
	char sentence[512];
};

struct verdict verdict_reach(const struct dossier *dossier);
