#include "analyze/views/iostat/iowait.h"

#include <math.h>
#include <stdlib.h>

#include "formats/context/samples.h"

struct iowait {
	struct samples *samples;
	double waited_ticks, passed_ticks;
};

struct iowait *iowait_open(struct meta *meta)
{
	struct iowait *iowait = calloc(1, sizeof(*iowait));

	if (iowait && !(iowait->samples = samples_open(meta, SAMPLE_WITHOUT_THREADS))) {
		free(iowait);
		return NULL;
	}
	return iowait;
}

void iowait_free(struct iowait *iowait)
{
	if (iowait)
		samples_free(iowait->samples);
	free(iowait);
}

static int add_sample(void *arg, const struct sample *sample, double share)
{
	struct iowait *iowait = arg;

	iowait->waited_ticks += share * (double)sample->iowait_ticks;
	iowait->passed_ticks += share * (double)sample->cpu_ticks;
	return 0;
}

double iowait_percent(struct iowait *iowait, uint64_t from_ns, uint64_t to_ns)
{
	if (!iowait)
		return NAN;
	iowait->waited_ticks = iowait->passed_ticks = 0;
	samples_visit(iowait->samples, from_ns, to_ns, add_sample, iowait);
	return iowait->passed_ticks > 0 ? 100 * iowait->waited_ticks / iowait->passed_ticks : NAN;
}
