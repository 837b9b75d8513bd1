#include "formats/context/samples.h"

#include <stdlib.h>

#include "base/array.h"
#include "formats/context/fields.h"
#include "formats/context/private.h"

#define MAX_THREADS_IN_A_SAMPLE (1 << 20)

struct samples {
	struct side_file *file;
	struct string_pool *strings;
	enum sample_detail detail;
	uint64_t start_ns; /* a flight recorder keeps samples from long before a dump's events */
	struct sample current;
	bool has_current; /* which a later span may still overlap */
	size_t thread_capacity, disk_capacity;
};

struct samples *samples_open(struct meta *meta, enum sample_detail detail)
{
	struct samples *samples = calloc(1, sizeof(*samples));

	if (!samples)
		return NULL;
	samples->detail = detail;
	samples->file = side_file_open(meta, CONTEXT_SAMPLES);
	if (!samples->file) {
		free(samples);
		return NULL;
	}
	samples->strings = &meta->strings;
	samples->start_ns = field_unsigned(json_object_get(meta->heading, "start"), "clock_ns");
	return samples;
}

void samples_free(struct samples *samples)
{
	if (!samples)
		return;
	side_file_free(samples->file);
	free(samples->current.threads);
	free(samples->current.disks);
	resources_free(&samples->current.resources);
	free(samples);
}

static bool add_thread(struct samples *samples, const json_t *record)
{
	struct sample *sample = &samples->current;
	struct thread_io *thread;

	if (sample->thread_count == MAX_THREADS_IN_A_SAMPLE ||
	    array_reserve(sample->threads, samples->thread_capacity, sample->thread_count + 1))
		return false;
	thread = &sample->threads[sample->thread_count++];
	thread->pid = (uint32_t)field_unsigned(record, "pid");
	for (int i = 0; i < IO_COUNTERS; i++)
		thread->counters[i] = field_unsigned(record, io_counter_names[i]);
	thread->major_faults = field_unsigned(record, "major_faults");
	thread->swap_bytes = field_unsigned(record, "swap_bytes");
	return true;
}

static bool add_disks(struct samples *samples, const json_t *record)
{
	const json_t *disks = json_object_get(record, "disks");
	struct sample *sample = &samples->current;

	if (array_reserve(sample->disks, samples->disk_capacity, json_array_size(disks)))
		return false;
	sample->disk_count = json_array_size(disks);
	for (size_t i = 0; i < sample->disk_count; i++) {
		const json_t *disk = json_array_get(disks, i);

		sample->disks[i] = (struct disk_state){
			.device = field_device(disk, "device"),
			.in_flight = field_unsigned(disk, "in_flight"),
			.completed = field_unsigned(disk, "completed"),
		};
	}
	return true;
}

static bool close_sample(struct sample *sample, const json_t *record)
{
	const json_t *ticks = json_object_get(record, "cpu_ticks");
	uint64_t from_ns = field_unsigned(record, "from_ns");
	uint64_t to_ns = field_unsigned(record, "to_ns");

	if (to_ns <= from_ns || from_ns < sample->to_ns)
		return false;
	sample->from_ns = from_ns;
	sample->to_ns = to_ns;
	sample->exits_missed = field_is_true(record, "exits_missed");
	sample->iowait_ticks = value_unsigned(json_array_get(ticks, CPU_IOWAIT));
	sample->cpu_ticks = 0;
	for (size_t i = 0; i < CPU_STATES; i++)
		sample->cpu_ticks += value_unsigned(json_array_get(ticks, i));
	return true;
}

static void empty_sample(struct sample *sample)
{
	sample->thread_count = 0;
	resources_free(&sample->resources);
}

static bool read_sample(struct samples *samples)
{
	const char *needed = samples->detail == SAMPLE_WITHOUT_THREADS ? "\"sample\"" : NULL;
	struct resources *resources =
		samples->detail == SAMPLE_WITH_RESOURCES ? &samples->current.resources : NULL;
	const json_t *record;

	empty_sample(&samples->current);
	while ((record = side_file_next(samples->file, needed))) {
		if (record_is(record, "io") && !add_thread(samples, record))
			side_file_reject(samples->file, "too many threads in one sample");
		if (resources && record_is(record, "cgroup") &&
		    !resources_add_cgroup(resources, record, samples->strings))
			side_file_reject(samples->file, "a cgroup has no path, or is one too many");
		if (resources && record_is(record, "growth") &&
		    !resources_add_growth(resources, record))
			side_file_reject(samples->file, "too many processes in one sample");
		if (!record_is(record, "sample"))
			continue;
		if (close_sample(&samples->current, record) && add_disks(samples, record) &&
		    (!resources || resources_close(resources, record, samples->strings)))
			return true;
		side_file_reject(samples->file, "the sample is out of order");
		empty_sample(&samples->current);
	}
	return false;
}

int samples_visit(struct samples *samples, uint64_t from_ns, uint64_t to_ns, sample_visitor *visit,
		  void *arg)
{
	int result = 0;

	while (!result && samples && (samples->has_current || read_sample(samples))) {
		const struct sample *sample = &samples->current;
		uint64_t first_ns = MAX(MAX(from_ns, samples->start_ns), sample->from_ns),
			 last_ns = MIN(to_ns, sample->to_ns);

		if (first_ns < last_ns)
			result = visit(arg, sample,
				       (double)(last_ns - first_ns) /
					       (double)(sample->to_ns - sample->from_ns));
		samples->has_current = sample->to_ns > to_ns;
		if (samples->has_current)
			break;
	}
	return result;
}
