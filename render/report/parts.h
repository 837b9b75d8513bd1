/* The parts of the text report. Each prints nothing where it has nothing to say. */
#pragma once

#include "analyze/stats/figures.h"
#include "analyze/views/report/reading.h"
#include "render/prose.h"

/* Of the whole report. */
void render_findings(struct output *output, const json_t *root);
void render_overview(struct output *output, const json_t *root);
void render_capture(struct output *output, const json_t *root);
void render_dirtiers(struct output *output, const json_t *root);
void render_files(struct output *output, const json_t *root);
void render_stack(struct output *output, const json_t *root);

/* Of one device. */
void render_queue_settings(struct output *output, const json_t *device);
void render_load(struct output *output, const json_t *device);
void render_latency(struct output *output, const json_t *device);
void render_stages(struct output *output, const json_t *device);
void render_histogram(struct output *output, const json_t *device);
void render_merges(struct output *output, const json_t *device);
void render_seeks(struct output *output, const json_t *device);
void render_processes(struct output *output, const json_t *device);
void render_delays(struct output *output, const json_t *root, const json_t *device);
void render_slowest(struct output *output, const json_t *root, const json_t *device);
void render_unfinished(struct output *output, const json_t *root, const json_t *device);
void render_accounting(struct output *output, const json_t *device);

/* A row under "count min mean p50 p90 p99 p99.9 max", unless the summary is empty. */
void render_summary(struct output *output, const char *label, const char *unit,
		    const json_t *summary);
void render_summary_header(struct output *output);
