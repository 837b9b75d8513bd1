/* The input is a meta file, a samples file and a files file, with a form feed between each two. */
#undef NDEBUG
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyze/views/files/rows.h"
#include "analyze/views/report/layout/layout.h"
#include "analyze/views/report/report.h"
#include "analyze/views/top/rows.h"
#include "formats/blktrace/encode.h"
#include "tests/fuzz/fuzz.h"

#define REQUESTS 6

/* A few reads on 8,0 in the first seconds of the trace's clock. */
static int make_trace(void)
{
	static const uint8_t actions[] = { EVENT_QUEUE, EVENT_ISSUE, EVENT_COMPLETE };
	uint8_t bytes[REQUESTS * sizeof(actions) * RECORD_ROOM_BYTES], *end = bytes;

	for (uint32_t i = 0; i < REQUESTS * sizeof(actions); i++) {
		uint32_t request = i / sizeof(actions), step = i % sizeof(actions);

		end = record_encode(end, &(struct event){ .time_ns = i * 100 * NS_PER_MS,
							  .block.sector = 100 * (uint64_t)request,
							  .block.bytes = 65536,
							  .categories = CATEGORY_READ |
									(step ? CATEGORY_FS : 0),
							  .device = device_number(8, 0),
							  .pid = 1 + request % 3,
							  .sequence = i + 1,
							  .kind = actions[step] });
	}
	return fuzz_file("", bytes, end - bytes);
}

/* All three views listen to one pass. Nothing in a side file may make any of them fail. */
static void show_views(struct analysis *analysis, struct output *output, enum grouping grouping)
{
	struct usage_rows processes = { FORMAT_JSON };
	struct file_rows files = { { FORMAT_CSV }, meta_file_index(analysis->meta), grouping % 2 };
	struct process_ledger *by_process = process_ledger_create(
		analysis, &(struct process_ledger_options){ grouping, ORDER_BYTES, NS_PER_S,
							    process_rows_show, &processes });
	struct file_ledger *by_file = file_ledger_create(
		analysis, &(struct file_ledger_options){
				  .with_idle = true, .show = file_rows_show, .arg = &files });
	struct error error;
	json_t *report = NULL;
	int result = process_rows_open(&processes, output, grouping, true, ORDER_BYTES);

	result = result ?: file_rows_open(&files, output);
	result = result ?: report_build(&report, analysis, false, &error);
	result = result ?: process_ledger_finish(by_process);
	result = result ?: by_file ? file_ledger_finish(by_file) : 0;
	result = result ?: document_write(output, FORMAT_TEXT, &report_layout, report);
	assert(!result);
	json_decref(report);
	file_ledger_free(by_file);
	process_ledger_free(by_process);
	table_free(files.rows.table);
	table_free(processes.table);
}

static void analyze(const char *context_name, enum grouping grouping)
{
	int trace = make_trace();
	char path[32];
	const struct analysis_options options = { .names = (const char *const[]){ path },
						  .name_count = 1,
						  .context_name = context_name,
						  .filter = FILTER_EVERYTHING };
	struct analysis *analysis;
	struct output *output;
	struct error error;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", trace);
	/* A context that was asked for by name is an error if none of it is usable. */
	if (!analysis_open(&analysis, &options, &error)) {
		assert(!output_open(&output, "/dev/null", &error));
		show_views(analysis, output, grouping);
		output_discard(output);
		analysis_free(analysis);
	}
	close(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char name[64], paths[CONTEXT_FILE_COUNT][PATH_MAX], folder[] = "/tmp/iocap-fuzz-XXXXXX";
	enum grouping grouping = size % (GROUP_BY_CGROUP + 1);

	assert(mkdtemp(folder));
	snprintf(name, sizeof(name), "%s/trace", folder);
	for (int kind = 0; kind < CONTEXT_FILE_COUNT; kind++) {
		const uint8_t *feed = size ? memchr(data, '\f', size) : NULL;
		size_t length = feed ? (size_t)(feed + 1 - data) : size;
		FILE *stream;

		snprintf(paths[kind], sizeof(paths[kind]), "%s%s", name, context_suffixes[kind]);
		stream = fopen(paths[kind], "w");
		assert(stream);
		fwrite(data, 1, length - (feed != NULL), stream);
		fclose(stream);
		data += length;
		size -= length;
	}
	analyze(name, grouping);
	for (int kind = 0; kind < CONTEXT_FILE_COUNT; kind++)
		unlink(paths[kind]);
	rmdir(folder);
	return 0;
}
