/* Lists the columns of each style. Their help comes from their figures. */
#include "analyze/views/iostat/internal.h"

enum {
	READS = 1 << OP_READ,
	WRITES = 1 << OP_WRITE,
	DISCARDS = 1 << OP_DISCARD,
	FLUSHES = 1 << OP_FLUSH,
	TRANSFERS = READS | WRITES | DISCARDS,
};

/* Such a column keeps the other tool's name for it in every format. */
#define KNOWN(name, width)                                                                         \
	{                                                                                          \
		name, name, TYPE_REAL, width                                                       \
	}
/* Such a column is not in text. It gives programs an exact count. */
#define HIDDEN(key)                                                                                \
	{                                                                                          \
		key, NULL, TYPE_INTEGER                                                            \
	}

static const struct style_column extended[] = {
	{ KNOWN("r/s", 8), FIGURE_REQUEST_RATE, READS },
	{ KNOWN("rkB/s", 9), FIGURE_KIB_RATE, READS },
	{ KNOWN("rrqm/s", 7), FIGURE_MERGE_RATE, READS },
	{ KNOWN("%rrqm", 5), FIGURE_MERGED_PERCENT, READS },
	{ KNOWN("r_await", 7), FIGURE_AWAIT_MS, READS },
	{ KNOWN("rareq-sz", 8), FIGURE_MEAN_KIB, READS },
	{ KNOWN("w/s", 8), FIGURE_REQUEST_RATE, WRITES },
	{ KNOWN("wkB/s", 9), FIGURE_KIB_RATE, WRITES },
	{ KNOWN("wrqm/s", 7), FIGURE_MERGE_RATE, WRITES },
	{ KNOWN("%wrqm", 5), FIGURE_MERGED_PERCENT, WRITES },
	{ KNOWN("w_await", 7), FIGURE_AWAIT_MS, WRITES },
	{ KNOWN("wareq-sz", 8), FIGURE_MEAN_KIB, WRITES },
	{ KNOWN("d/s", 6), FIGURE_REQUEST_RATE, DISCARDS },
	{ KNOWN("dkB/s", 8), FIGURE_KIB_RATE, DISCARDS },
	{ KNOWN("drqm/s", 6), FIGURE_MERGE_RATE, DISCARDS },
	{ KNOWN("%drqm", 5), FIGURE_MERGED_PERCENT, DISCARDS },
	{ KNOWN("d_await", 7), FIGURE_AWAIT_MS, DISCARDS },
	{ KNOWN("dareq-sz", 8), FIGURE_MEAN_KIB, DISCARDS },
	{ KNOWN("f/s", 7), FIGURE_REQUEST_RATE, FLUSHES },
	{ KNOWN("f_await", 7), FIGURE_AWAIT_MS, FLUSHES },
	{ KNOWN("aqu-sz", 6), FIGURE_DEPTH },
	{ KNOWN("%util", 6), FIGURE_BUSY_PERCENT },
	{ HIDDEN("reads"), FIGURE_REQUESTS, READS },
	{ HIDDEN("reads_merged"), FIGURE_MERGES, READS },
	{ HIDDEN("sectors_read"), FIGURE_SECTORS, READS },
	{ HIDDEN("writes"), FIGURE_REQUESTS, WRITES },
	{ HIDDEN("writes_merged"), FIGURE_MERGES, WRITES },
	{ HIDDEN("sectors_written"), FIGURE_SECTORS, WRITES },
	{ HIDDEN("discards"), FIGURE_REQUESTS, DISCARDS },
	{ HIDDEN("discards_merged"), FIGURE_MERGES, DISCARDS },
	{ HIDDEN("sectors_discarded"), FIGURE_SECTORS, DISCARDS },
	{ HIDDEN("flushes"), FIGURE_REQUESTS, FLUSHES },
	{ { "queue_ns", "queue", TYPE_DURATION, 8 }, FIGURE_QUEUE_NS },
	{ { "service_ns", "service", TYPE_DURATION, 8 }, FIGURE_SERVICE_NS },
	{ { NULL } },
};

static const struct style_column brief[] = {
	{ KNOWN("tps", 9), FIGURE_REQUEST_RATE, TRANSFERS },
	{ KNOWN("kB/s", 10), FIGURE_KIB_RATE, TRANSFERS },
	{ KNOWN("rqm/s", 7), FIGURE_MERGE_RATE, TRANSFERS },
	{ KNOWN("await", 7), FIGURE_AWAIT_MS, TRANSFERS },
	{ KNOWN("areq-sz", 7), FIGURE_MEAN_KIB, TRANSFERS },
	{ KNOWN("aqu-sz", 6), FIGURE_DEPTH },
	{ KNOWN("%util", 6), FIGURE_BUSY_PERCENT },
	{ { "queue_ns", "queue", TYPE_DURATION, 8 }, FIGURE_QUEUE_NS },
	{ { "service_ns", "service", TYPE_DURATION, 8 }, FIGURE_SERVICE_NS },
	{ { NULL } },
};

static const struct style_column classic[] = {
	{ KNOWN("rrqm/s", 8), FIGURE_MERGE_RATE, READS },
	{ KNOWN("wrqm/s", 8), FIGURE_MERGE_RATE, WRITES },
	{ KNOWN("r/s", 9), FIGURE_REQUEST_RATE, READS },
	{ KNOWN("w/s", 9), FIGURE_REQUEST_RATE, WRITES },
	{ KNOWN("rsec/s", 10), FIGURE_SECTOR_RATE, READS },
	{ KNOWN("wsec/s", 10), FIGURE_SECTOR_RATE, WRITES },
	{ KNOWN("avgrq-sz", 8), FIGURE_MEAN_SECTORS, READS | WRITES },
	{ KNOWN("avgqu-sz", 8), FIGURE_DEPTH },
	{ KNOWN("await", 7), FIGURE_AWAIT_MS, TRANSFERS },
	{ KNOWN("r_await", 7), FIGURE_AWAIT_MS, READS },
	{ KNOWN("w_await", 7), FIGURE_AWAIT_MS, WRITES },
	{ KNOWN("svctm", 6), FIGURE_BUSY_PER_REQUEST_MS, TRANSFERS },
	{ KNOWN("%util", 6), FIGURE_BUSY_PERCENT },
	{ { NULL } },
};

static const struct style_column sar[] = {
	{ KNOWN("tps", 9), FIGURE_REQUEST_RATE, TRANSFERS },
	{ KNOWN("rkB/s", 10), FIGURE_KIB_RATE, READS },
	{ KNOWN("wkB/s", 10), FIGURE_KIB_RATE, WRITES },
	{ KNOWN("dkB/s", 10), FIGURE_KIB_RATE, DISCARDS },
	{ KNOWN("areq-sz", 8), FIGURE_MEAN_KIB, TRANSFERS },
	{ KNOWN("aqu-sz", 7), FIGURE_DEPTH },
	{ KNOWN("await", 8), FIGURE_AWAIT_MS, TRANSFERS },
	{ KNOWN("%util", 7), FIGURE_BUSY_PERCENT },
	{ { NULL } },
};

static const struct style_column vmstat[] = {
	{ { "reads", "reads", TYPE_INTEGER, 8 }, FIGURE_REQUESTS, READS, true },
	{ { "reads_merged", "merged", TYPE_INTEGER, 7 }, FIGURE_MERGES, READS, true },
	{ { "sectors_read", "sectors", TYPE_INTEGER, 10 }, FIGURE_SECTORS, READS, true },
	{ { "read_ms", "ms", TYPE_INTEGER, 8 }, FIGURE_WAITED_MS, READS, true },
	{ { "writes", "writes", TYPE_INTEGER, 8 }, FIGURE_REQUESTS, WRITES, true },
	{ { "writes_merged", "merged", TYPE_INTEGER, 7 }, FIGURE_MERGES, WRITES, true },
	{ { "sectors_written", "sectors", TYPE_INTEGER, 10 }, FIGURE_SECTORS, WRITES, true },
	{ { "write_ms", "ms", TYPE_INTEGER, 8 }, FIGURE_WAITED_MS, WRITES, true },
	{ { "cur", "cur", TYPE_INTEGER, 4 }, FIGURE_IN_FLIGHT, 0, true },
	{ KNOWN("sec", 7), FIGURE_BUSY_S, 0, true },
	{ KNOWN("bi", 10), FIGURE_KIB_RATE, READS },
	{ KNOWN("bo", 10), FIGURE_KIB_RATE, WRITES },
	{ { NULL } },
};

_Static_assert(ARRAY_SIZE(extended) <= MAX_STYLE_COLUMNS, "the widest style must fit");

const char *const iostat_style_names[] = { "extended", "short", "classic", "sar", "vmstat", NULL };

const struct iostat_style iostat_styles[] = {
	{ extended, .p99 = true },
	{ brief, .p99 = true },
	{ classic },
	{ sar, .averages = true },
	{ vmstat, .machine_totals = true },
};
