/* The I/O of each file in a period, and of what is in no known file. */
#pragma once

#include "analyze/stats/io_tally.h"
#include "analyze/stats/periods.h"
#include "formats/context/file_index.h"

enum file_kind {
	KIND_METADATA,
	KIND_FLUSH, /* an empty flush: it has a latency and no sectors */
	KIND_UNKNOWN,
	KIND_FILE,
};

/* By enum file_kind. */
extern const char *const file_kind_names[];

struct file_usage {
	enum file_kind kind;
	const struct known_file *file; /* NULL unless it is one */
	struct io_tally tally;
};

/* Its path, or "(metadata)" and the like. */
const char *file_usage_title(const struct file_usage *usage);

struct holders_text {
	char text[160];
};

/* "postgres[812] 5u, postgres[815] 7u and 3 more"; empty for no file. */
struct holders_text file_usage_holders(const struct file_usage *usage,
				       const struct file_index *index);

struct file_ledger_options {
	enum io_order order;
	int64_t interval_ns; /* 0 for the whole window */
	const char *under;   /* only what is at or beneath this absolute path; may be NULL */
	bool with_idle;      /* files with no I/O too */
	/* The rows are sorted, and last only for the call. */
	int (*show)(void *arg, const struct period *period, const struct file_usage *const *rows,
		    size_t count);
	void *arg;
};

struct file_ledger;

/* Listens to the analysis, whose capture must have files. NULL without memory. */
struct file_ledger *file_ledger_create(struct analysis *analysis,
				       const struct file_ledger_options *options);
/* After the run: shows the last period. */
int file_ledger_finish(struct file_ledger *ledger);
void file_ledger_free(struct file_ledger *ledger);

bool path_is_under(const char *path, const char *folder);
