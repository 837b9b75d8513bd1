/* An instance is our private ftrace buffer with its tracepoints. It stops at once if iocap dies. */
#pragma once

#include "capture/ftrace/schema.h"
#include "capture/system/targets.h"

struct instance;

struct instance_options {
	const struct targets *targets; /* must outlive the instance */
	uint32_t mask;                 /* of categories; tracepoints that can't match stay off */
	bool plugs;
	bool is_light;         /* G stays off */
	size_t buffer_kib;     /* for each CPU */
	unsigned wake_percent; /* how full a buffer is when its reader wakes */
	bool is_side;          /* it is for the side stream, whose user enables the events */
};

/* Call tracefs_locate() first. The instance is made with recording switched off. */
int instance_create(struct instance **instance, const struct instance_options *options,
		    struct error *error);
/* Close the CPUs' descriptors first. */
void instance_free(struct instance *instance);

const struct schema *instance_schema(const struct instance *instance);
size_t instance_subbuffer_bytes(const struct instance *instance);

/* Writes to a file of the instance. `error` may be NULL. */
int instance_set(struct instance *instance, const char *file, const char *value,
		 struct error *error);
/* A kprobe outlives any instance. Those in this group are removed with this one. */
const char *instance_probe_group(const struct instance *instance);
/* Takes a line for kprobe_events. */
int instance_add_probe(struct instance *instance, const char *definition);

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
/* Returns the content of a file at the top level, which the caller frees, or NULL. */
char *tracefs_read(const char *file);
/* Returns one more than the highest CPU number that may ever record, offline CPUs included. */
size_t tracefs_cpu_count(void);

/* The name has the form "iocap-PID-ATTEMPT+sda+sdb". NULL targets give the side stream's name. */
void instance_name(char name[static INSTANCE_NAME_BYTES], int attempt,
		   const struct targets *targets);
/*
 * An instance that nobody holds open looks stale. So an iocap holds a shared lock while it creates
 * or removes its own, and an exclusive one while it removes others. `operation` is flock()'s.
 * Returns a descriptor to close, or -1. After a few seconds it goes on without the lock.
 */
int instances_lock(int operation);
void probe_group_name(char name[static INSTANCE_NAME_BYTES], int attempt);
/* Removes the probes of any iocap whose side instance has gone. */
void probes_remove_orphaned(void);
/* Removes the instances and probes whose iocap has died. Returns how many iocaps that was. */
int instances_remove_stale(void);
/* Switches off the instances that trace any target, which ends their iocaps. Returns how many. */
int instances_stop(const struct targets *targets);
