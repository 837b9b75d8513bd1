/*
 * What iocap stored beside a trace: NAME.meta.json, and through it the side files. None of it is
 * required, so nothing here fails: what cannot be used is a warning. Every call takes a NULL meta.
 * A `clock_ns` is on the trace's own clock, as in struct event.
 */
#pragma once

#include <jansson.h>

#include "base/warnings.h"
#include "formats/event.h"
#include "formats/trace.h"

struct meta;

/* Returns NULL if nothing is usable. `base_path` may be NULL. The meta keeps `warnings`. */
struct meta *meta_open(const char *base_path, struct warnings *warnings);
/* Is like meta_open(), for the files that were attached to a pipe. The trace must outlive the meta.
 */
struct meta *meta_open_attached(const struct trace *trace, struct warnings *warnings);
/* Takes up the final meta file, which a pipe brings only at its end. */
void meta_refresh(struct meta *meta);
void meta_free(struct meta *meta);
/* Lets `rewrite` change the meta file's document now, and each record as it is read. */
void meta_rewrite(struct meta *meta, void (*rewrite)(void *arg, json_t *record), void *arg);

/*
 * Given the trace's first batch, tells whether the meta is of the same capture, and warns if not.
 * Ask before any other use: blktrace replaces a trace and leaves these files as they were.
 */
bool meta_fits_trace(const struct meta *meta, const struct event *events, size_t count);

/* Returns the device's object in NAME.meta.json, or NULL. */
const json_t *meta_device(const struct meta *meta, uint32_t device);
/* Returns a sanitized "sda1", or "vg-root" for a dm device that has a name, or else NULL. */
const char *meta_device_name(const struct meta *meta, uint32_t device);
/* Returns the kernel's own name, such as "dm-0", sanitized, or else NULL. */
const char *meta_device_kernel_name(const struct meta *meta, uint32_t device);
/* Turns a place on a partition into the same place on its disk. Any other stays as it is. */
void meta_place_on_disk(const struct meta *meta, uint32_t *device, uint64_t *sector);

/* Returns the path of a swap area that lies on the device, at any depth, or NULL. */
const char *meta_swap_on(const struct meta *meta, uint32_t device);
/* Tells whether the sector is in a swap partition or device. Where a swap file lies is unknown. */
bool meta_is_swap(const struct meta *meta, uint32_t device, uint64_t sector);

/* Returns the thread group that `pid` was in at about that time, or 0 if unknown. */
uint32_t meta_thread_group(struct meta *meta, uint32_t pid, uint64_t clock_ns);

/* Returns the time up to which every event was recorded, or 0 if unknown or if a mask applied. */
uint64_t meta_recorded_until(const struct meta *meta);

/* Gets the captured machine's seconds east of UTC. Returns false if unknown. */
bool meta_utc_offset(const struct meta *meta, int32_t *offset_s);

/* These tell whether the capture sampled processes and CPUs, and whether it listed open files. */
bool meta_has_samples(const struct meta *meta);
bool meta_has_files(const struct meta *meta);
/* Tells whether the samples cover pressure, swap and cgroups, as those of release 0.1.0 do not. */
bool meta_has_resources(const struct meta *meta);

/* Returns NAME.meta.json, which the meta owns, or NULL. It is sanitized but may have any shape. */
const json_t *meta_document(const struct meta *meta);
