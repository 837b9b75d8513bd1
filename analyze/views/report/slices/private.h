/*
 * The "slices" of the HTML report: its figures by slice of time, device, operation and party, which
 * the page's script adds up for the reader's selection. render/html/script reads this JSON:
 *
 * { edges_ns: [...], notes: { percentiles, slowest }, errors: { ERRNO: its text },
 *   devices: [{ device, name, completions_recorded }], stack: [{ device, depth }],
 *   parties: [{ title, name, is_leading }], files: [{ title, holders }],
 *   spans: [keys], tables: { NAME: { measures: [keys], fields: [keys] } },
 *   rows: [{ table, device, op, party, item, is_beneath, text }],
 *   explain_command, to_explain: { requests: [IDs], waits: [IDs] } }
 *
 * A row of waits also has { reason, is_kernel, upper }, and its device and op may be null.
 * `party` indexes "parties", whose first stands for all that do not lead.
 * analyze/stats/time_slices.h gives the format of `text`.
 */
#pragma once

#include "analyze/party.h"
#include "analyze/stats/time_slices.h"
#include "analyze/views/report/sections.h"
#include "analyze/views/report/spans.h"
#include "base/index_array.h"

enum sliced_table {
	TABLE_IO,    /* It has no item. */
	TABLE_FILES, /* The item is a file's number and, in the JSON, its place in "files". */
	TABLE_STACK, /* The item is the way to the device and, in the JSON, a place in "stack". */
	TABLE_WAITS, /* The item is a union wait_item. */
	TABLE_COUNT,
};

#define DEVICE_BITS 14
#define MAX_SLICED_PARTIES 1000
#define MAX_SLICED_FILES 2000
#define NO_DEVICE ((1 << DEVICE_BITS) - 1)
#define NO_OP OP_COUNT
#define PARTY_OTHERS 0
#define FILE_OTHERS 0

union row_key {
	struct {
		uint64_t item : 30;
		uint64_t is_beneath : 1; /* A traced device above this one counts the I/O too. */
		uint64_t party : 12;
		uint64_t op : 4;
		uint64_t device : DEVICE_BITS;
		uint64_t table : 3;
	};
	uint64_t number;
};

union wait_item {
	struct {
		uint32_t reason : 5;
		uint32_t is_kernel : 1;
		uint32_t upper : DEVICE_BITS; /* A filter by this device selects the wait too. */
		uint32_t unused : 12;         /* This leaves no bit of `number` undefined. */
	};
	uint32_t number;
};

/*
 * These measures of TABLE_IO follow the spans. Each row is X(ID, key, whether it has buckets).
 * Those of one order of seeks stay together.
 */
#define IO_MEASURES(X)                                                                             \
	X(COMPLETED, "completed", false) /* These three hold sectors, and are in enum order. */    \
	X(UNFINISHED, "unfinished", false)                                                         \
	X(LOST, "lost", false)                                                                     \
	X(LATENCY, "latency", false)                                                               \
	X(FAILED, "failed", false)                                                                 \
	X(UNSPLIT_SERVICE, "unsplit_service", false)                                               \
	X(UNSPLIT_FLUSH, "unsplit_flush", false)                                                   \
	X(ADDED, "added", false)                                                                   \
	X(BIO_SPLITS, "bio_splits", false)                                                         \
	X(REQUEUES, "requeues", false)                                                             \
	X(BIO_BYTES, "bio_bytes", true)                                                            \
	X(REQUEST_BYTES, "request_bytes", true)                                                    \
	X(BIOS_IN_REQUEST, "bios_in_request", false)                                               \
	X(BACK_MERGES, "back", false)                                                              \
	X(FRONT_MERGES, "front", false)                                                            \
	X(REQUEST_MERGES, "request", false)                                                        \
	X(SILENT_MERGES, "silent", false)                                                          \
	X(QUEUED_STEPS, "queued_steps", false)                                                     \
	X(QUEUED_SEEKS, "queued_seeks", true)                                                      \
	X(QUEUED_BACKWARD, "queued_backward", false)                                               \
	X(ISSUED_STEPS, "issued_steps", false)                                                     \
	X(ISSUED_SEEKS, "issued_seeks", true)                                                      \
	X(ISSUED_BACKWARD, "issued_backward", false)                                               \
	X(COMPLETED_STEPS, "completed_steps", false)                                               \
	X(COMPLETED_SEEKS, "completed_seeks", true)                                                \
	X(COMPLETED_BACKWARD, "completed_backward", false)

#define MEASURE_ID(id, ...) MEASURE_##id,

enum io_measure {
	LAST_SPAN = SPAN_COUNT - 1,
	IO_MEASURES(MEASURE_ID) IO_MEASURE_COUNT
};

/* These are the fields of a slow request, and the first three those of a wait. A span that may be
 * absent is stored plus one. */
enum example_field {
	EXAMPLE_LATENCY,
	EXAMPLE_ID,
	EXAMPLE_START,
	EXAMPLE_SECTOR,
	EXAMPLE_SECTORS,
	EXAMPLE_TOTAL,
	EXAMPLE_QUEUE,
	EXAMPLE_SERVICE,
	EXAMPLE_FLUSH,
	EXAMPLE_REQUEUES,
	EXAMPLE_ERRNO,
	EXAMPLE_PARTY,
	EXAMPLE_FIELD_COUNT,
};

enum file_measure {
	FILE_REQUESTS,
	FILE_LATENCY,
	FILE_SECTORS,
	FILE_MEASURE_COUNT,
};

enum stack_measure {
	STACK_REQUESTS,
	STACK_LATENCY,
	STACK_MEASURE_COUNT,
};

/* Parties and files lead by their largest share of one of these. */
struct weight {
	double requests, sectors, latency_ns, blocked_ns;
};

struct sliced_party {
	const struct party *party;
	struct weight weight;
};

struct sliced_file {
	size_t usage_number; /* This is the `number` of its struct file_usage. */
	uint64_t last_request;
	struct weight weight;
};

struct report_slices {
	const struct trace_info *info;
	struct time_slices slices;
	struct index_array devices; /* This holds where each device's last I/O ended. */
	struct parties known_parties;
	/* These two are indexed by number. The first of each stands for those that came too late.
	 */
	struct sliced_party parties[MAX_SLICED_PARTIES];
	struct sliced_file files[MAX_SLICED_FILES];
	size_t party_count, file_count;
	struct map files_by_usage;
};

static inline uint64_t stack_item(const struct device *upper, const struct device *partition)
{
	return (uint64_t)upper->index << (DEVICE_BITS + 1) | (partition ? partition->index + 1 : 0);
}

int slices_describe(const void *state, struct report_document *document);

/* The edges ascend, from the start of the report's window to its end. */
struct edges {
	int64_t *list;
	size_t count, capacity;
};

/* Cuts the window into about `count` slices, and finer ones around findings. */
int edges_choose(struct edges *edges, const struct report_slices *sliced, const json_t *findings,
		 size_t count);

/* The page lists these slow requests and waits, and has room to explain only some. */
struct slow_examples {
	struct slow_example {
		uint64_t id;
		int64_t latency_ns, ended_ns;
		union row_key row;
	} * list;
	size_t count, capacity;
};

/* Returns "to_explain", with the most wanted first, or NULL without memory. It sorts `slow`. */
json_t *slow_examples_choose(struct slow_examples *slow, const json_t *report);
