/* The spans of a request's life that the report times, in the order of its JSON and CSV. */
#pragma once

/* Each row is X(ID, key, title). The key is also the class of its colour in page.css. */
#define REPORT_TIMES(X)                                                                            \
	X(TOTAL, "total", "Total time")                                                            \
	X(QUEUE, "queue", "Queue time")                                                            \
	X(SERVICE, "service", "Service time")                                                      \
	X(FLUSH, "flush", "Flush time")

/* Each row is X(ID, key, its name in text, its meaning, the time that it is part of). */
#define REPORT_STAGES(X)                                                                           \
	X(Q2G, "q2g", "get a request", "submitted, until it had a request", QUEUE)                 \
	X(G2I, "g2i", "to the queue", "until it entered the queue", QUEUE)                         \
	X(I2D, "i2d", "in the queue", "in the queue, until issued", QUEUE)                         \
	X(G2D, "g2d", "direct issue", "issued without entering the queue", QUEUE)                  \
	X(D2C, "d2c", "in the device", "in the device", SERVICE)                                   \
	X(Q2M, "q2m", "to a merge", "submitted, until it merged", QUEUE)                           \
	X(M2D, "m2d", "merge to issue", "merged, until issued", QUEUE)                             \
	X(Q2C, "q2c", "the whole bio", "the whole life of a bio", TOTAL)

#define SPAN_ID(id, ...) SPAN_##id,

enum latency_span {
	REPORT_TIMES(SPAN_ID) REPORT_STAGES(SPAN_ID) SPAN_COUNT
};
