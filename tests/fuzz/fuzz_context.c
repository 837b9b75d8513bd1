/* The input is a meta file, a samples file and a files file, with a form feed between each two. */
#undef NDEBUG
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyze/analysis.h"
#include "analyze/views/files/files.h"
#include "analyze/views/report/layout/layout.h"
#include "analyze/views/report/report.h"
#include "analyze/views/top/top.h"
#include "formats/blktrace/encode.h"
#include "formats/context/layout.h"
#include "formats/context/samples.h"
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
	const struct trace_info *info = analysis_info(analysis);
	const struct files_options by_file = { { FORMAT_CSV },
					       .with_idle = true,
					       .by_holder = grouping % 2 };
	void *top =
		top_create(info, output,
			   &(struct usage_options){ FORMAT_JSON, ORDER_BYTES, NS_PER_S }, grouping);
	void *files = meta_has_files(info->meta) ? files_create(info, output, &by_file) : NULL;
	struct report *report = report_create(info, false);
	struct error error;
	json_t *root;

	assert(!analysis_add_view(analysis, &top_view.ops, top));
	assert(!files || !analysis_add_view(analysis, &files_view.ops, files));
	assert(!analysis_add_view(analysis, report_ops(report), report));
	assert(!analysis_run(analysis, &error));
	assert(!top_view.finish(top));
	assert(!files || !files_view.finish(files));
	root = report_snapshot(report, info->warnings);
	assert(root && !document_write(output, FORMAT_TEXT, &report_layout, root));
	json_decref(root);
	report_free(report);
	top_view.free(top);
	if (files)
		files_view.free(files);
}

/* Every cgroup's ancestors end at one without a parent. */
static int check_ancestors(void *arg, const struct sample *sample, double share)
{
	(void)arg, (void)share;
	for (size_t i = 0; i < sample->resources.cgroup_count; i++) {
		const struct cgroup_sample *cgroup = &sample->resources.cgroups[i];

		assert(!cgroup->parent || cgroup->parent < cgroup);
		assert(resources_cgroup(&sample->resources, cgroup->path));
	}
	return 0;
}

static void read_resources(const char *context_name)
{
	struct warnings warnings = { 0 };
	struct meta *meta = meta_open(context_name, &warnings);
	struct samples *samples = samples_open(meta, SAMPLE_WITH_RESOURCES);

	samples_visit(samples, 0, UINT64_MAX, check_ancestors, NULL);
	assert(!meta_is_swap(meta, device_number(8, 0), 100) ||
	       meta_swap_on(meta, device_number(8, 0)));
	samples_free(samples);
	meta_free(meta);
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
	read_resources(name);
	for (int kind = 0; kind < CONTEXT_FILE_COUNT; kind++)
		unlink(paths[kind]);
	rmdir(folder);
	return 0;
}
