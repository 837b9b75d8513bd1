#include "analyze/context/iowait.h"

#include <math.h>
#include <stdlib.h>

#include "formats/context/samples.h"

struct iowait {
	struct samples *samples;
	const struct sample *current; /* the oldest that a later interval can overlap */
};

struct iowait *iowait_open(struct meta *meta)
{
	struct iowait *iowait = calloc(1, sizeof(*iowait));

	if (!iowait)
		return NULL;
	iowait->samples = samples_open(meta, SAMPLE_WITHOUT_THREADS);
	iowait->current = samples_next(iowait->samples);
	if (!iowait->current) {
		iowait_close(iowait);
		return NULL;
	}
	return iowait;
}

void iowait_close(struct iowait *iowait)
{
	if (iowait)
		samples_close(iowait->samples);
	free(iowait);
}

double iowait_percent(struct iowait *iowait, uint64_t from_ns, uint64_t to_ns)
{
	double waited = 0, passed = 0;

	while (iowait && iowait->current) {
		const struct sample *sample = iowait->current;
		double share = sample_share(sample, from_ns, to_ns);

		waited += share * (double)sample->iowait_ticks;
		passed += share * (double)sample->cpu_ticks;
		if (sample->to_ns >= to_ns)
			break;
		iowait->current = samples_next(iowait->samples);
	}
	return passed > 0 ? 100 * waited / passed : NAN;
}
