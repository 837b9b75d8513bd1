#include "parse/live/player.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"

/* iocap holds events back for a moment, to put them in order. */
#define MAX_USUAL_LAG_NS (3 * NS_PER_S)
/* The clocks of two machines drift apart by less than this part of the time that passes. */
#define DRIFT_DIVISOR 1000
#define MAX_PLAYBACK_DEBT_NS NS_PER_S

struct player {
	struct analysis *analysis;
	struct live_options options;
	volatile sig_atomic_t *stop;
	void *view;
	pthread_t thread;
	int result;
	struct error error;
	struct lag lag;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct playback playback;
	struct player_status status;
	struct live_frame *frame; /* that nobody has taken yet */
	int64_t shown_ns;         /* when the latest frame was due or came; 0 before the first */
	size_t warning_count;     /* as of that frame */
	bool is_ending;
};

int64_t lag_measure(struct lag *lag, const struct live_frame *frame)
{
	int64_t ahead_ns = clock_ns(CLOCK_MONOTONIC) - frame->end_ns;
	int64_t drift_ns = (frame->end_ns - frame->start_ns) / DRIFT_DIVISOR;

	lag->least_ns = lag->has_begun ? MIN(lag->least_ns + drift_ns, ahead_ns) : ahead_ns;
	lag->has_begun = true;
	return ahead_ns - lag->least_ns > MAX_USUAL_LAG_NS ? ahead_ns - lag->least_ns : 0;
}

/* Waits until a stored trace's frame is to be shown. One long silence plays as one interval. */
static void await_turn(struct player *player)
{
	struct playback *playback = &player->playback;

	while (!player->is_ending && player->shown_ns && !playback->steps) {
		double length_ns = MIN((double)player->options.interval_ns / playback->speed, 1e18);
		int64_t now_ns = clock_ns(CLOCK_MONOTONIC), due_ns = player->shown_ns + length_ns;

		if (playback->is_paused) {
			pthread_cond_wait(&player->changed, &player->lock);
			player->shown_ns = clock_ns(CLOCK_MONOTONIC);
		} else if (now_ns < due_ns) {
			pthread_cond_timedwait(
				&player->changed, &player->lock,
				&(struct timespec){ due_ns / NS_PER_S, due_ns % NS_PER_S });
		} else {
			player->shown_ns = MAX(due_ns, now_ns - MAX_PLAYBACK_DEBT_NS);
			player->status.behind_ns = player->shown_ns - due_ns;
			return;
		}
	}
	playback->steps -= player->shown_ns && playback->steps;
	player->shown_ns = clock_ns(CLOCK_MONOTONIC);
	player->status.behind_ns = 0;
}

static int deliver(void *arg, struct live_frame *frame)
{
	struct player *player = arg;
	bool is_ending;

	pthread_mutex_lock(&player->lock);
	if (player->options.is_pipe) {
		player->status.behind_ns = lag_measure(&player->lag, frame);
		player->shown_ns = clock_ns(CLOCK_MONOTONIC);
	} else {
		await_turn(player);
	}
	live_frame_free(player->frame);
	player->frame = frame;
	is_ending = player->is_ending;
	if (!is_ending)
		player->warning_count = analysis_info(player->analysis)->warnings->count;
	pthread_mutex_unlock(&player->lock);
	return is_ending ? -ECANCELED : 0;
}

static void *play(void *arg)
{
	struct player *player = arg;
	int result;

	/* The view sets the pace, so the trace is stepped rather than tracked ahead of it. */
	do
		result = analysis_step(player->analysis, &player->error);
	while (result > 0);
	result = result ?: live_view.finish(player->view);
	pthread_mutex_lock(&player->lock);
	/* The user cut the trace short, so what that caused is no failure and needs no warning. */
	if (*player->stop || player->is_ending)
		analysis_info(player->analysis)->warnings->count = player->warning_count;
	else
		player->result = result;
	player->status = (struct player_status){ true, player->result < 0 };
	pthread_mutex_unlock(&player->lock);
	return NULL;
}

static void player_free(struct player *player)
{
	if (player->view)
		live_view.free(player->view);
	live_frame_free(player->frame);
	pthread_cond_destroy(&player->changed);
	free(player);
}

/* The screen's thread must be the one that ncurses's signal handlers run on. */
static int start_thread(struct player *player)
{
	sigset_t blocked, before;
	int result;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGWINCH);
	sigaddset(&blocked, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	result = -pthread_create(&player->thread, NULL, play, player);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return result;
}

int player_start(struct player **started, struct analysis *analysis, struct live_options view,
		 struct playback playback, volatile sig_atomic_t *stop)
{
	struct player *player = malloc(sizeof(*player));
	pthread_condattr_t attributes;
	int result;

	if (!player)
		return -ENOMEM;
	view.deliver = deliver;
	view.arg = player;
	*player = (struct player){ analysis, view, stop, .lock = PTHREAD_MUTEX_INITIALIZER,
				   .playback = playback };
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&player->changed, &attributes);
	pthread_condattr_destroy(&attributes);
	player->view = live_create(analysis_info(analysis), &view);
	result = player->view ? analysis_add_view(analysis, &live_view.ops, player->view) : -ENOMEM;
	result = result ?: start_thread(player);
	if (result)
		player_free(player);
	else
		*started = player;
	return result;
}

void player_control(struct player *player, struct playback playback)
{
	pthread_mutex_lock(&player->lock);
	playback.steps += player->playback.steps;
	if (playback.speed != player->playback.speed && player->shown_ns)
		player->shown_ns = clock_ns(CLOCK_MONOTONIC);
	player->playback = playback;
	pthread_cond_signal(&player->changed);
	pthread_mutex_unlock(&player->lock);
}

struct live_frame *player_take(struct player *player, struct player_status *status)
{
	struct live_frame *frame;
	int64_t late_ns;

	pthread_mutex_lock(&player->lock);
	frame = player->frame;
	player->frame = NULL;
	*status = player->status;
	late_ns = clock_ns(CLOCK_MONOTONIC) - player->shown_ns - player->options.interval_ns;
	if (player->options.is_pipe && player->shown_ns && !status->has_ended &&
	    late_ns > MAX_USUAL_LAG_NS)
		status->silent_ns = late_ns;
	pthread_mutex_unlock(&player->lock);
	return frame;
}

int player_end(struct player *player, struct error *error)
{
	int result;

	pthread_mutex_lock(&player->lock);
	player->is_ending = true;
	*player->stop = SIGTERM;
	pthread_cond_signal(&player->changed);
	pthread_mutex_unlock(&player->lock);
	pthread_join(player->thread, NULL);
	result = player->result;
	if (result)
		*error = player->error;
	player_free(player);
	return result;
}
