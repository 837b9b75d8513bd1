/* What is usual on a device just now, so that a stalled request is known as soon as it ends. */
#pragma once

#include "analyze/views/findings/evidence/sighting.h"

#define STALL_MIN_NS (100 * NS_PER_MS)
#define STALL_WARNING_NS (250 * NS_PER_MS)
#define STALL_CRITICAL_NS NS_PER_S
#define STALL_FACTOR 20
/* A missing C is weaker evidence than a late one, for blktrace drops events without a mark. */
#define HANG_MIN_NS NS_PER_S
/* Below this, two requests that lost events made into one are likelier than a stall. */
#define BEYOND_DOUBT_NS (5 * NS_PER_S)

/* Zeroed to begin with. A usual time is 0 until there is one. */
struct pace {
	int64_t last_completion_ns;
	int64_t usual_gap_ns; /* between completions, while there is work */
	int64_t usual_ns[CLASS_COUNT];
	/* The latest long time without a completion, and the usual gap before it. */
	int64_t silence_start_ns, silence_end_ns, gap_before_silence_ns;
	/* When the device had the latest discard that took STALL_MIN_NS or more. */
	int64_t discard_issued_ns, discard_ended_ns;
};

/* Sets TRAITS_STALLED, and what goes with them, on a request that took STALL_MIN_NS or more. */
void pace_judge(const struct pace *pace, struct sighting *sighting);
/* Judges one that has completed, and remembers it if it may explain the wait of others. */
void pace_complete_slow(struct pace *pace, struct sighting *sighting);

/* A moving mean that one wild value can raise by only a fifth. */
static inline void pace_learn(int64_t *usual_ns, int64_t value_ns)
{
	int64_t step_ns = (value_ns - *usual_ns) / 16;

	*usual_ns = *usual_ns ? *usual_ns + MIN(step_ns, *usual_ns / 5 + 1) : value_ns;
}

static inline void pace_notice_silence(struct pace *pace, int64_t now_ns)
{
	if (likely(now_ns - pace->last_completion_ns < STALL_MIN_NS))
		return;
	pace->silence_start_ns = pace->last_completion_ns;
	pace->silence_end_ns = now_ns;
	pace->gap_before_silence_ns = pace->usual_gap_ns;
}

static inline void pace_complete(struct pace *pace, struct sighting *sighting)
{
	int64_t now_ns = sighting->request->ended_ns, latency_ns = sighting->latency_ns;

	pace_notice_silence(pace, now_ns);
	if (unlikely(latency_ns >= STALL_MIN_NS))
		pace_complete_slow(pace, sighting);
	if (likely(latency_ns != TIME_ABSENT)) {
		pace_learn(&pace->usual_gap_ns, MIN(now_ns - pace->last_completion_ns, latency_ns));
		pace_learn(&pace->usual_ns[sighting->class], latency_ns);
	}
	pace->last_completion_ns = now_ns;
}
