#include "analyze/stats/periods.h"

/* The rest of a longer silence is one period, so that a damaged time cannot print for ever. */
#define MAX_PERIODS_BETWEEN_EVENTS 100000

static int64_t window_stop(const struct analysis *analysis)
{
	return MIN(analysis->filter.end_ns, INT64_MAX - 1) + 1;
}

static void open_period(struct periods *periods, int64_t from_ns)
{
	int64_t stop_ns = window_stop(periods->analysis);

	periods->begun = true;
	periods->from_ns = from_ns;
	periods->over = from_ns >= stop_ns;
	if (periods->over)
		periods->alarm_ns = INT64_MAX;
	else if (periods->interval_ns && periods->interval_ns < stop_ns - 1 - from_ns)
		periods->alarm_ns = from_ns + periods->interval_ns;
	else
		periods->alarm_ns = stop_ns;
}

/* `stop_ns` may lie past the last event, where there can still be samples. */
static struct period make_period(const struct analysis *analysis, int64_t from_ns, int64_t to_ns,
				 int64_t stop_ns)
{
	uint64_t zero_ns = tracker_totals(analysis->tracker)->zero_ns;
	bool open_start = !from_ns && analysis->options.start.kind == BOUND_OPEN;

	return (struct period){
		.from_ns = from_ns,
		.to_ns = MAX(MIN(to_ns, analysis->filter.end_ns), from_ns),
		.from_clock_ns = open_start ? 0 : zero_ns + from_ns,
		.to_clock_ns = stop_ns == INT64_MAX ? UINT64_MAX : zero_ns + MAX(stop_ns, 0),
	};
}

struct period period_of_window(const struct analysis *analysis)
{
	return make_period(analysis, analysis->filter.start_ns, analysis_window_end(analysis),
			   window_stop(analysis));
}

static int close_period(struct periods *periods, int64_t to_ns, int64_t stop_ns)
{
	struct period period = make_period(periods->analysis, periods->from_ns, to_ns, stop_ns);

	return periods->close(periods->arg, &period);
}

static int ring(void *arg, int64_t now_ns)
{
	struct periods *periods = arg;
	int result = 0;

	if (!periods->begun)
		open_period(periods, periods->analysis->filter.start_ns);
	for (int closed = 0; !result && !periods->over && now_ns >= periods->alarm_ns; closed++) {
		int64_t to_ns = periods->alarm_ns;

		if (closed == MAX_PERIODS_BETWEEN_EVENTS)
			to_ns = MIN(now_ns - (now_ns - to_ns) % periods->interval_ns,
				    window_stop(periods->analysis));
		result = close_period(periods, to_ns, to_ns);
		open_period(periods, to_ns);
	}
	return result;
}

int periods_listen(struct periods *periods, const struct analysis *analysis)
{
	periods->analysis = analysis;
	return tracker_listen(analysis->tracker,
			      &(struct tracker_listener){ .arg = periods,
							  .alarm = ring,
							  .alarm_ns = &periods->alarm_ns });
}

int periods_finish(struct periods *periods)
{
	if (!periods->begun)
		open_period(periods, periods->analysis->filter.start_ns);
	if (periods->over)
		return 0;
	return close_period(periods, analysis_window_end(periods->analysis),
			    window_stop(periods->analysis));
}
