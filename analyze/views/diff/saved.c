/* Reads the reports that `ioparse report --format json` saved earlier. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/views/diff/diff.h"
#include "analyze/views/reading.h"
#include "analyze/views/report/report.h"
#include "base/text.h"
#include "formats/context/layout.h"

#define PEEK_BYTES 64
/* A report has this key once for each device. */
#define DEVICE_KEY "\"bio_based\""
#define MAX_SAVED_DEVICES 16384
#define MAX_BYTES_PER_DEVICE (128 << 10)
#define MAX_OTHER_BYTES (2 << 20)

struct json_input {
	int fd;
	int64_t allowed_bytes;
	size_t devices;
	size_t matched; /* how much of DEVICE_KEY the latest bytes are */
};

/* tee() copies from a pipe without draining it, so a trace can still be read from its start. */
static ssize_t peek(int fd, char *bytes)
{
	ssize_t length = pread(fd, bytes, PEEK_BYTES, 0);
	int copy[2];

	if (length >= 0 || errno != ESPIPE || pipe(copy))
		return length;
	length = tee(fd, copy[1], PEEK_BYTES, 0);
	if (length > 0)
		length = read(copy[0], bytes, PEEK_BYTES);
	close(copy[0]);
	close(copy[1]);
	return length;
}

static bool holds_json(int fd)
{
	char start[PEEK_BYTES + 1] = "";

	return peek(fd, start) > 0 && start[strspn(start, " \t\r\n")] == '{';
}

/* A named FIFO is left to the trace's reader: its writer would not wait for a second opening. */
static int open_candidate(const char *name)
{
	struct stat status;

	if (!strcmp(name, "-"))
		return dup(STDIN_FILENO);
	if (stat(name, &status) || !(S_ISREG(status.st_mode) || strstr(name, "/fd/")))
		return -1;
	return open(name, O_RDONLY | O_CLOEXEC);
}

/* Jansson needs up to a hundred times a text's size, so reading stops once it is no report's. */
static size_t read_piece(void *buffer, size_t size, void *arg)
{
	struct json_input *input = arg;
	ssize_t length = input->allowed_bytes > 0 ? read(input->fd, buffer, size) : -1;

	input->allowed_bytes -= MAX(length, 0);
	for (ssize_t i = 0; i < length; i++) {
		char byte = ((const char *)buffer)[i];

		input->matched = byte == DEVICE_KEY[input->matched] ? input->matched + 1
								    : byte == *DEVICE_KEY;
		if (DEVICE_KEY[input->matched])
			continue;
		input->matched = 0;
		if (++input->devices <= MAX_SAVED_DEVICES)
			input->allowed_bytes += MAX_BYTES_PER_DEVICE;
	}
	return length;
}

/* A file is first read without parsing, so that junk in one costs no memory at all. */
static json_t *load_json(struct json_input *input, json_error_t *fault)
{
	struct json_input trial = *input;
	off_t start = lseek(input->fd, 0, SEEK_CUR);
	char piece[4096];

	while (start >= 0 && (ssize_t)read_piece(piece, sizeof(piece), &trial) > 0)
		continue;
	if (trial.allowed_bytes <= 0)
		input->allowed_bytes = 0;
	if (start >= 0)
		lseek(input->fd, start, SEEK_SET);
	return json_load_callback(read_piece, input, 0, fault);
}

static int check_shape(const json_t *report, const char *name, struct error *error)
{
	const json_t *devices = tree_find(report, "devices"), *device;
	int64_t schema = tree_find_integer(report, "schema");
	bool fits = schema >= 1 && json_is_array(devices);
	size_t i;

	if (schema > REPORT_SCHEMA)
		return error_set(
			error, ENOTSUP,
			"%s has schema %lld, and this ioparse reads up to %d; use a newer one",
			name, (long long)schema, REPORT_SCHEMA);
	json_array_foreach(devices, i, device)
		fits &= tree_find_string(device, "device") && tree_find(device, "latency_ns");
	if (!fits)
		return error_set(error, EINVAL,
				 "%s is JSON, but not a report; save one with `ioparse report "
				 "--format json`",
				 name);
	return 0;
}

/* Figures cannot be filtered once they are summed, but may have been before they were saved. */
static bool has_filter(const json_t *report, const struct analysis_options *options)
{
	json_t *wanted = report_describe_filter(&options->filter), *values;
	bool timed = options->start.kind != BOUND_OPEN || options->end.kind != BOUND_OPEN;
	bool has = !timed;
	const char *key;

	json_object_foreach(wanted, key, values)
		if (json_array_size(values) && strcmp(key, "devices") != 0)
			has &= json_equal(values,
					  tree_find(tree_find(report, "trace.filter"), key));
	json_decref(wanted);
	return has;
}

static int select_devices(json_t *report, const struct filter *filter, const char *name,
			  struct error *error)
{
	json_t *devices = tree_find(report, "devices"), *wanted = report_describe_filter(filter);
	bool selected =
		json_equal(tree_find(wanted, "devices"), tree_find(report, "trace.filter.devices"));

	json_decref(wanted);
	if (!filter->devices.count || selected)
		return 0;
	for (size_t i = json_array_size(devices); i--;) {
		const json_t *saved = json_array_get(devices, i);
		struct device device = { 0 };

		snprintf(device.label, sizeof(device.label), "%s",
			 tree_find_string(saved, "device"));
		snprintf(device.name, sizeof(device.name), "%s", report_device_title(saved));
		if (!filter_selects_device(filter, &device))
			json_array_remove(devices, i);
	}
	return json_array_size(devices)
		       ? 0
		       : error_set(error, ENODEV, "--device matches nothing in %s", name);
}

static int accept_report(json_t *report, const char *name, const struct analysis_options *options,
			 struct error *error)
{
	int result = check_shape(report, name, error);

	if (result)
		return result;
	if (!has_filter(report, options))
		return error_set(error, EINVAL,
				 "%s is a saved report, which only --device can filter; give the "
				 "filter to `ioparse report` when saving, or name the trace",
				 name);
	return select_devices(report, &options->filter, name, error);
}

int saved_report_load(json_t **report, const char *name, const struct analysis_options *options,
		      struct error *error)
{
	int fd = open_candidate(name), result;
	struct json_input input = { fd, MAX_OTHER_BYTES };
	json_error_t fault;

	*report = NULL;
	if (fd < 0)
		return 0;
	result = holds_json(fd);
	if (result)
		*report = load_json(&input, &fault);
	close(fd);
	if (!result)
		return 0;
	if (!*report && input.allowed_bytes <= 0)
		return strstr(name, context_suffixes[CONTEXT_META])
			       ? 0
			       : error_set(error, EFBIG,
					   "%s is JSON, but not a report: it is past the limit of "
					   "2 MiB and 128 KiB for each device; save one with "
					   "`ioparse report --format json`",
					   name);
	if (!*report) {
		text_sanitize(fault.text, sizeof(fault.text), fault.text, strlen(fault.text));
		return error_set(error, EINVAL, "%s: line %d: %s; save the report again", name,
				 fault.line, fault.text);
	}
	/* A capture's .meta.json names the capture, as any of its files does. */
	if (!tree_find(*report, "capture_id"))
		result = accept_report(*report, name, options, error) ?: 1;
	else
		result = 0;
	if (result <= 0) {
		json_decref(*report);
		*report = NULL;
	}
	return result;
}
