#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/context/cgroup_files.h"
#include "capture/context/sampler.h"
#include "capture/context/scanner.h"

#define SEGMENT_BYTES (8 << 20)
#define TIMEOUT_NS (3 * NS_PER_S)

struct context {
	int root;
	bool root_is_real, files;
	struct device_list devices;
	json_t *machine;
	struct moment_reading moments[CONTEXT_MOMENTS];
	struct context_output output;                    /* zeroed for a flight recorder */
	struct side_writer *writers[CONTEXT_FILE_COUNT]; /* of the side files */
	struct sampler *sampler;
	struct scanner scanner;
};

static int describe(struct context *context, const struct context_options *options)
{
	int result = device_list_find(&context->devices, context->root, options->devices,
				      options->device_count);

	for (int i = 0; !result && i < CONTEXT_MOMENTS; i++) {
		context->moments[i].disks =
			calloc(context->devices.count + 1, sizeof(*context->moments[i].disks));
		if (!context->moments[i].disks)
			return -ENOMEM;
	}
	context->machine = describe_machine(context->root, options, &context->devices);
	return context->machine ? result : -ENOMEM;
}

int context_create(struct context **created, const struct context_options *options,
		   struct error *error)
{
	struct context *context = calloc(1, sizeof(*context));
	int result;

	if (!context)
		return -ENOMEM;
	context->files = options->files;
	context->root_is_real = !options->root;
	context->root = open(options->root ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	result = context->root < 0 ? -errno : describe(context, options);
	if (result) {
		context_free(context);
		return error_set(error, -result, "cannot describe this machine: %s",
				 strerror(-result));
	}
	*created = context;
	return 0;
}

static void stop_sampling(struct context *context, struct warnings *warnings)
{
	int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + TIMEOUT_NS;
	bool ended[CONTEXT_FILE_COUNT];

	scanner_ask_to_stop(&context->scanner);
	ended[CONTEXT_SAMPLES] = sampler_stop(context->sampler, deadline_ns);
	ended[CONTEXT_FILES] = scanner_wait(&context->scanner, deadline_ns);
	context->sampler = NULL;
	for (int kind = CONTEXT_SAMPLES; warnings && kind < CONTEXT_FILE_COUNT; kind++) {
		int failure =
			context->writers[kind] ? side_writer_failure(context->writers[kind]) : 0;

		if (failure || !ended[kind])
			warnings_add(warnings, "context-incomplete",
				     "the capture's %s file ends early: %s", context_suffixes[kind],
				     failure ? strerror(-failure)
					     : "sampling stopped answering, as it does when a file "
					       "system has hung");
	}
	if (!ended[CONTEXT_SAMPLES])
		context->writers[CONTEXT_SAMPLES] = NULL;
}

void context_free(struct context *context)
{
	if (!context)
		return;
	stop_sampling(context, NULL);
	for (int kind = 0; kind < CONTEXT_FILE_COUNT; kind++)
		side_writer_free(context->writers[kind]);
	for (int i = 0; i < CONTEXT_MOMENTS; i++)
		free(context->moments[i].disks);
	json_decref(context->machine);
	device_list_free(&context->devices);
	close(context->root);
	free(context);
}

void context_mark(struct context *context, enum context_moment which)
{
	struct moment_reading *moment = &context->moments[which];

	moment->clock_ns = clock_ns(CLOCK_MONOTONIC);
	moment->wall_ns = clock_ns(CLOCK_REALTIME);
	device_list_read_counters(&context->devices, context->root, moment->disks);
}

/* Swap and iocost may have been switched on since the start. What was switched off stays listed. */
static void update_settings(const struct context *context)
{
	json_t *swaps = describe_swaps(context->root, &context->devices), *device;
	size_t i;

	json_array_foreach(json_object_get(context->machine, "devices"), i, device)
		cgroup_describe_io_cost(context->root, context->devices.devices[i].number,
					json_object_get(device, "queue"));
	if (json_array_size(swaps) || !json_object_get(context->machine, "swaps"))
		json_object_set(context->machine, "swaps", swaps);
	json_decref(swaps);
}

static int write_meta(const struct context *context, const struct context_output *output,
		      const struct capture_span *span, struct error *error)
{
	json_t *document;
	int result = -ENOMEM;
	char *text;

	update_settings(context);
	document = describe_capture(context->machine, span);
	text = json_dumps(document, JSON_INDENT(2));
	if (text) {
		size_t length = strlen(text);

		text[length] = '\n';
		result = output->replace(output->arg, context_suffixes[CONTEXT_META], text,
					 length + 1, error);
	}
	free(text);
	json_decref(document);
	return result;
}

static int side_file_failure(enum context_file kind, int result, struct error *error)
{
	return result ? error_set(error, -result, "cannot write the capture's %s file: %s",
				  context_suffixes[kind], strerror(-result))
		      : 0;
}

/* Sets `writer` even on failure. */
static int create_side_file(struct side_writer **writer, const struct context_output *output,
			    enum context_file kind, const struct capture_span *span,
			    struct error *error)
{
	int fd = output->create(output->arg, context_suffixes[kind], error);

	*writer = fd < 0 ? NULL : side_writer_create(fd);
	if (!*writer)
		return fd < 0 ? fd : -ENOMEM;
	side_writer_add(*writer, describe_heading(kind, span));
	side_writer_flush(*writer);
	return side_file_failure(kind, side_writer_failure(*writer), error);
}

static int open_side_writer(struct context *context, enum context_file kind, struct error *error)
{
	if (context->output.create)
		return create_side_file(&context->writers[kind], &context->output, kind,
					&(struct capture_span){ context->moments }, error);
	context->writers[kind] = side_writer_create_in_memory(SEGMENT_BYTES);
	return context->writers[kind] ? 0 : -ENOMEM;
}

static int start_sampling(struct context *context)
{
	const struct moment_reading *start = &context->moments[CONTEXT_BEFORE_ON];
	struct scanner_options scanning = { context->root, &context->devices,
					    context->writers[CONTEXT_FILES], start->wall_ns };
	struct sampler_options sampling = { context->root, context->root_is_real, &context->devices,
					    context->writers[CONTEXT_SAMPLES], start->clock_ns };
	int result = context->files ? scanner_start(&context->scanner, &scanning) : 0;

	return result ?: sampler_start(&context->sampler, &sampling);
}

int context_start(struct context *context, const struct context_output *output, struct error *error)
{
	int result = 0;

	if (output) {
		context->output = *output;
		result = write_meta(context, output, &(struct capture_span){ context->moments },
				    error);
	}
	result = result ?: open_side_writer(context, CONTEXT_SAMPLES, error);
	if (!result && context->files)
		result = open_side_writer(context, CONTEXT_FILES, error);
	if (result)
		return result;
	result = start_sampling(context);
	return result ? error_set(error, -result, "cannot start sampling: %s", strerror(-result))
		      : 0;
}

int context_finish(struct context *context, const struct context_losses *losses,
		   struct warnings *warnings, struct error *error)
{
	stop_sampling(context, warnings);
	if (!context->output.replace)
		return 0;
	return write_meta(context, &context->output,
			  &(struct capture_span){ context->moments, losses }, error);
}

int context_dump(struct context *context, const struct context_output *output,
		 const struct context_dump *dump, struct error *error)
{
	int64_t boot_wall_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
	int64_t first_ns = (int64_t)dump->first_ns, last_ns = (int64_t)dump->last_ns;
	struct moment_reading moments[CONTEXT_MOMENTS] = {
		[CONTEXT_BEFORE_ON] = { first_ns, boot_wall_ns + first_ns },
		[CONTEXT_BEFORE_OFF] = { last_ns, boot_wall_ns + last_ns },
		[CONTEXT_AFTER_OFF] = { last_ns, boot_wall_ns + last_ns },
	};
	struct capture_span span = { moments, &dump->losses, dump->reason };
	int result = write_meta(context, output, &span, error);

	for (int kind = CONTEXT_SAMPLES; !result && kind < CONTEXT_FILE_COUNT; kind++) {
		struct side_writer *copy;

		if (!context->writers[kind])
			continue;
		result = create_side_file(&copy, output, kind, &span, error)
				 ?: side_file_failure(
					    kind, side_writer_copy(context->writers[kind], copy),
					    error);
		side_writer_free(copy);
	}
	return result;
}
