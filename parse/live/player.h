/*
 * Reads a trace on a thread of its own, so that a silent pipe never holds up a key. A stored trace
 * is played at a chosen speed. A pipe is read as fast as it comes, and only its latest frame is
 * kept.
 */
#pragma once

#include "analyze/analysis.h"
#include "analyze/views/live/live.h"

#define MIN_SPEED (1.0 / 64)
#define MAX_SPEED 1024.0

/* Measures how far the frames of a pipe have fallen behind the clock. Zero this before use. */
struct lag {
	bool has_begun;
	int64_t least_ns; /* the least that the clock has been ahead of a frame's time */
};

/* Call this as each frame arrives. Returns how late it is, or 0 if that is too little to tell. */
int64_t lag_measure(struct lag *lag, const struct live_frame *frame);

struct playback {
	double speed;
	bool is_paused;
	unsigned steps; /* frames to show in spite of the pause */
};

struct player_status {
	bool has_ended;
	bool has_failed;
	int64_t behind_ns; /* not 0 if it cannot keep up */
	int64_t silent_ns; /* how long a pipe's next frame is overdue, or 0 */
};

struct player;

/* `view` lacks its `deliver`. `stop` is the flag that the analysis was opened with. */
int player_start(struct player **player, struct analysis *analysis, struct live_options view,
		 struct playback playback, volatile sig_atomic_t *stop);
/* The playback's steps are added to those that are still to be taken. */
void player_control(struct player *player, struct playback playback);
/* Returns the latest frame, which the caller frees, or NULL if there is no new one. */
struct live_frame *player_take(struct player *player, struct player_status *status);
/* Stops and frees the player. Returns the failure of its pass, if any. */
int player_end(struct player *player, struct error *error);
