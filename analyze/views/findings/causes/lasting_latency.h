/* Latency that lasts for most of a trace, and where its time goes. */
#pragma once

#include "analyze/views/findings/kind.h"

/* The phases in which one class was slow. */
struct lasting_latency {
	enum io_class class;
	struct phase slow;
	struct load mean;
};

/*
 * Finds the class that was slower than `limit_ns` for half of its time or more, mostly in that
 * seat. Of several it takes the one that lost most time; background writes count only if no other
 * does.
 */
bool lasting_latency_find(const struct phases *phases, enum seat seat, double limit_ns,
			  struct lasting_latency *worst);
/* Adds its finding, with the load and the baseline as evidence. NULL without memory. */
struct finding *lasting_latency_report(struct inquiry *inquiry,
				       const struct lasting_latency *lasting, bool hurts);
