/* Attributes I/O to files, by the extents that `iocap --files` recorded. */
#pragma once

#include "analyze/views/usage.h"
#include "base/index_array.h"
#include "formats/context/file_index.h"

struct files_options {
	struct usage_options usage;
	const char *under; /* only what is at or beneath this absolute path; may be NULL */
	bool with_idle;    /* files with no I/O too */
	bool by_holder;    /* a row for each holder of each file, as lsof gives */
};

/* Creates the view of `ioparse files`. The capture must have files. Returns NULL without memory. */
void *files_create(const struct trace_info *info, struct output *output,
		   const struct files_options *options);
extern const struct view_type files_view;

/* `file` is an index into the capture's files, or NO_FILE. Returns 0 to go on. */
typedef int request_file_visitor(void *arg, uint32_t file, uint32_t sectors, bool is_metadata);

/* Visits each run of the request's sectors that has one owner. The capture must have files. */
int request_files_visit(const struct trace_info *info, const struct request *request,
			request_file_visitor *visit, void *arg);

/*
 * Returns the sanitized path of the file that holds most of the request's sectors, or NULL if no
 * known file holds any. A side stream's word comes first, and may be only the path's last part.
 * The path lasts as long as `info`.
 */
const char *request_file_path(const struct trace_info *info, const struct request *request);

enum file_kind {
	KIND_METADATA,
	KIND_FLUSH, /* an empty flush, which has a latency and no sectors */
	KIND_UNKNOWN,
	KIND_FILE,
};

/* These are indexed by enum file_kind. */
extern const char *const file_kind_names[];

/* Holds the I/O of one file, or of one kind of I/O that is in no known file. */
struct file_usage {
	enum file_kind kind;
	const struct known_file *file; /* NULL unless the kind is KIND_FILE */
	struct io_tally tally;
	size_t number; /* its kind, plus for a file its index */
	double score;  /* what it is ranked by */
};

/* Returns its path, or "(metadata)" and the like. */
const char *file_usage_title(const struct file_usage *usage);

struct holders_text {
	char text[160];
};

/* Returns text such as "postgres[812] 5u, postgres[815] 7u and 3 more", or none for no file. */
struct holders_text file_usage_holders(const struct file_usage *usage,
				       const struct file_index *index);

/* Counts the I/O of each file. */
struct file_accounts {
	/* Set these three in a zeroed struct. */
	const struct trace_info *info;
	const struct file_index *index;
	struct files_options options;

	struct index_array by_number;
	struct file_account **active; /* those that have had I/O since the last reset */
	size_t active_count, active_capacity;
	uint64_t data_sectors, unknown_sectors; /* read and written in all periods, less metadata */
};

/* Reads the batch's RECORD_REQUEST_ENDED records. */
int file_accounts_consume(struct file_accounts *accounts, const struct batch *batch);
/*
 * Returns `*count` ranked rows, or NULL without memory. The caller frees the array. Its rows share
 * memory with the accounts, so they last only until those change.
 */
struct file_usage *file_accounts_snapshot(const struct file_accounts *accounts, size_t *count);
/* Writes a sentence and returns true if much of the data was in no known file. */
bool file_accounts_note_unknown(const struct file_accounts *accounts, char *note, size_t size);
void file_accounts_reset(struct file_accounts *accounts);
void file_accounts_free(struct file_accounts *accounts);

bool path_is_under(const char *path, const char *folder);
