#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/digits.h"
#include "base/text.h"
#include "render/backend.h"

/* Below this, a real that is counted in millionths fits an integer. */
#define MAX_PLAIN_REAL 1e12
#define US_PER_S 1000000

const struct backend *const backends[] = {
	[FORMAT_TEXT] = &backend_text,       [FORMAT_JSON] = &backend_json,
	[FORMAT_CSV] = &backend_csv,         [FORMAT_HTML] = &backend_html,
	[FORMAT_PARQUET] = &backend_parquet,
};

char *put_sanitized(char *target, const char *text)
{
	size_t length = 0;

	for (; text[length] >= ' ' && text[length] <= '~' && length + 1 < MAX_CELL_TEXT; length++)
		target[length] = text[length];
	if (text[length])
		length = text_sanitize(target, MAX_CELL_TEXT, text, strlen(text));
	return target + length;
}

char *put_real(char *target, double real, int decimals)
{
	static const uint64_t scales[] = { 1, 10, 100, 1000, 10000, 100000, 1000000 };
	uint64_t scale = scales[decimals], scaled;

	if (fabs(real) >= MAX_PLAIN_REAL)
		return target + sprintf(target, "%.0f.%0*d", real, decimals, 0);
	scaled = llround(fabs(real) * scale);
	if (real < 0 && scaled)
		*target++ = '-';
	target = put_unsigned(target, scaled / scale);
	*target++ = '.';
	return put_digits(target, scaled % scale, decimals);
}

static char *put_field(char *target, char separator, uint64_t value, int digits)
{
	*target++ = separator;
	return put_digits(target, value, digits);
}

/* strftime() would take longer than all the rest of a row. */
static char *put_timestamp(char *target, const struct value *value)
{
	time_t seconds = value->integer / US_PER_S + value->utc_offset_s;
	int offset_minutes = abs(value->utc_offset_s / 60);
	struct tm time = { 0 };

	gmtime_r(&seconds, &time);
	target = put_digits(target, time.tm_year + 1900, 4);
	target = put_field(target, '-', time.tm_mon + 1, 2);
	target = put_field(target, '-', time.tm_mday, 2);
	target = put_field(target, 'T', time.tm_hour, 2);
	target = put_field(target, ':', time.tm_min, 2);
	target = put_field(target, ':', time.tm_sec, 2);
	target = put_field(target, '.', value->integer % US_PER_S, 6);
	target = put_field(target, value->utc_offset_s < 0 ? '-' : '+', offset_minutes / 60, 2);
	return put_field(target, ':', offset_minutes % 60, 2);
}

char *put_plain_number(char *target, enum value_type type, const struct value *value)
{
	if (unlikely(type == TYPE_TIMESTAMP))
		return put_timestamp(target, value);
	if (type == TYPE_BOOLEAN)
		return stpcpy(target, value->integer ? "true" : "false");
	if (!type_is_real(type)) {
		if (likely(value->integer >= 0))
			return put_unsigned(target, value->integer);
		*target++ = '-';
		return put_unsigned(target, -(uint64_t)value->integer);
	}
	/* Six decimals keep the nanoseconds of a figure in milliseconds. */
	target = put_real(target, value->real, 6);
	while (target[-1] == '0' && target[-2] != '.')
		target--;
	return target;
}

struct table *table_open(struct output *output, const struct table_options *options)
{
	struct table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->output = output;
	table->options = *options;
	table->backend = backends[options->format];
	return table;
}

static int begin_block(struct table *table)
{
	int result = table->backend->begin_block(table);

	table->in_block = !result;
	table->block_count++;
	table->row_count = 0;
	return result;
}

int table_add(struct table *table, const struct value *values)
{
	int result = table->in_block ? 0 : begin_block(table);

	result = result ?: table->backend->put_row(table, values);
	table->row_count++;
	return result ? result : table->output->failure;
}

int table_break(struct table *table)
{
	int result = 0;

	if (table->in_block && table->backend->end_block) {
		table->in_block = false;
		result = table->backend->end_block(table);
	}
	return result ? result : table->output->failure;
}

int table_note(struct table *table, const char *format, ...)
{
	va_list arguments;
	char *note;
	int length;

	if (array_reserve(table->notes, table->note_capacity, table->note_count + 1))
		return -ENOMEM;
	va_start(arguments, format);
	length = vasprintf(&note, format, arguments);
	va_end(arguments);
	if (length < 0)
		return -ENOMEM;
	text_sanitize(note, length + 1, note, length);
	table->notes[table->note_count++] = note;
	return 0;
}

int table_finish(struct table *table, const struct warnings *warnings)
{
	const int64_t *zero_of_day_ns = table->options.zero_of_day_ns;
	int result = table->block_count ? 0 : begin_block(table);

	if (!result && zero_of_day_ns && *zero_of_day_ns < 0)
		result = table_note(table, "The trace does not record the time of day.");
	result = result ?: table_break(table);
	if (!result && table->backend->finish)
		table->backend->finish(table, warnings);
	return result ? result : table->output->failure;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	if (table->backend->free)
		table->backend->free(table);
	for (size_t i = 0; i < table->note_count; i++)
		free(table->notes[i]);
	free(table->notes);
	free(table);
}
