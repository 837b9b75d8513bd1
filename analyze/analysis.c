#include "analyze/analysis.h"
#include "analyze/losses.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyze/anonymizer.h"
#include "analyze/party.h"
#include "analyze/track/dispatcher.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/context/file_index.h"
#include "formats/context/layout.h"
#include "formats/context/meta.h"

struct analysis {
	struct analysis_options options;
	struct workers *workers;
	struct trace *trace;
	struct dispatcher *dispatcher;
	struct anonymizer *anonymizer; /* NULL unless the user asked for it */
	struct trace_info info;
	struct warnings warnings;
	struct warnings trace_warnings; /* wait here until no view runs */
	const struct event *batch;      /* read, and not yet dispatched */
	int batch_count;
};

static void set_name(char *target, size_t size, const char *name, const char *otherwise)
{
	name = name ? name : otherwise;
	if (name)
		text_sanitize(target, size, name, strlen(name));
}

static void name_device(void *arg, struct device *device)
{
	const struct analysis *analysis = arg;
	const char *from_file = trace_device_name(analysis->trace, device->number);

	set_name(device->name, sizeof(device->name),
		 meta_device_name(analysis->info.meta, device->number), from_file);
	set_name(device->kernel_name, sizeof(device->kernel_name),
		 meta_device_kernel_name(analysis->info.meta, device->number), from_file);
	device_add_facts(device, analysis->info.meta);
}

static int events_lost(void *arg, int64_t from_ns, int64_t to_ns)
{
	return interval_union_add(&((struct analysis *)arg)->info.losses, from_ns, to_ns);
}

/* This and the next sync first, because the side files are loaded on demand, and by views too. */
static void describe_process(void *arg, struct process *process, uint64_t clock_ns)
{
	const struct analysis *analysis = arg;

	if (!analysis->info.meta)
		return;
	dispatcher_sync(analysis->dispatcher);
	process_read_context(process, analysis->info.meta, clock_ns);
}

static const struct file_index *known_files(void *arg)
{
	struct analysis *analysis = arg;

	dispatcher_sync(analysis->dispatcher);
	return meta_file_index(analysis->info.meta);
}

/* A time of day up to 12 hours before the trace began is before it, not on the next day. */
static int64_t place_bound(const struct analysis *analysis, const struct time_bound *bound,
			   int64_t open_ns)
{
	int64_t elapsed_ns;

	if (bound->kind != BOUND_TIME_OF_DAY)
		return bound->kind == BOUND_OPEN ? open_ns : bound->ns;
	elapsed_ns =
		(bound->ns - info_since_midnight(&analysis->info, 0) + NS_PER_DAY) % NS_PER_DAY;
	return elapsed_ns > NS_PER_DAY / 2 ? elapsed_ns - NS_PER_DAY : elapsed_ns;
}

/* A time of day can be placed only once time zero and the clock note are known. */
static int place_window(void *arg)
{
	struct analysis *analysis = arg;
	const struct analysis_options *options = &analysis->options;
	struct trace_info *info = &analysis->info;
	bool needs_clock =
		options->start.kind == BOUND_TIME_OF_DAY || options->end.kind == BOUND_TIME_OF_DAY;

	if (needs_clock && info->totals->wall_zero_ns == TIME_ABSENT)
		return -ENOMSG;
	if (info->totals->wall_zero_ns != TIME_ABSENT)
		info->zero_of_day_ns = info_since_midnight(info, 0);
	info->filter.start_ns = MAX(place_bound(analysis, &options->start, 0), 0);
	info->filter.end_ns = place_bound(analysis, &options->end, INT64_MAX);
	return 0;
}

static int create_dispatcher(struct analysis *analysis)
{
	const struct analysis_options *options = &analysis->options;
	struct trace_info *info = &analysis->info;
	struct filter *filter = &info->filter;

	analysis->dispatcher = dispatcher_create(&(struct dispatcher_options){
		.warnings = &analysis->warnings,
		.arg = analysis,
		.name_device = name_device,
		.describe_process = describe_process,
		.files = known_files,
		.clock_started = place_window,
		.events_lost = events_lost,
	});
	if (!analysis->dispatcher)
		return -ENOMEM;
	info->names = options->names;
	info->name_count = options->name_count;
	info->has_start = options->start.kind != BOUND_OPEN;
	info->time_of_day = options->time_of_day;
	info->zero_of_day_ns = TIME_ABSENT;
	info->warnings = &analysis->warnings;
	info->totals = dispatcher_totals(analysis->dispatcher);
	info->devices = dispatcher_devices(analysis->dispatcher);
	*filter = options->filter;
	filter->start_ns = options->start.kind == BOUND_ELAPSED ? options->start.ns : 0;
	filter->end_ns = options->end.kind == BOUND_ELAPSED ? options->end.ns : INT64_MAX;
	filter->narrows = filter->devices.count || filter_is_partial(filter) || info->has_start ||
			  options->end.kind != BOUND_OPEN;
	return 0;
}

static const char *context_base(const struct analysis *analysis)
{
	const char *name = analysis->options.context_name;

	return name ? name : trace_base_path(analysis->trace);
}

static bool has_no_end(const struct analysis *analysis)
{
	const json_t *document = meta_document(analysis->info.meta);

	return document && !json_object_get(document, "end") && !analysis->options.context_name;
}

static void warn_if_cut_short(struct analysis *analysis)
{
	if (has_no_end(analysis))
		warnings_add(&analysis->warnings, "cut-short",
			     "the capture has no end: iocap was killed, or is still running, so "
			     "its last events are missing");
}

static int read_batch(struct analysis *analysis, struct error *error)
{
	analysis->batch_count = trace_read(analysis->trace, &analysis->batch, error);
	if (analysis->dispatcher && (analysis->batch_count <= 0 || analysis->trace_warnings.count))
		dispatcher_sync(analysis->dispatcher);
	warnings_move(&analysis->warnings, &analysis->trace_warnings);
	return analysis->batch_count;
}

/* The first events tell whether the side files are of this capture. */
static int open_meta(struct analysis *analysis, struct error *error)
{
	const char *base = context_base(analysis);

	warnings_move(&analysis->warnings, &analysis->trace_warnings);
	if (!analysis->options.context_name)
		analysis->info.meta = meta_open_attached(analysis->trace, &analysis->warnings);
	if (!analysis->info.meta)
		analysis->info.meta = meta_open(base, &analysis->warnings);
	if (!analysis->info.meta && analysis->options.context_name)
		return error_set(error, ENOENT,
				 "cannot use %s%s; give --context the name that iocap's -o had",
				 analysis->options.context_name, context_suffixes[CONTEXT_META]);
	if (!analysis->info.meta)
		return 0;
	if (read_batch(analysis, error) < 0)
		return analysis->batch_count;
	if (!meta_fits_trace(analysis->info.meta, analysis->batch, analysis->batch_count)) {
		meta_free(analysis->info.meta);
		analysis->info.meta = NULL;
	}
	if (!trace_is_live(analysis->trace))
		warn_if_cut_short(analysis);
	return 0;
}

static int start_anonymizing(struct analysis *analysis, struct error *error)
{
	static const char *const names[] = { "trace" };

	analysis->anonymizer = anonymizer_create();
	if (!analysis->anonymizer)
		return -ENOMEM;
	analysis->info.names = names;
	analysis->info.name_count = ARRAY_SIZE(names);
	meta_rewrite(analysis->info.meta, anonymize_record, analysis->anonymizer);
	return anonymize_filter(analysis->anonymizer, &analysis->info.filter, error);
}

int analysis_open(struct analysis **opened, const struct analysis_options *options,
		  struct error *error)
{
	struct analysis *analysis = calloc(1, sizeof(*analysis));
	bool is_streaming = options->is_streaming || options->context_name;
	struct trace_options trace_options;
	int result;

	if (!analysis)
		return -ENOMEM;
	analysis->options = *options;
	analysis->warnings.edit = options->anonymize ? anonymize_warning : NULL;
	analysis->workers = workers_create(options->threads);
	trace_options = (struct trace_options){ .names = options->names,
						.name_count = options->name_count,
						.workers = analysis->workers,
						.prefetch = true,
						.side_events = true,
						.attachments = is_streaming ? ATTACHMENTS_STREAMED
									    : ATTACHMENTS_WHOLE,
						.warnings = &analysis->trace_warnings,
						.stop = options->stop };
	result = trace_open(&analysis->trace, &trace_options, error);
	result = result ?: open_meta(analysis, error);
	result = result ?: create_dispatcher(analysis);
	if (!result && options->anonymize)
		result = start_anonymizing(analysis, error);
	if (result) {
		analysis_free(analysis);
		return result;
	}
	*opened = analysis;
	return 0;
}

static int dispatch_batch(struct analysis *analysis, struct error *error)
{
	const struct analysis_options *options = &analysis->options;
	const struct event *events = analysis->batch;
	int result;

	if (analysis->anonymizer &&
	    !(events = anonymize_events(analysis->anonymizer, events, analysis->batch_count)))
		return -ENOMEM;
	result = dispatcher_feed(analysis->dispatcher, events, analysis->batch_count, error);
	if (result == -ENOMSG)
		return error_set(error, ENOMSG,
				 "%s does not record the wall clock; give --start and --end as "
				 "times from its first event, such as 2.5s",
				 options->names[0]);
	if (!result && options->after_batch && dispatcher_poll_idle(analysis->dispatcher))
		result = options->after_batch(options->arg, analysis->trace);
	return result;
}

static void list_devices(const struct trace_info *info, char *list, size_t size)
{
	size_t used = 0;

	for (size_t i = 0; i < info_device_count(info) && used < size; i++) {
		const struct device *device = info_device(info, i);

		if (device_is_traced(device) || device->disk)
			used += snprintf(list + used, size - used, "%s%s", used ? " " : "",
					 device_title(device));
	}
}

/* An empty result from a mistyped filter looks just like an idle disk. */
static void warn_if_nothing_can_match(struct analysis *analysis)
{
	const struct trace_info *info = &analysis->info;
	const struct filter *filter = &info->filter;
	const struct process *process;
	int64_t duration_ns = info->totals->duration_ns;
	bool device_found = false, process_found = false;
	char devices[256] = "";

	if (!filter->narrows || !info->totals->events)
		return;
	for (size_t i = 0; i < info_device_count(info); i++)
		device_found |= device_is_traced(info_device(info, i)) &&
				filter_selects_device(filter, info_device(info, i));
	for (size_t i = 0; (process = dispatcher_process(analysis->dispatcher, i)); i++)
		process_found |= filter_selects_process(filter, process);
	list_devices(info, devices, sizeof(devices));
	if (!device_found && filter->devices.count)
		warnings_add(&analysis->warnings, "no-match",
			     "--device matches nothing; the trace has: %s", devices);
	if (!process_found && filter->cgroups.count && !meta_has_samples(info->meta))
		warnings_add(
			&analysis->warnings, "no-match",
			"--cgroup needs the .samples.jsonl file that iocap stores beside a trace");
	else if (!process_found && filter->cgroups.count)
		warnings_add(&analysis->warnings, "no-match",
			     "no process matches --cgroup; `ioparse top --by cgroup` lists them");
	else if (!process_found)
		warnings_add(&analysis->warnings, "no-match",
			     "no process matches --pid or --process; `ioparse top` lists them");
	if (filter->start_ns > MIN(duration_ns, filter->end_ns))
		warnings_add(&analysis->warnings, "no-match",
			     "--start and --end select nothing of the trace, which lasts %s",
			     format_duration(duration_ns).text);
}

/*
 * The capture may have gone on in silence after its last event, as when a disk hangs. Silence
 * proves nothing if the trace is incomplete, or may be only a part of the named context's.
 */
static void add_final_silence(struct analysis *analysis)
{
	const struct warnings *warnings = &analysis->warnings;
	uint64_t until_ns = meta_recorded_until(analysis->info.meta);

	if (until_ns && !analysis->options.context_name && !warnings_have(warnings, "truncated") &&
	    !warnings_have(warnings, "damaged") && !warnings_have(warnings, "missing-cpu"))
		dispatcher_wait_until(analysis->dispatcher, until_ns);
}

const struct trace_info *analysis_info(const struct analysis *analysis)
{
	return &analysis->info;
}

int analysis_find_losses(struct analysis *analysis, struct error *error)
{
	const struct analysis_options *options = &analysis->options;
	struct warnings *repeated;
	int result;

	if (trace_is_live(analysis->trace) || !trace_base_path(analysis->trace) ||
	    !(losses_in_meta(analysis->info.meta) || has_no_end(analysis)))
		return 0;
	repeated = calloc(1, sizeof(*repeated));
	if (!repeated)
		return -ENOMEM;
	result = losses_scan(&(struct trace_options){ .names = options->names,
						      .name_count = options->name_count,
						      .workers = analysis->workers,
						      .warnings = repeated,
						      .stop = options->stop },
			     &analysis->info.losses, error);
	free(repeated);
	return result;
}

int analysis_add_view(struct analysis *analysis, const struct view_ops *ops, void *view)
{
	return dispatcher_add_view(analysis->dispatcher, ops, view);
}

/* A live trace ends by itself once stopped, after what it has already taken in. */
static bool is_interrupted(const struct analysis *analysis)
{
	const volatile sig_atomic_t *stop = analysis->options.stop;

	return stop && *stop && !trace_is_live(analysis->trace);
}

int analysis_step(struct analysis *analysis, struct error *error)
{
	int result;

	if (!analysis->batch_count && !is_interrupted(analysis))
		read_batch(analysis, error);
	if (analysis->batch_count < 0)
		return analysis->batch_count;
	if (analysis->batch_count) {
		result = dispatch_batch(analysis, error);
		analysis->batch_count = 0;
		return result ? result : 1;
	}
	if (is_interrupted(analysis))
		return error_set(error, EINTR, "interrupted");
	/* A pipe brings its final meta file only now. */
	meta_refresh(analysis->info.meta);
	if (trace_is_live(analysis->trace))
		warn_if_cut_short(analysis);
	add_final_silence(analysis);
	result = dispatcher_finish(analysis->dispatcher);
	warn_if_nothing_can_match(analysis);
	return result;
}

int analysis_run(struct analysis *analysis, struct error *error)
{
	int result;

	/* Stand-ins are numbered in the order in which the events and the views meet names. */
	if (!trace_is_live(analysis->trace) && !analysis->anonymizer)
		dispatcher_let_views_lag(analysis->dispatcher, analysis->workers);
	do
		result = analysis_step(analysis, error);
	while (result > 0);
	/* After a failure the caller frees its views, which must not be running. */
	dispatcher_sync(analysis->dispatcher);
	return result;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	dispatcher_free(analysis->dispatcher);
	interval_union_free(&analysis->info.losses);
	meta_free(analysis->info.meta);
	trace_free(analysis->trace);
	anonymizer_free(analysis->anonymizer);
	workers_free(analysis->workers);
	free(analysis);
}

int analysis_guard_output(const struct analysis *analysis, const char *path, struct error *error)
{
	return trace_guard_output(analysis->trace, analysis->options.context_name, path, error);
}

bool analysis_is_live(const struct analysis *analysis)
{
	return trace_is_live(analysis->trace);
}

bool analysis_fingerprint(const struct analysis *analysis, uint64_t *fingerprint)
{
	return trace_fingerprint(analysis->trace, fingerprint);
}
