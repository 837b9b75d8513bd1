/* The list holds the traced devices, their partitions and volumes, and all that lies beneath. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "capture/context/context.h"
#include "formats/context/layout.h"

struct known_device {
	uint32_t number;
	char name[32]; /* as in /proc/diskstats */
	bool traced;
	bool feeds_trace; /* it is traced, or what is submitted to it reaches a device that is */
	bool is_array;    /* of md, with redundancy */
};

struct device_list {
	struct known_device *devices;
	size_t count, capacity;
};

/* These are one device's counters in /proc/diskstats. */
struct disk_counters {
	uint64_t values[DISK_COUNTERS];
	size_t count; /* 0 if the device has gone */
};

int device_list_find(struct device_list *list, int root, const uint32_t *traced, size_t count);
int device_list_copy(struct device_list *copy, const struct device_list *list);
void device_list_free(struct device_list *list);
/* Returns NULL if the device is not in the list. */
struct known_device *device_list_get(const struct device_list *list, uint32_t number);

/* Returns a new object with the device's names, size, place in the stack and queue settings. */
json_t *device_describe(const struct device_list *list, int root,
			const struct known_device *device);

/* Returns a new list of the md arrays that are syncing or degraded now, or NULL if none is. */
json_t *device_list_describe_syncing(const struct device_list *list, int root);

/* Fills one element for each device of the list. */
void device_list_read_counters(const struct device_list *list, int root,
			       struct disk_counters *counters);
/* Returns the sum of reads, writes, discards and flushes. */
uint64_t disk_counters_completed(const struct disk_counters *counters);

/* These build NAME.meta.json, and the heading that it shares with the side files. */
struct moment_reading {
	int64_t clock_ns; /* 0 if it has not come */
	int64_t wall_ns;
	struct disk_counters *disks; /* one for each device; may be NULL */
};

/* A span is one capture, or one dump of a flight recorder. */
struct capture_span {
	const struct moment_reading *moments; /* by enum context_moment */
	const struct context_losses *losses;  /* may be NULL */
	const char *dump_reason;              /* may be NULL */
};

/* Each returns a new object, or NULL without memory. */

/* Describes what does not change while iocap runs. */
json_t *describe_machine(int root, const struct context_options *options,
			 const struct device_list *devices);
/* Lists the swap areas of /proc/swaps. */
json_t *describe_swaps(int root, const struct device_list *devices);
json_t *describe_heading(enum context_file kind, const struct capture_span *span);
json_t *describe_capture(const json_t *machine, const struct capture_span *span);
