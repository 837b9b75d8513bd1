/* Joins rows, slices and buckets until they fit their share of the page, and describes them. */
#include <stdlib.h>
#include <string.h>

#include "analyze/views/charts/charts.h"
#include "analyze/views/files/files.h"
#include "analyze/views/findings/wording.h"
#include "analyze/views/reading.h"
#include "analyze/views/report/slices/private.h"
#include "base/array.h"
#include "render/document.h"

/* This is their share of the page, which waits and stacks leave less of. */
#define MAX_PAGE_BYTES 1400000
#define MAX_PAGE_BYTES_WITH_WAITS 800000
#define BYTES_PER_ROW 100
#define MAX_SLICES 1024

/* The first level that fits with `min_slices` is used, or else the last with fewer. */
static const struct level {
	size_t parties, files, examples;
	unsigned bucket_group;
	size_t min_slices;
} levels[] = {
	{ 40, 60, MAX_SLICE_EXAMPLES, 1, 64 },      { 40, 60, MAX_SLICE_EXAMPLES, 5, 64 },
	{ 24, 30, MAX_SLICE_EXAMPLES, 13, 32 },     { 16, 24, 3, HISTOGRAM_OCTAVE_BUCKETS, 32 },
	{ 6, 10, 1, HISTOGRAM_OCTAVE_BUCKETS, 32 },
};

#define BIT(measure) (UINT64_C(1) << (measure))

/* A device without charts appears only in the tables that compare devices, which need these. */
#define OVERVIEW_MEASURES                                                                          \
	(BIT(SPAN_TOTAL) | BIT(SPAN_QUEUE) | BIT(SPAN_SERVICE) | BIT(SPAN_FLUSH) |                 \
	 BIT(MEASURE_COMPLETED) | BIT(MEASURE_FAILED) | BIT(MEASURE_UNSPLIT_SERVICE) |             \
	 BIT(MEASURE_UNSPLIT_FLUSH) | BIT(MEASURE_ADDED))

#define KEY_OF(id, key, ...) key,
#define NAMES(...) ((const char *const[]){ __VA_ARGS__ NULL })

/* The names are in the order of their enums. */
static const struct {
	const char *name, *const *measures, *const *fields;
} tables[TABLE_COUNT] = {
	[TABLE_IO] = { "io", NAMES(REPORT_TIMES(KEY_OF) REPORT_STAGES(KEY_OF) IO_MEASURES(KEY_OF)),
		       NAMES("latency_ns", "id", "start_ns", "sector", "sectors", "total_ns",
			     "queue_ns", "service_ns", "flush_ns", "requeues", "error",
			     "party", ) },
	[TABLE_FILES] = { "files", NAMES("requests", "latency", "sectors", ), NAMES() },
	[TABLE_STACK] = { "stack", NAMES("requests", "latency", ), NAMES() },
	[TABLE_WAITS] = { "waits", NAMES("blocked", ), NAMES("latency_ns", "id", "start_ns", ) },
};

struct member {
	union row_key group;
	const struct slice_row *row;
};

struct description {
	const struct report_slices *sliced;
	const struct report_document *document;
	size_t max_bytes;
	/* These give the place of each by weight, from 1. */
	size_t party_places[MAX_SLICED_PARTIES], file_places[MAX_SLICED_FILES];
	struct map stack_places; /* This leads from a way to a device to its row in "stack". */
	bool *is_listed;         /* This is indexed by device. */
	/* The rest is of the latest attempt. */
	const struct level *level;
	struct member *members;
	size_t member_count;
	struct edges edges;
	struct slow_examples slow;
	union row_key group; /* This is being written. */
	json_t *rows;
	json_t *errors; /* This leads from each errno of a slow request to its text. */
};

struct contender {
	double share;
	size_t number;
};

static int compare_contenders(const void *left, const void *right)
{
	const struct contender *a = left, *b = right;

	return COMPARE(b->share, a->share) ?: COMPARE(a->number, b->number);
}

static void weight_merge(struct weight *sum, const struct weight *weight)
{
	sum->requests += weight->requests;
	sum->sectors += weight->sectors;
	sum->latency_ns += weight->latency_ns;
	sum->blocked_ns += weight->blocked_ns;
}

static double largest_share(const struct weight *weight, const struct weight *all)
{
	return fmax(fmax(weight->requests / fmax(all->requests, 1),
			 weight->sectors / fmax(all->sectors, 1)),
		    fmax(weight->latency_ns / fmax(all->latency_ns, 1),
			 weight->blocked_ns / fmax(all->blocked_ns, 1)));
}

/* The first contender stands for the others, and has no place. */
static void give_places(struct contender *contenders, size_t count, size_t *places)
{
	if (count > 1)
		qsort(contenders + 1, count - 1, sizeof(*contenders), compare_contenders);
	for (size_t place = 1; place < count; place++)
		places[contenders[place].number] = place;
}

static bool is_cited(const json_t *findings, const struct party *party)
{
	struct title title = party_title(party);
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding)
		if (!strcmp(party_title_at(finding, "victim").text, title.text) ||
		    !strcmp(party_title_at(finding, "culprit").text, title.text))
			return true;
	return false;
}

static void rank_parties_and_files(struct description *description)
{
	const json_t *findings = tree_at(description->document->root, "findings");
	const struct report_slices *sliced = description->sliced;
	struct contender contenders[MAX(MAX_SLICED_PARTIES, MAX_SLICED_FILES)];
	struct weight all = { 0 };

	for (size_t i = 0; i < sliced->party_count; i++)
		weight_merge(&all, &sliced->parties[i].weight);
	for (size_t i = 1; i < sliced->party_count; i++)
		contenders[i] =
			(struct contender){ largest_share(&sliced->parties[i].weight, &all) +
						    is_cited(findings, sliced->parties[i].party),
					    i };
	give_places(contenders, sliced->party_count, description->party_places);
	for (size_t i = 1; i < sliced->file_count; i++)
		contenders[i] =
			(struct contender){ largest_share(&sliced->files[i].weight, &all), i };
	give_places(contenders, sliced->file_count, description->file_places);
}

static const struct device *find_device(const struct trace_info *info, const char *label)
{
	for (size_t i = 0; label && i < info_device_count(info); i++)
		if (!strcmp(info_device(info, i)->label, label))
			return info_device(info, i);
	return NULL;
}

static uint64_t stack_key(uint64_t item, uint64_t device)
{
	return item << DEVICE_BITS | device;
}

/* Finds the devices and the layers that the page's tables have rows for. */
static int list_devices(struct description *description)
{
	const struct trace_info *info = description->sliced->info;
	const json_t *root = description->document->root, *stack = tree_at(root, "stack");
	const struct device *above[MAX_HTML_ROWS];
	const json_t *devices = tree_at(root, "devices"), *device;
	size_t i;

	json_array_foreach(devices, i, device)
		if (i < MAX_HTML_ROWS || device_has_charts(device))
			description->is_listed[find_device(info, tree_string(device, "device"))
						       ->index] = true;
	for (i = 0; i < MIN(json_array_size(stack), MAX_HTML_ROWS); i++) {
		const json_t *layer = json_array_get(stack, i);
		int64_t depth = tree_integer(layer, "depth");
		const struct device *partition = find_device(info, tree_string(layer, "partition"));
		size_t *place;

		above[depth] = find_device(info, tree_string(layer, "device"));
		description->is_listed[above[depth]->index] = true;
		if (!depth)
			continue;
		place = map_get_or_add(
			&description->stack_places,
			stack_key(stack_item(above[depth - 1], partition), above[depth]->index),
			sizeof(*place));
		if (!place)
			return -ENOMEM;
		*place = i;
	}
	return 0;
}

/* Turns a row's key into that of its group. Returns false if the page has no use for the row. */
static bool find_group(const struct description *description, union row_key *key)
{
	const size_t *place;

	if (description->party_places[key->party] > description->level->parties)
		key->party = PARTY_OTHERS;
	if (key->table == TABLE_FILES) {
		key->item = description->file_places[key->item];
		key->item = key->item > description->level->files ? FILE_OTHERS : key->item;
		return true;
	}
	if (key->table != TABLE_STACK)
		return key->table == TABLE_WAITS || description->is_listed[key->device];
	place = map_get(&description->stack_places, stack_key(key->item, key->device));
	key->item = place ? *place : 0;
	return place;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return COMPARE(a->group.number, b->group.number) ?: COMPARE(a->row->key, b->row->key);
}

static void group_rows(struct description *description)
{
	const struct map *rows = &description->sliced->slices.rows;

	description->member_count = 0;
	for (size_t i = 0; i < rows->capacity; i++) {
		struct member member = { { .number = rows->slots[i].key }, rows->slots[i].value };

		if (member.row && find_group(description, &member.group))
			description->members[description->member_count++] = member;
	}
	qsort(description->members, description->member_count, sizeof(*description->members),
	      compare_members);
}

static int note_slow_example(void *arg, const uint64_t *fields)
{
	struct description *description = arg;
	struct slow_examples *slow = &description->slow;

	if (array_reserve(slow->list, slow->capacity, slow->count + 1))
		return -ENOMEM;
	slow->list[slow->count++] =
		(struct slow_example){ fields[EXAMPLE_ID], (int64_t)fields[EXAMPLE_LATENCY],
				       (int64_t)(fields[EXAMPLE_START] + fields[EXAMPLE_LATENCY]),
				       description->group };
	if (description->group.table != TABLE_IO || !fields[EXAMPLE_ERRNO])
		return 0;
	return tree_put(description->errors, format_label("%d", (int)fields[EXAMPLE_ERRNO]).text,
			json_string(strerror((int)fields[EXAMPLE_ERRNO])));
}

static struct slice_plan plan_group(struct description *description)
{
	bool is_brief =
		description->group.table == TABLE_IO &&
		!device_has_charts(description->document->devices[description->group.device]);

	return (struct slice_plan){ .edges_ns = description->edges.list,
				    .edge_count = description->edges.count,
				    .bucket_group = description->level->bucket_group,
				    .measures = is_brief ? OVERVIEW_MEASURES : UINT64_MAX,
				    .max_examples = is_brief ? 0 : description->level->examples,
				    .visit_example = note_slow_example,
				    .arg = description };
}

static const char *label_of(const struct description *description, size_t device)
{
	return device == NO_DEVICE ? NULL : info_device(description->sliced->info, device)->label;
}

static json_t *describe_row(const struct description *description, const struct slice_text *text)
{
	union row_key key = description->group;
	union wait_item wait = { .number = key.item };
	json_t *row = json_pack("{ss ss? ss? si si sb ss%}", "table", tables[key.table].name,
				"device", label_of(description, key.device), "op",
				key.op == NO_OP ? NULL : op_names[key.op], "party", (int)key.party,
				"item", (int)key.item, "is_beneath", (int)key.is_beneath, "text",
				text->bytes, text->length);

	if (key.table == TABLE_WAITS) {
		tree_add(&row, "reason", json_string(reason_names[wait.reason]));
		tree_add(&row, "is_kernel", json_boolean(wait.is_kernel));
		tree_add(&row, "upper", name_json(label_of(description, wait.upper)));
	}
	return row;
}

/* Returns 0 if the rows fit with about `slice_count` slices, or -E2BIG, or -ENOMEM. */
static int attempt(struct description *description, size_t slice_count)
{
	const struct slice_row **rows = calloc(description->member_count + 1, sizeof(*rows));
	int result = edges_choose(&description->edges, description->sliced,
				  tree_at(description->document->root, "findings"), slice_count);
	struct slice_text text = { 0 };
	size_t bytes = 0;

	json_decref(description->rows);
	description->rows = json_array();
	description->slow.count = 0;
	for (size_t at = 0; rows && !result && at < description->member_count;) {
		struct slice_plan plan;
		size_t count = 0;

		description->group = description->members[at].group;
		for (; at < description->member_count &&
		       description->members[at].group.number == description->group.number;
		     at++)
			rows[count++] = description->members[at].row;
		plan = plan_group(description);
		text.length = 0;
		result =
			time_slices_add_up(&description->sliced->slices, rows, count, &plan, &text);
		if (text.length)
			tree_append(&description->rows, describe_row(description, &text));
		bytes += text.length + BYTES_PER_ROW;
		if (!result && bytes > description->max_bytes && slice_count > 1)
			result = -E2BIG;
	}
	result = rows && description->rows ? result : -ENOMEM;
	free(text.bytes);
	free(rows);
	return result;
}

/* Leaves the description with the best attempt that fits. */
static int fit(struct description *description)
{
	size_t slice_count = MAX_SLICES;
	int result = -E2BIG;

	for (size_t i = 0; result == -E2BIG && i < ARRAY_SIZE(levels); i++) {
		description->level = &levels[i];
		group_rows(description);
		result = attempt(description, levels[i].min_slices);
	}
	if (result == -ENOMEM)
		return result;
	if (result)
		slice_count = description->level->min_slices / 2;
	while ((result = attempt(description, slice_count)) == -E2BIG)
		slice_count /= 2;
	return result;
}

static json_t *describe_names(const char *const *names)
{
	json_t *array = json_array();

	for (; *names; names++)
		tree_append(&array, json_string(*names));
	return array;
}

static json_t *describe_tables(void)
{
	json_t *object = json_object();

	for (size_t i = 0; i < TABLE_COUNT; i++)
		tree_add(&object, tables[i].name,
			 json_pack("{so so}", "measures", describe_names(tables[i].measures),
				   "fields", describe_names(tables[i].fields)));
	return object;
}

static json_t *describe_parties(const struct description *description)
{
	json_t *array = json_pack("[{ss}]", "title", "(others)");

	for (size_t i = 1; i < description->sliced->party_count; i++) {
		const struct party *party = description->sliced->parties[i].party;

		tree_append(&array,
			    json_pack("{ss ss sb}", "title", party_title(party).text, "name",
				      party->name, "is_leading",
				      description->party_places[i] <= description->level->parties));
	}
	return array;
}

static json_t *describe_file(const struct trace_info *info, size_t number)
{
	const struct file_index *index = meta_file_index(info->meta);
	struct file_usage usage = { MIN(number, KIND_FILE),
				    number < KIND_FILE ? NULL : &index->files[number - KIND_FILE] };

	return json_pack("{ss so}", "title", file_usage_title(&usage), "holders",
			 name_json(file_usage_holders(&usage, index).text));
}

static json_t *describe_files(const struct description *description)
{
	const struct report_slices *sliced = description->sliced;
	json_t *array = json_pack("[{ss}]", "title", "(other files)");

	for (size_t place = 1; place <= description->level->files; place++)
		for (size_t i = 1; i < sliced->file_count; i++)
			if (description->file_places[i] == place)
				tree_append(&array, describe_file(sliced->info,
								  sliced->files[i].usage_number));
	return array;
}

static json_t *describe_devices(const struct description *description)
{
	const struct trace_info *info = description->sliced->info;
	json_t *array = json_array();
	const json_t *device;
	size_t i;

	json_array_foreach(tree_at(description->document->root, "devices"), i, device)
		if (description->is_listed[find_device(info, tree_string(device, "device"))->index])
			tree_append(&array, tree_pick(device, NAMES("device", "name",
								    "completions_recorded", )));
	return array;
}

static json_t *describe_stack(const json_t *stack)
{
	json_t *array = json_array();

	for (size_t i = 0; i < MIN(json_array_size(stack), MAX_HTML_ROWS); i++)
		tree_append(&array,
			    tree_pick(json_array_get(stack, i), NAMES("device", "depth", )));
	return array;
}

/* A percentile is the middle of its group, whose buckets are at most 1/64 of their value wide. */
static json_t *describe_notes(const struct description *description)
{
	unsigned kept = description->sliced->slices.bucket_group;
	unsigned shown = description->level->bucket_group;
	unsigned buckets_off = shown / 2 + (kept != shown ? kept / 2 : 0);
	size_t examples = description->level->examples;

	return json_pack(
		"{so so}", "percentiles",
		buckets_off
			? json_sprintf("To keep the page small, percentiles are rounded by up to "
				       "%u%%.",
				       (100 * buckets_off + 63) / 64)
			: json_null(),
		"slowest",
		examples < MAX_SLICE_EXAMPLES
			? json_sprintf(
				  "Each slice keeps only the slowest %zu of each process and "
				  "operation, so slower ones than the last rows may be missing.",
				  examples)
			: json_null());
}

static json_t *describe_edges(const struct edges *edges)
{
	json_t *array = json_array();

	for (size_t i = 0; i < edges->count; i++)
		tree_append(&array, json_integer(edges->list[i]));
	return array;
}

static json_t *describe_all(struct description *description)
{
	const json_t *root = description->document->root;
	const struct tree_member members[] = {
		{ "edges_ns", describe_edges(&description->edges) },
		{ "notes", describe_notes(description) },
		{ "devices", describe_devices(description) },
		{ "parties", describe_parties(description) },
		{ "files", describe_files(description) },
		{ "stack", describe_stack(tree_at(root, "stack")) },
		{ "errors", json_incref(description->errors) },
		{ "spans", describe_names(NAMES(REPORT_TIMES(KEY_OF) REPORT_STAGES(KEY_OF))) },
		{ "tables", describe_tables() },
		{ "rows", json_incref(description->rows) },
		{ "explain_command", command_line(description->sliced->info, "explain", "") },
		{ "to_explain", slow_examples_choose(&description->slow, root) },
	};

	return tree_object_of(members);
}

int slices_describe(const void *state, struct report_document *document)
{
	const struct report_slices *sliced = state;
	const struct trace_totals *totals = sliced->info->totals;
	struct description description = {
		.sliced = sliced,
		.document = document,
		.max_bytes = totals->has_waits || totals->has_call_stacks
				     ? MAX_PAGE_BYTES_WITH_WAITS
				     : MAX_PAGE_BYTES,
		.errors = json_object(),
		.is_listed = calloc(info_device_count(sliced->info) + 1, sizeof(bool)),
		.members = calloc(sliced->slices.rows.count + 1, sizeof(struct member)),
	};
	int result = description.is_listed && description.members ? 0 : -ENOMEM;

	rank_parties_and_files(&description);
	result = result ?: list_devices(&description);
	result = result ?: fit(&description);
	result = result ?: tree_put(document->root, "slices", describe_all(&description));
	json_decref(description.rows);
	json_decref(description.errors);
	free(description.slow.list);
	free(description.edges.list);
	free(description.members);
	free(description.is_listed);
	map_free(&description.stack_places, free);
	return result;
}
