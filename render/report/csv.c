/* A row for each device ("all"), then one for each kind of operation that it had. */
#include "analyze/views/report/reading.h"
#include "render/report.h"
#include "render/table.h"

struct field {
	const char *key;
	enum column_type type;
	const char *path; /* within the device's object, or the operation's */
};

#define SUMMARY(span, figure)                                                                      \
	{                                                                                          \
		span "_" figure "_ns", COLUMN_INTEGER, "latency_ns." span "." figure               \
	}
#define LATENCY(span)                                                                              \
	SUMMARY(span, "min"), SUMMARY(span, "mean"), SUMMARY(span, "p50"), SUMMARY(span, "p90"),   \
		SUMMARY(span, "p99"), SUMMARY(span, "p999"), SUMMARY(span, "max")
#define STAGE(span) SUMMARY(span, "mean"), SUMMARY(span, "p99")

/* These have no one path, and are filled by code. */
enum {
	FIELD_DEVICE,
	FIELD_NAME,
	FIELD_OP,
	FIELD_REQUESTS,
	FIELD_SECTORS,
	FIELD_MERGES,
	FIRST_PATH_FIELD,
};

static const struct field fields[] = {
	[FIELD_DEVICE] = { "device", COLUMN_TEXT },
	[FIELD_NAME] = { "name", COLUMN_TEXT },
	[FIELD_OP] = { "op", COLUMN_TEXT },
	[FIELD_REQUESTS] = { "requests", COLUMN_INTEGER },
	[FIELD_SECTORS] = { "sectors", COLUMN_INTEGER },
	[FIELD_MERGES] = { "merges", COLUMN_INTEGER },
	{ "errors", COLUMN_INTEGER, "errors" },
	{ "iops", COLUMN_REAL, "iops" },
	{ "bytes_per_second", COLUMN_REAL, "bytes_per_second" },
	{ "bio_mean_bytes", COLUMN_INTEGER, "bio_bytes.mean" },
	{ "request_mean_bytes", COLUMN_INTEGER, "request_bytes.mean" },
	LATENCY("total"),
	LATENCY("queue"),
	LATENCY("service"),
	LATENCY("flush"),
	STAGE("q2g"),
	STAGE("g2i"),
	STAGE("i2d"),
	STAGE("g2d"),
	STAGE("d2c"),
	STAGE("q2m"),
	STAGE("m2d"),
	STAGE("q2c"),
	{ "busy_share", COLUMN_REAL, "busy_share" },
	{ "queue_depth", COLUMN_REAL, "depth.queue.mean" },
	{ "device_depth", COLUMN_REAL, "depth.device.mean" },
	{ "queued_sequential_share", COLUMN_REAL, "seeks.queued.sequential_share" },
	{ "issued_sequential_share", COLUMN_REAL, "seeks.issued.sequential_share" },
	{ "issued_seek_p50_sectors", COLUMN_INTEGER, "seeks.issued.distance_sectors.p50" },
	{ "splits", COLUMN_INTEGER, "splits" },
	{ "requeues", COLUMN_INTEGER, "requeues" },
	{ "unfinished", COLUMN_INTEGER, "requests.unfinished" },
	{ "lost", COLUMN_INTEGER, "requests.lost" },
	{ "orphans", COLUMN_INTEGER, "orphans" },
};

/* `figures` is the device itself, or one of its operations. */
static int write_row(struct table *table, const json_t *device, const char *op,
		     const json_t *figures)
{
	const json_t *counts = figures == device ? json_at(device, "totals") : figures;
	union cell cells[ARRAY_SIZE(fields)] = {
		[FIELD_DEVICE].text = json_string_at(device, "device"),
		[FIELD_NAME].text = json_string_at(device, "name"),
		[FIELD_OP].text = op,
		[FIELD_REQUESTS].integer = json_integer_at(counts, "requests"),
		[FIELD_SECTORS].integer = json_integer_at(counts, "sectors"),
		[FIELD_MERGES].integer = json_integer_at(counts, "merges"),
	};

	for (size_t i = FIRST_PATH_FIELD; i < ARRAY_SIZE(fields); i++) {
		if (fields[i].type == COLUMN_REAL)
			cells[i].real = json_number_at(figures, fields[i].path);
		else
			cells[i].integer = json_integer_at(figures, fields[i].path);
	}
	return table_row(table, cells);
}

static int write_device(struct table *table, const json_t *device)
{
	int result = write_row(table, device, "all", device);
	json_t *operation;
	const char *op;

	json_object_foreach(json_at(device, "operations"), op, operation)
		if (!result && report_operation_occurred(operation))
			result = write_row(table, device, op, operation);
	return result;
}

int render_report_csv(struct output *output, const json_t *root)
{
	struct column columns[ARRAY_SIZE(fields)];
	const struct table_options options = { FORMAT_CSV, "rows", columns, ARRAY_SIZE(columns) };
	const json_t *devices = json_at(root, "devices");
	struct table *table;
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		columns[i] = (struct column){ .key = fields[i].key, .type = fields[i].type };
	table = table_open(output, &options);
	if (!table)
		return -ENOMEM;
	for (size_t i = 0; !result && i < json_array_size(devices); i++)
		result = write_device(table, json_array_get(devices, i));
	if (!result)
		result = table_finish(table, NULL);
	table_free(table);
	return result;
}
