/* The Parquet tables that describe one capture among many. docs/fleet.md has their schema. */
#pragma once

#include "analyze/trace_info.h"
#include "render/document.h"

enum capture_key {
	KEY_HOST,
	KEY_CAPTURE_ID,
	CAPTURE_KEYS,
};

/* These are the columns that every row of every table begins with. */
struct capture_keys {
	struct table_constants constants;
	struct value values[CAPTURE_KEYS];
	char id[64];
};

/* `fingerprint` stands in for the ID of a capture that has no .meta.json. */
void capture_keys_init(struct capture_keys *keys, const struct meta *meta, uint64_t fingerprint);

/* Each writes a table of what the report says, and returns 0 or a negative errno. */
int fleet_write_devices(struct output *output, const struct capture_keys *keys,
			const json_t *report);
int fleet_write_findings(struct output *output, const struct capture_keys *keys,
			 const json_t *report);
