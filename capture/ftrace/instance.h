/* A private ftrace instance that records block tracepoints. If iocap dies, it stops at once. */
#pragma once

#include "capture/ftrace/schema.h"
#include "capture/targets.h"

struct instance;

struct instance_options {
	const struct targets *targets; /* must outlive the instance */
	uint32_t mask;                 /* of categories; tracepoints that can't match stay off */
	bool plugs;
	size_t buffer_kib;     /* for each CPU */
	unsigned wake_percent; /* how full a buffer is when its reader wakes */
};

/* Call tracefs_locate() first. The instance is made with recording switched off. */
int instance_create(struct instance **instance, const struct instance_options *options,
		    struct error *error);
/* Close the CPUs' descriptors first. */
void instance_free(struct instance *instance);

const struct schema *instance_schema(const struct instance *instance);
size_t instance_subbuffer_bytes(const struct instance *instance);

int instance_switch(struct instance *instance, bool on, struct error *error);
bool instance_is_on(struct instance *instance);
/* Has the kernel leave out other disks' events. If it can't, the decoder still does. */
void instance_filter_disks(struct instance *instance);

/* A descriptor that gives one sub-buffer at each read and never blocks, or a negative errno. */
int instance_open_cpu(struct instance *instance, uint32_t cpu);
/* All the events that the CPU has lost so far. */
uint64_t instance_lost_events(struct instance *instance, uint32_t cpu);
