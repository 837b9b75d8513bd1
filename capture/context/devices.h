/*
 * The traced devices and their relatives: the partitions and volumes on them, and what is beneath.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "formats/context/layout.h"

struct known_device {
	uint32_t number;
	char name[32]; /* as in /proc/diskstats */
	bool traced;
	bool feeds_trace; /* it is traced, or what is submitted to it reaches a device that is */
};

struct device_list {
	struct known_device *devices;
	size_t count, capacity;
};

/* One device's line of /proc/diskstats. */
struct disk_counters {
	uint64_t values[DISK_COUNTERS];
	size_t count; /* 0 if the device has gone */
};

int device_list_find(struct device_list *list, int root, const uint32_t *traced, size_t count);
int device_list_copy(struct device_list *copy, const struct device_list *list);
void device_list_free(struct device_list *list);
/* NULL if it is not in the list. */
struct known_device *device_list_get(const struct device_list *list, uint32_t number);

/* Its names, size, place in the stack and queue settings, as a new object. */
json_t *device_describe(const struct device_list *list, int root,
			const struct known_device *device);

/* Fills one element for each device of the list. */
void device_list_read_counters(const struct device_list *list, int root,
			       struct disk_counters *counters);
/* Reads, writes, discards and flushes. */
uint64_t disk_counters_completed(const struct disk_counters *counters);
