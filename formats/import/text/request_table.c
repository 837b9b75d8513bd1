/*
 * Tables with a row for each request: the output of biosnoop and iosnoop, and published data sets.
 * A row becomes the tracepoints that the kernel would have fired. To add a layout, add a row to
 * layouts[].
 */
#include <stdio.h>
#include <strings.h>

#include "formats/import/text/dialect.h"

#define MAX_LAYOUT_COLUMNS 9
#define FILETIME_OF_1970 UINT64_C(116444736000000000)
#define YEAR_2000_NS (946684800 * NS_PER_S)
#define NO_SECTOR UINT64_MAX
#define ROW_ADVICE "a row needs every column, and numbers without separators or units"

enum cell_role {
	CELL_START,
	CELL_END,
	CELL_QUEUE_TIME,
	CELL_SERVICE_TIME,
	CELL_PID,
	CELL_OFFSET,
	CELL_SECTOR,
	CELL_BYTES,
	CELL_DISK_NUMBER,
	NUMERIC_CELLS,
	CELL_COMM = NUMERIC_CELLS,
	CELL_HOST,
	CELL_DISK_NAME,
	CELL_DEVICE,
	CELL_OPERATION,
	CELL_ROLES,
};

struct table_column {
	const char *name;
	enum cell_role role;
	uint64_t unit_ns; /* 0 unless it is a time */
	bool is_optional;
};

#define ONLY_COMPLETED "errors, merges or requests that never completed"

static const struct table_layout {
	struct table_column columns[MAX_LAYOUT_COLUMNS]; /* in their order if there is no header */
	const char *limits;
	bool empty_is_flush;   /* the tool has no letter for a flush */
	uint64_t time_of_1970; /* in the start column's unit */
} layouts[] = {
	{ { { "TIME(s)", CELL_END, NS_PER_S },
	    { "COMM", CELL_COMM },
	    { "PID", CELL_PID },
	    { "DISK", CELL_DISK_NAME },
	    { "T", CELL_OPERATION },
	    { "SECTOR", CELL_SECTOR },
	    { "BYTES", CELL_BYTES },
	    { "QUE(ms)", CELL_QUEUE_TIME, NS_PER_MS, true },
	    { "LAT(ms)", CELL_SERVICE_TIME, NS_PER_MS } },
	  "is the output of biosnoop, which does not show " ONLY_COMPLETED
	  "; it has queue time only with -Q, rounds latency, and may call a discard a read; the "
	  "device numbers are made up",
	  .empty_is_flush = true },
	{ { { "STARTs", CELL_START, NS_PER_S, true },
	    { "ENDs", CELL_END, NS_PER_S, true },
	    { "COMM", CELL_COMM },
	    { "PID", CELL_PID },
	    { "TYPE", CELL_OPERATION },
	    { "DEV", CELL_DEVICE },
	    { "BLOCK", CELL_SECTOR },
	    { "BYTES", CELL_BYTES },
	    { "LATms", CELL_SERVICE_TIME, NS_PER_MS } },
	  "is the output of iosnoop, which does not show " ONLY_COMPLETED
	  "; it names the process that issued a request, which may not have submitted it, and with "
	  "-Q its service time includes the queue" },
	{ { { "Timestamp", CELL_START, 100 },
	    { "Hostname", CELL_HOST },
	    { "DiskNumber", CELL_DISK_NUMBER },
	    { "Type", CELL_OPERATION },
	    { "Offset", CELL_OFFSET },
	    { "Size", CELL_BYTES },
	    { "ResponseTime", CELL_SERVICE_TIME, 100 } },
	  "has the layout of the MSR Cambridge traces, which does not show processes, "
	  "flushes, " ONLY_COMPLETED
	  "; service time includes any queue, and the device numbers are made up",
	  .time_of_1970 = FILETIME_OF_1970 },
	{ { { "device_id", CELL_DISK_NUMBER },
	    { "opcode", CELL_OPERATION },
	    { "offset", CELL_OFFSET },
	    { "length", CELL_BYTES },
	    { "timestamp", CELL_START, NS_PER_US } },
	  "has the layout of the Alibaba block traces, which does not show latency, depth, "
	  "processes, flushes, errors or merges; each request counts as completed when it arrived, "
	  "and the device numbers are made up" },
};

struct row {
	struct span cells[CELL_ROLES]; /* `at` is NULL where the table has no such column */
	uint64_t numbers[NUMERIC_CELLS];
	bool is_wall_clock;
	struct tracepoint_hit hit;
};

static bool has(const struct row *row, enum cell_role role)
{
	return row->cells[role].at;
}

static bool cell_is(struct span cell, const char *text)
{
	return span_length(cell) == strlen(text) && !strncasecmp(cell.at, text, strlen(text));
}

/* Takes a cell and its separator. A spreadsheet puts quotes around a cell that holds one. */
static struct span take_cell(struct span *rest, char separator)
{
	const char *close = NULL, *end;
	struct span cell;

	if (!scan_end(rest) && *rest->at == '"')
		close = memchr(rest->at + 1, '"', span_length(*rest) - 1);
	if (separator == ' ' && !close)
		return scan_word(rest);
	end = close ? close + 1 : rest->at;
	while (end < rest->end && *end != separator && !(separator == ' ' && is_blank(*end)))
		end++;
	cell = close ? (struct span){ rest->at + 1, close } : (struct span){ rest->at, end };
	rest->at = end + (end < rest->end);
	scan_blanks(&cell);
	trim_end(&cell);
	return cell;
}

/* Returns the number of cells, or more than MAX_TABLE_COLUMNS if they do not all fit. */
static size_t split(struct span line, char separator, struct span cells[MAX_TABLE_COLUMNS])
{
	size_t count = 0;

	/* A spreadsheet pads short rows with empty cells. */
	while (line.end > line.at && line.end[-1] == separator)
		line.end--;
	for (; !scan_end(&line); count++) {
		if (count == MAX_TABLE_COLUMNS)
			return count + 1;
		cells[count] = take_cell(&line, separator);
	}
	return count;
}

static bool match_header(struct request_table *table, const struct span *cells, size_t count)
{
	const struct table_column *columns = table->layout->columns;

	table->column_count = count;
	for (size_t i = 0; i < MAX_LAYOUT_COLUMNS && columns[i].name; i++) {
		size_t at = 0;

		while (at < count && !cell_is(cells[at], columns[i].name))
			at++;
		if (at < count)
			table->columns[at] = &columns[i];
		else if (!columns[i].is_optional)
			return false;
	}
	return true;
}

static void assume_header(struct request_table *table, bool with_optional)
{
	const struct table_column *columns = table->layout->columns;

	table->column_count = 0;
	for (size_t i = 0; i < MAX_LAYOUT_COLUMNS && columns[i].name; i++)
		if (with_optional || !columns[i].is_optional)
			table->columns[table->column_count++] = &columns[i];
}

/* Times in whole units and counts may only have a spreadsheet's ".0", since "4.096" is ambiguous.
 */
static bool read_number(struct span cell, const struct table_column *column, uint64_t *number)
{
	/* The kernel has no sector for a flush, and biosnoop no queue time for a direct issue. */
	if ((column->role == CELL_SECTOR || column->role == CELL_QUEUE_TIME) &&
	    scan_text(&cell, "-1")) {
		*number = column->role == CELL_SECTOR ? NO_SECTOR : 0;
		return scan_end(&cell) || *cell.at == '.';
	}
	if (column->unit_ns >= NS_PER_MS)
		return scan_decimal(&cell, column->unit_ns, number) && scan_end(&cell);
	return scan_u64(&cell, number) &&
	       (scan_end(&cell) || cell_is(cell, ".0") || cell_is(cell, ".00"));
}

static bool convert_number(struct row *row, const struct table_layout *layout,
			   const struct table_column *column)
{
	uint64_t *number = &row->numbers[column->role];

	if (!read_number(row->cells[column->role], column, number))
		return false;
	if (!column->unit_ns)
		return true;
	if (column->role == CELL_START && *number >= layout->time_of_1970)
		*number -= layout->time_of_1970;
	if (column->unit_ns < NS_PER_MS && __builtin_mul_overflow(*number, column->unit_ns, number))
		return false;
	row->is_wall_clock |= column->role == CELL_START && *number >= YEAR_2000_NS;
	return *number < INT64_MAX / 2;
}

/* A process name may hold blanks, so it takes any cells that are left over. */
static bool assign_cells(struct row *row, const struct request_table *table,
			 const struct span *cells, size_t count)
{
	size_t at = 0;

	if (count < table->column_count || count > MAX_TABLE_COLUMNS)
		return false;
	for (size_t i = 0; i < table->column_count; i++, at++) {
		const struct table_column *column = table->columns[i];

		if (!column)
			continue;
		row->cells[column->role] = cells[at];
		if (column->role == CELL_COMM && table->separator == ' ') {
			at += count - table->column_count;
			row->cells[CELL_COMM].end = cells[at].end;
		}
		if (column->role < NUMERIC_CELLS && !convert_number(row, table->layout, column))
			return false;
	}
	return at == count;
}

static bool read_operation(struct span cell, uint32_t *categories)
{
	if (cell_is(cell, "Read") || cell_is(cell, "R"))
		*categories = CATEGORY_READ;
	else if (cell_is(cell, "Write") || cell_is(cell, "W"))
		*categories = CATEGORY_WRITE;
	else
		return scan_rwbs(&cell, categories) && scan_end(&cell);
	return true;
}

static bool read_row(struct row *row, const struct request_table *table, const struct span *cells,
		     size_t count)
{
	struct tracepoint_fields *fields = &row->hit.fields;
	struct span device, comm;
	uint64_t *numbers = row->numbers;

	*row = (struct row){ 0 };
	if (!assign_cells(row, table, cells, count) ||
	    !read_operation(row->cells[CELL_OPERATION], &fields->rwbs) ||
	    numbers[CELL_BYTES] > UINT32_MAX - 2 * SECTOR_BYTES || numbers[CELL_PID] > UINT32_MAX)
		return false;
	device = row->cells[CELL_DEVICE];
	if (device.at && !(scan_device(&device, &fields->dev) && scan_end(&device)))
		return false;
	fields->sector = numbers[CELL_SECTOR] + numbers[CELL_OFFSET] / SECTOR_BYTES;
	if (numbers[CELL_BYTES])
		fields->nr_sector = howmany(
			numbers[CELL_OFFSET] % SECTOR_BYTES + numbers[CELL_BYTES], SECTOR_BYTES);
	else if (table->layout->empty_is_flush)
		fields->rwbs = CATEGORY_READ | CATEGORY_FLUSH;
	row->hit.pid = numbers[CELL_PID];
	comm = row->cells[CELL_COMM];
	if (comm.at && !cell_is(comm, "?") && !cell_is(comm, "<...>"))
		row->hit.comm = thread_name_of(comm.at, span_length(comm));
	return true;
}

static bool name_device(struct row *row, struct device_names *names)
{
	struct span disk = row->cells[CELL_DISK_NAME], host = row->cells[CELL_HOST];
	unsigned long long number = row->numbers[CELL_DISK_NUMBER];
	char name[DEVICE_NAME_BYTES];

	if (has(row, CELL_DEVICE))
		return true;
	if (disk.at)
		snprintf(name, sizeof(name), "%.*s", (int)span_length(disk), disk.at);
	else if (host.at)
		snprintf(name, sizeof(name), "%.*s_%llu", (int)MIN(span_length(host), 24), host.at,
			 number);
	else
		snprintf(name, sizeof(name), "disk%llu", number);
	row->hit.fields.dev = device_names_add(names, name);
	return row->hit.fields.dev;
}

static int hold(struct text_parser *parser, struct row *row, const char *name, uint64_t time_ns)
{
	row->hit.time_ns = time_ns;
	return held_add(&parser->held, tracepoint_find(name, strlen(name)), &row->hit);
}

static int add_request(struct text_parser *parser, struct row *row, uint64_t issue_ns,
		       uint64_t service_ns)
{
	uint64_t queue_ns = issue_ns - row->numbers[CELL_QUEUE_TIME];
	int result = 0;

	if (has(row, CELL_QUEUE_TIME) && row->hit.fields.nr_sector)
		result = hold(parser, row, "block_bio_queue", queue_ns)
				 ?: hold(parser, row, "block_getrq", queue_ns);
	/* Requests are counted when they complete, so one with no latency is only a completion. */
	if (!has(row, CELL_SERVICE_TIME))
		return hold(parser, row, "block_rq_complete", issue_ns);
	row->hit.is_by_submitter = has(row, CELL_PID);
	result = result ?: hold(parser, row, "block_rq_issue", issue_ns);
	if (result)
		return result;
	row->hit = (struct tracepoint_hit){ .fields = row->hit.fields };
	return hold(parser, row, "block_rq_complete", issue_ns + service_ns);
}

static int add_row(struct text_parser *parser, struct row *row)
{
	const uint64_t *numbers = row->numbers, newest_ns = parser->held.newest_ns;
	uint64_t base_ns = row->is_wall_clock ? 0 : HELD_TIME_BASE_NS;
	uint64_t service_ns = numbers[CELL_SERVICE_TIME], issue_ns = base_ns + numbers[CELL_START];

	/* A passthrough command moves no sectors, and the row does not tell what it was. */
	if (numbers[CELL_BYTES] && has(row, CELL_SECTOR) &&
	    (numbers[CELL_SECTOR] == NO_SECTOR || numbers[CELL_BYTES] % SECTOR_BYTES))
		return LINE_IGNORED;
	if (has(row, CELL_START) && has(row, CELL_END))
		service_ns = numbers[CELL_END] - numbers[CELL_START];
	else if (has(row, CELL_END))
		issue_ns = base_ns + numbers[CELL_END] - service_ns;
	else if (!has(row, CELL_START))
		issue_ns = MAX(newest_ns, base_ns);
	/* A time that has lost digits would put the row decades before the others. */
	if (service_ns + numbers[CELL_QUEUE_TIME] >= HELD_TIME_BASE_NS ||
	    service_ns >= HELD_TIME_BASE_NS ||
	    (newest_ns && row->is_wall_clock != parser->held.is_wall_clock) ||
	    !name_device(row, parser->device_names))
		return LINE_UNREADABLE;
	if (parser->table.is_new_run && issue_ns + service_ns < newest_ns)
		parser->step_back_ns = newest_ns - issue_ns - service_ns;
	parser->table.is_new_run = false;
	parser->held.is_wall_clock = row->is_wall_clock;
	parser->has_no_times |= !has(row, CELL_START) && !has(row, CELL_END);
	parser->limits = parser->table.layout->limits;
	return add_request(parser, row, issue_ns, service_ns) ?: LINE_READ;
}

/* Looks for a header, and then for a row that fits a layout without one. */
static int find_layout(struct span line, char separator, struct text_parser *parser)
{
	struct span cells[MAX_TABLE_COLUMNS];
	size_t count = split(line, separator, cells);
	struct row row;

	for (size_t i = 0; i < ARRAY_SIZE(layouts) && count <= MAX_TABLE_COLUMNS; i++) {
		struct request_table table = { &layouts[i], .separator = separator,
					       .is_new_run = true };

		if (match_header(&table, cells, count)) {
			parser->table = table;
			return LINE_IGNORED;
		}
		for (int with_optional = 1; with_optional >= 0 && !parser->table.layout;
		     with_optional--) {
			assume_header(&table, with_optional);
			/* Five plain columns could be anything, unless one of them is a date. */
			if (read_row(&row, &table, cells, count) &&
			    (row.is_wall_clock || has(&row, CELL_SERVICE_TIME))) {
				parser->table = table;
				return add_row(parser, &row);
			}
		}
	}
	return LINE_FOREIGN;
}

static size_t count_numbers(struct span line)
{
	size_t count = 0;

	for (const char *at = line.at; at < line.end; at++)
		count += is_digit(*at) && (at == line.at || strchr(" \t,;\"", at[-1]));
	return count;
}

static bool is_like_row(struct span line, const struct text_parser *parser)
{
	static const char *const operations[] = { ",Read,", ",Write,", ";Read;", ";Write;",
						  ",R,",    ",W,",     ";R;",    ";W;" };
	bool has_operation = parser->table.layout;

	for (size_t i = 0; i < ARRAY_SIZE(operations) && !has_operation; i++)
		has_operation = span_find(line, operations[i]);
	return has_operation && count_numbers(line) >= 3;
}

/* A line that is no row may still be meant as one, and then the user needs to know its fault. */
static int diagnose(struct span line, struct text_parser *parser)
{
	if (span_find(line, "LAT(ms)") && span_find(line, "COMM") && span_find(line, "PID"))
		parser->advice = "biosnoop's output needs the columns TIME(s), DISK, T, SECTOR and "
				 "BYTES; use BCC's biosnoop, without -t";
	else if (!is_like_row(line, parser))
		return LINE_FOREIGN;
	else if (span_find(line, " R ") && span_find(line, " -1 "))
		return LINE_IGNORED; /* biosnoop names no disk for a passthrough command. */
	else if (span_find(line, "E+") || span_find(line, "e+"))
		parser->advice = "a spreadsheet has written its numbers with exponents, which "
				 "loses digits; give the original file";
	else
		parser->advice = parser->table.layout ? ROW_ADVICE
						      : ROW_ADVICE
					 ", and cannot come from blkparse -f";
	return LINE_UNREADABLE;
}

int request_table_line(struct span line, struct text_parser *parser)
{
	struct span cells[MAX_TABLE_COLUMNS];
	int verdict = LINE_FOREIGN;
	struct row row;

	if (parser->builder.latest_device && !parser->table.layout)
		return LINE_FOREIGN; /* Another dialect has been reading this text. */
	if (scan_text(&line, "#")) {
		/* A header may be written as a comment, but a row that is one has been struck out.
		 */
		if (count_numbers(line))
			return LINE_FOREIGN;
	} else if (parser->table.layout && read_row(&row, &parser->table, cells,
						    split(line, parser->table.separator, cells))) {
		return add_row(parser, &row);
	}
	if (scan_text(&line, "Possibly lost") || scan_text(&line, "lost ") ||
	    scan_text(&line, "WARNING: LOST")) {
		uint64_t count = 0;

		scan_u64(&line, &count);
		return parser->table.layout ? held_add_loss(&parser->held, count) ?: LINE_IGNORED
					    : LINE_FOREIGN;
	}
	for (const char *separator = ",; "; *separator && verdict == LINE_FOREIGN; separator++)
		verdict = find_layout(line, *separator, parser);
	return verdict == LINE_FOREIGN ? diagnose(line, parser) : verdict;
}
