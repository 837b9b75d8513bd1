/* An instance is our private ftrace buffer with its tracepoints. It stops at once if iocap dies. */
#pragma once

#include "capture/ftrace/schema.h"
#include "capture/system/targets.h"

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
/* Makes the kernel filter out other disks' events. If it can't, the decoder still does. */
void instance_filter_disks(struct instance *instance);

/* Returns a non-blocking descriptor that gives one sub-buffer at each read, or a negative errno. */
int instance_open_cpu(struct instance *instance, uint32_t cpu);
/* Returns how many events the CPU has lost so far. */
uint64_t instance_lost_events(struct instance *instance, uint32_t cpu);

/* These find tracefs, and manage the instances that any iocap has made in it. */

#define INSTANCE_NAME_BYTES 200

/* `path` is where tracefs or debugfs is mounted, or NULL to look. This never mounts anything. */
int tracefs_locate(const char *path, struct error *error);
/* Explains why `doing` ("create an instance") failed with errno `code`, and returns -code. */
int tracefs_failure(struct error *error, int code, const char *doing);
/* Returns one more than the highest CPU number that may ever record, offline CPUs included. */
size_t tracefs_cpu_count(void);

/* The name has the form "iocap-PID-ATTEMPT+sda+sdb". */
void instance_name(char name[static INSTANCE_NAME_BYTES], int attempt,
		   const struct targets *targets);
/* Removes the instances whose iocap has died. Returns how many. */
int instances_remove_stale(void);
/* Switches off the instances that trace any target, which ends their iocaps. Returns how many. */
int instances_stop(const struct targets *targets);
