/* Describes the tree of devices that I/O came through, and the time that each layer added. */
#include <math.h>
#include <stdlib.h>

#include "analyze/views/report/sections.h"
#include "base/index_array.h"
#include "base/map.h"
#include "render/tree.h"

#define MAX_STACK_DEPTH 32

/* Counts the requests that a device completed for one source. */
struct flow {
	struct flow *next; /* This is the next flow from the same upper device. */
	const struct device *partition, *device;
	uint64_t requests;
	uint64_t timed;
	double latency_ns;
};

struct layer {
	struct flow *below, **last_below;
	/* This holds each bio's time, less that of the traced layers beneath. */
	struct histogram added;
	bool has_upper;
};

struct stack {
	const struct filter *filter;
	const struct trace_devices *devices;
	struct index_array layers;
	/* A flow's key is made of the indexes of its three devices. */
	struct map flows;
	/* These count the requests that no traced device above has counted. */
	uint64_t requests[OP_DISCARD + 1];
	uint64_t sectors[OP_DISCARD + 1];
};

static struct layer *layer_of(struct stack *stack, const struct device *device)
{
	return index_array_get(&stack->layers, device->index, sizeof(struct layer));
}

static struct flow *add_flow(struct stack *stack, uint64_t key, const struct request *request)
{
	const struct device *upper = request->origin.upper;
	struct layer *lower = layer_of(stack, request->device), *above = layer_of(stack, upper);
	struct flow *flow = map_get_or_add(&stack->flows, key, sizeof(*flow));

	if (!lower || !above || !flow)
		return NULL;
	flow->partition = request->origin.partition;
	flow->device = request->device;
	*(above->below ? above->last_below : &above->below) = flow;
	above->last_below = &flow->next;
	lower->has_upper = true;
	return flow;
}

static struct flow *flow_of(struct stack *stack, const struct request *request)
{
	const struct origin *origin = &request->origin;
	uint64_t key = (uint64_t)origin->upper->index << 40 |
		       (uint64_t)request->device->index << 20 |
		       (origin->partition ? origin->partition->index + 1 : 0);
	struct flow *flow = map_get(&stack->flows, key);

	return flow ? flow : add_flow(stack, key, request);
}

static int request_ended(void *arg, const struct request *request)
{
	int64_t latency_ns = request_latency(request);
	struct stack *stack = arg;
	struct flow *flow;

	if (request->outcome != OUTCOME_COMPLETED || !op_has_bios(request->op) ||
	    !filter_selects_request(stack->filter, request))
		return 0;
	if (!origin_is_counted_above(stack->filter, &request->origin) &&
	    (!request->device->is_counted_beneath || stack->filter->devices.count)) {
		stack->requests[request->op]++;
		stack->sectors[request->op] += request->sectors_done;
	}
	if (!request->origin.upper)
		return 0;
	flow = flow_of(stack, request);
	if (!flow)
		return -ENOMEM;
	flow->requests++;
	flow->timed += latency_ns != TIME_ABSENT;
	flow->latency_ns += MAX(latency_ns, 0);
	return 0;
}

static int bio_ended(void *arg, const struct bio *bio)
{
	struct stack *stack = arg;
	struct layer *layer;

	if (bio->below_ns == TIME_ABSENT || bio->outcome != OUTCOME_COMPLETED ||
	    !filter_selects_bio(stack->filter, bio))
		return 0;
	layer = layer_of(stack, bio->device);
	if (!layer)
		return -ENOMEM;
	return histogram_add(&layer->added, MAX(bio->ended_ns - bio->queued_ns - bio->below_ns, 0));
}

static int consume(void *stack, const struct batch *batch)
{
	/* Only a bio with another device beneath it counts here. */
	if (((struct stack *)stack)->devices->count == 1)
		return batch_visit(batch, stack,
				   (struct record_handlers){ .request_ended = request_ended });
	return batch_visit(
		batch, stack,
		(struct record_handlers){ .bio_ended = bio_ended, .request_ended = request_ended });
}

static void *stack_create(const struct trace_info *info)
{
	struct stack *stack = calloc(1, sizeof(*stack));

	if (!stack)
		return NULL;
	stack->filter = &info->filter;
	stack->devices = info->devices;
	return stack;
}

static json_t *describe_layer(const struct device *device, const struct layer *layer, int depth,
			      json_t *requests, int64_t mean_ns)
{
	const struct tree_member members[] = {
		{ "depth", json_integer(depth) },
		{ "device", json_string(device->label) },
		{ "name", name_json(device->name) },
		{ "traced", json_boolean(device_is_traced(device)) },
		{ "partition", json_null() },
		{ "partition_name", json_null() },
		{ "requests", requests },
		{ "mean_ns", measure_json(mean_ns) },
		{ "added_ns",
		  measure_json(layer->below ? histogram_mean(&layer->added) : mean_ns) },
	};

	return tree_object_of(members);
}

static json_t *describe_flow(const struct flow *flow, const struct layer *layer, int depth)
{
	int64_t mean_ns = flow->timed ? llround(flow->latency_ns / flow->timed) : -1;
	json_t *row =
		describe_layer(flow->device, layer, depth, count_json(flow->requests), mean_ns);

	if (flow->partition) {
		tree_add(&row, "partition", json_string(flow->partition->label));
		tree_add(&row, "partition_name", name_json(flow->partition->name));
	}
	return row;
}

/* A device under several others is expanded only once, which also ends any loop in a bad trace. */
static void list_below(const struct stack *stack, size_t index, int depth, bool *listed,
		       json_t **rows)
{
	const struct layer *layer = index_array_find(&stack->layers, index);

	if (listed[index] || depth > MAX_STACK_DEPTH)
		return;
	listed[index] = true;
	for (const struct flow *flow = layer->below; flow; flow = flow->next) {
		struct layer *lower = index_array_find(&stack->layers, flow->device->index);

		tree_append(rows, describe_flow(flow, lower, depth));
		list_below(stack, flow->device->index, depth + 1, listed, rows);
	}
}

static json_t *describe_tree(const struct stack *stack, const struct report_document *document)
{
	bool *listed = calloc(stack->layers.capacity + 1, sizeof(*listed));
	json_t *rows = listed ? json_array() : NULL;

	for (size_t i = 0; rows && i < info_device_count(document->info); i++) {
		struct layer *layer = index_array_find(&stack->layers, i);
		const json_t *top = document->devices[i];

		if (!layer || !layer->below || layer->has_upper)
			continue;
		tree_append(&rows,
			    describe_layer(info_device(document->info, i), layer, 0,
					   measure_json(tree_integer(top, "requests.completed")),
					   tree_integer(top, "latency_ns.total.mean")));
		list_below(stack, i, 1, listed, &rows);
	}
	free(listed);
	return rows;
}

static json_t *describe_totals(const struct stack *stack)
{
	const struct tree_member members[] = {
		{ "reads", count_json(stack->requests[OP_READ]) },
		{ "sectors_read", count_json(stack->sectors[OP_READ]) },
		{ "writes", count_json(stack->requests[OP_WRITE]) },
		{ "sectors_written", count_json(stack->sectors[OP_WRITE]) },
		{ "discards", count_json(stack->requests[OP_DISCARD]) },
		{ "sectors_discarded", count_json(stack->sectors[OP_DISCARD]) },
	};

	return tree_object_of(members);
}

static int describe_stack(const void *state, struct report_document *document)
{
	const struct stack *stack = state;
	int result = tree_put(document->root, "totals", describe_totals(stack));

	for (size_t i = 0; i < stack->layers.capacity; i++) {
		const struct layer *layer = stack->layers.records[i];

		if (layer && layer->added.count && document->devices[i])
			result |= tree_put(document->devices[i], "added_ns",
					   histogram_summary(&layer->added));
	}
	return result | tree_put(document->root, "stack", describe_tree(stack, document));
}

static void layer_free(void *record)
{
	histogram_free(&((struct layer *)record)->added);
}

static void stack_free(void *state)
{
	struct stack *stack = state;

	index_array_free(&stack->layers, layer_free);
	map_free(&stack->flows, free);
	free(stack);
}

const struct section stack_section = {
	.create = stack_create,
	.ops = { RECORD_BIT(BIO_ENDED) | RECORD_BIT(REQUEST_ENDED), consume },
	.describe = describe_stack,
	.free = stack_free,
};
