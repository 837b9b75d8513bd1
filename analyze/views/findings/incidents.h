/* One incident trips several kinds, on several layers. These fold its findings into one. */
#pragma once

#include "analyze/views/findings/finding.h"
#include "analyze/views/findings/layers.h"

/* Folds the findings of one device, which are those from `first` on. */
void incidents_join(struct findings *findings, size_t first);
/* Folds what an upper device only passed on into the finding on the device beneath. */
int incidents_join_layers(struct findings *findings, const struct layers *layers,
			  size_t device_count);
/* Makes one finding of a kind that comes again and again on a device. */
void incidents_join_repeats(struct findings *findings);
