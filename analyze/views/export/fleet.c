#include "analyze/views/export/fleet.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/context/fields.h"
#include "formats/context/meta.h"

void capture_keys_init(struct capture_keys *keys, const struct meta *meta, uint64_t fingerprint)
{
	static const char *const names[] = { [KEY_HOST] = "host", [KEY_CAPTURE_ID] = "capture_id" };
	const json_t *document = meta_document(meta);
	const char *host = field_string(document, "host"),
		   *id = field_string(document, "capture_id");

	if (!id || !*id)
		snprintf(keys->id, sizeof(keys->id), "trace-%016" PRIx64, fingerprint);
	else if (!tree_find(document, "dump_reason"))
		snprintf(keys->id, sizeof(keys->id), "%s", id);
	else /* A flight recorder's dumps can begin at the same moment. */
		snprintf(keys->id, sizeof(keys->id), "%.40s-%" PRIx64, id,
			 (uint64_t)tree_find_integer(document, "end.clock_ns"));
	keys->values[KEY_HOST] = value_text(host && *host ? host : NULL);
	keys->values[KEY_CAPTURE_ID] = value_text(keys->id);
	keys->constants = (struct table_constants){ names, keys->values, CAPTURE_KEYS };
}

/* A row's object has the report as "report". A timestamp's path leads to a time in the trace. */
/* clang-format off */
#define TIME_COLUMNS(span) \
	{ span "_mean_ns", NULL, TYPE_DURATION, 0, "Mean " span " time", \
	  .path = "row.latency_ns." span ".mean" }, \
	{ span "_p50_ns", NULL, TYPE_DURATION, 0, "Median " span " time", \
	  .path = "row.latency_ns." span ".p50" }, \
	{ span "_p99_ns", NULL, TYPE_DURATION, 0, "99th percentile of " span " time", \
	  .path = "row.latency_ns." span ".p99" }, \
	{ span "_max_ns", NULL, TYPE_DURATION, 0, "Longest " span " time", \
	  .path = "row.latency_ns." span ".max" }
#define COLUMN(key, type, at, help) { key, NULL, type, 0, help, .path = (at) }

static const struct column device_columns[] = {
	COLUMN("device", TYPE_TEXT, "row.device", "Its major and minor numbers"),
	COLUMN("device_name", TYPE_TEXT, "row.name", "Its name"),
	COLUMN("model", TYPE_TEXT, "row.model", "Its model"),
	COLUMN("sectors", TYPE_SECTORS, "row.sectors", "Its size"),
	COLUMN("bio_based", TYPE_BOOLEAN, "row.bio_based", "Whether it is a layer such as dm or md"),
	COLUMN("kernel", TYPE_TEXT, "report.capture.kernel", "The machine's kernel"),
	COLUMN("start_time", TYPE_TIMESTAMP, "report.trace.start_ns", "When the window began"),
	COLUMN("start_ns", TYPE_TIME, "report.trace.start_ns", "The same, from the first event"),
	COLUMN("end_ns", TYPE_TIME, "report.trace.end_ns", "When the window ended"),
	COLUMN("trust", TYPE_TEXT, "report.trust.level", "full, partial or low"),
	COLUMN("reads", TYPE_COUNT, "row.counters.reads", "Reads that completed"),
	COLUMN("writes", TYPE_COUNT, "row.counters.writes", "Writes that completed"),
	COLUMN("discards", TYPE_COUNT, "row.counters.discards", "Discards that completed"),
	COLUMN("flushes", TYPE_COUNT, "row.counters.flushes", "Cache flushes that completed"),
	COLUMN("sectors_read", TYPE_SECTORS, "row.counters.sectors_read", "Sectors read"),
	COLUMN("sectors_written", TYPE_SECTORS, "row.counters.sectors_written", "Sectors written"),
	COLUMN("errors", TYPE_COUNT, "row.errors", "Requests that failed"),
	COLUMN("requeues", TYPE_COUNT, "row.requeues", "Times that a request was requeued"),
	COLUMN("iops", TYPE_PER_SECOND, "row.iops", "Requests completed per second"),
	COLUMN("bytes_per_second", TYPE_BYTES_PER_SECOND, "row.bytes_per_second", "Throughput"),
	COLUMN("busy_share", TYPE_SHARE, "row.busy_share", "Share of the time that it had work"),
	TIME_COLUMNS("total"),
	TIME_COLUMNS("queue"),
	TIME_COLUMNS("service"),
};

/* Only some kinds of finding have the keys from "victim" on. */
static const struct column finding_columns[] = {
	COLUMN("position", TYPE_INTEGER, "position", "Its place in the report, from 1"),
	COLUMN("kind", TYPE_TEXT, "row.kind", "What went wrong"),
	COLUMN("severity", TYPE_TEXT, "row.severity", "info, warning or critical"),
	COLUMN("device", TYPE_TEXT, "row.device", "The device's major and minor numbers"),
	COLUMN("device_name", TYPE_TEXT, "row.device_name", "The device's name"),
	COLUMN("start_time", TYPE_TIMESTAMP, "row.start_ns", "When it began"),
	COLUMN("start_ns", TYPE_TIME, "row.start_ns", "The same, from the first event"),
	COLUMN("end_ns", TYPE_TIME, "row.end_ns", "When it ended"),
	COLUMN("summary", TYPE_TEXT, "row.summary", "What happened, as a sentence"),
	COLUMN("advice", TYPE_TEXT, "row.advice", "What to try"),
	COLUMN("victim", TYPE_TEXT, "row.victim", "The program that was harmed"),
	COLUMN("victim_cgroup", TYPE_TEXT, "row.victim_cgroup", "Its cgroup"),
	COLUMN("victim_command", TYPE_TEXT, "row.victim_command", "Its role"),
	COLUMN("culprit", TYPE_TEXT, "row.culprit", "The program that caused it"),
	COLUMN("culprit_cgroup", TYPE_TEXT, "row.culprit_cgroup", "Its cgroup"),
	COLUMN("culprit_command", TYPE_TEXT, "row.culprit_command", "Its role"),
	COLUMN("file", TYPE_TEXT, "row.file", "The file most concerned"),
	COLUMN("reason", TYPE_TEXT, "row.reason", "What the victim waited for"),
};
/* clang-format on */

#define MAX_COLUMNS MAX(ARRAY_SIZE(device_columns), ARRAY_SIZE(finding_columns))

static struct value find_value(const struct column *column, const json_t *row)
{
	if (!tree_find(row, column->path))
		return VALUE_NULL;
	if (column->type == TYPE_TIMESTAMP)
		return value_timestamp(tree_integer(row, "report.trace.wall_zero_ns"),
				       tree_integer(row, column->path), 0);
	return column_value(column, row);
}

static int write_list(struct output *output, const struct capture_keys *keys, const json_t *report,
		      const char *list, const struct column *columns, size_t count)
{
	struct table *table =
		table_open(output, &(struct table_options){ FORMAT_PARQUET, list, columns, count,
							    .constants = &keys->constants });
	int result = table ? 0 : -ENOMEM;

	for (size_t n = 0; !result && n < tree_size(report, list); n++) {
		json_t *row = json_pack("{sO sO sI}", "report", report, "row",
					json_array_get(tree_at(report, list), n), "position",
					(json_int_t)n + 1);
		struct value values[MAX_COLUMNS];

		for (size_t i = 0; i < count; i++)
			values[i] = find_value(&columns[i], row);
		result = row ? table_add(table, values) : -ENOMEM;
		json_decref(row);
	}
	result = result ?: table_finish(table, NULL);
	table_free(table);
	return result;
}

int fleet_write_devices(struct output *output, const struct capture_keys *keys,
			const json_t *report)
{
	return write_list(output, keys, report, "devices", device_columns,
			  ARRAY_SIZE(device_columns));
}

int fleet_write_findings(struct output *output, const struct capture_keys *keys,
			 const json_t *report)
{
	return write_list(output, keys, report, "findings", finding_columns,
			  ARRAY_SIZE(finding_columns));
}
