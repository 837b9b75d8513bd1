#include "analyze/views/findings/evidence/load.h"

const char *const class_plurals[CLASS_COUNT] = {
	[CLASS_READ] = "reads",
	[CLASS_SYNC_WRITE] = "synchronous writes",
	[CLASS_FLUSHED_WRITE] = "flushing writes",
	[CLASS_BACKGROUND] = "background writes",
	[CLASS_DISCARD] = "discards",
	[CLASS_COMMAND] = "flushes and commands",
};

void load_add(struct load *load, const struct load *other)
{
	load->count += other->count;
	load->sectors += other->sectors;
	load->sequential += other->sequential;
	load->depth += other->depth;
	load->latency_ns += other->latency_ns;
	load->queue_ns += other->queue_ns;
	load->service_ns += other->service_ns;
	load->flush_ns += other->flush_ns;
	load->longest_ns = MAX(load->longest_ns, other->longest_ns);
}

struct load load_means(const struct load *load)
{
	double each = load->count ? 1 / load->count : 0;

	return (struct load){
		.count = load->count,
		.sectors = load->sectors * each,
		.sequential = load->sequential * each,
		.depth = load->depth * each,
		.latency_ns = load->latency_ns * each,
		.queue_ns = load->queue_ns * each,
		.service_ns = load->service_ns * each,
		.flush_ns = load->flush_ns * each,
		.longest_ns = load->longest_ns,
	};
}

double load_level(const struct load *load, enum io_class class)
{
	double felt_ns = felt_latency(class, load->latency_ns, load->service_ns);

	if (load->count < 2 || !load->latency_ns)
		return felt_ns;
	return felt_ns * (1 - load->longest_ns / load->latency_ns) / (load->count - 1);
}
