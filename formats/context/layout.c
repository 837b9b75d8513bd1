#include "formats/context/layout.h"

#include <stddef.h>

const char *const context_suffixes[] = { ".meta.json", ".samples.jsonl", ".files.jsonl", NULL };
const char *const context_formats[] = { "iocap-meta", "iocap-samples", "iocap-files" };

const char *const io_counter_names[IO_COUNTERS] = {
	"rchar", "wchar", "syscr", "syscw", "read_bytes", "write_bytes", "cancelled_write_bytes",
};

const char *const disk_counter_names[DISK_COUNTERS] = {
	"reads",         "reads_merged",    "sectors_read",    "read_ms",           "writes",
	"writes_merged", "sectors_written", "write_ms",        "in_flight",         "busy_ms",
	"weighted_ms",   "discards",        "discards_merged", "sectors_discarded", "discard_ms",
	"flushes",       "flush_ms",
};
