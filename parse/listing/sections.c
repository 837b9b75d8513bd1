#include "parse/listing/summary.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"

void sections_free(struct summary_sections *sections)
{
	for (size_t i = 0; i < sections->count; i++)
		free(sections->list[i]);
	free(sections->list);
	map_free(&sections->by_device, NULL);
	map_free(&sections->sources, free);
}

static struct summary_section *add_section(struct summary_sections *sections, const char *set,
					   uint32_t device)
{
	struct summary_section *section;

	if (array_reserve(sections->list, sections->capacity, sections->count + 1))
		return NULL;
	section = malloc(sizeof(*section));
	if (!section)
		return NULL;
	*section =
		(struct summary_section){ .set = set, .device = device, .index = sections->count };
	sections->list[sections->count++] = section;
	return section;
}

struct summary_section *sections_add_set(struct summary_sections *sections, const char *set)
{
	return add_section(sections, set, 0);
}

int sections_assign(struct summary_sections *sections, uint32_t device,
		    struct summary_section *section)
{
	if (map_get(&sections->by_device, device))
		return 0;
	return map_put(&sections->by_device, device, section);
}

static struct summary_section *section_of(struct summary_sections *sections, uint32_t device)
{
	struct summary_section *section =
		sections->only_set ? sections->only_set : map_get(&sections->by_device, device);

	if (section)
		return section;
	section = add_section(sections, NULL, device);
	return section && !sections_assign(sections, device, section) ? section : NULL;
}

int sections_add_source(struct summary_sections *sections, const struct event *event,
			struct cpu_summary **added)
{
	struct summary_section *section = section_of(sections, event->device);
	struct cpu_summary *source;

	if (sections->sources.count >= MAX_SOURCES)
		return -E2BIG;
	source = map_get_or_add(&sections->sources, source_key(event), sizeof(*source));
	if (!section || !source)
		return -ENOMEM;
	source->section = section;
	source->cpu = event->cpu;
	source->columns = source_columns(event->device, event->cpu);
	*added = source;
	return 0;
}

static int compare_sources(const void *left, const void *right)
{
	const struct cpu_summary *a = *(struct cpu_summary *const *)left,
				 *b = *(struct cpu_summary *const *)right;

	if (a->section != b->section)
		return a->section->index < b->section->index ? -1 : 1;
	return (a->cpu > b->cpu) - (a->cpu < b->cpu);
}

/* blkparse scales the KiB by 1000 to divide by milliseconds, and leaves the odd bytes unscaled. */
static uint64_t throughput(const struct summary_section *section,
			   const struct tally_amount *completed)
{
	uint64_t span_ms = section->last_ns > section->first_ns
				   ? (section->last_ns - section->first_ns) / NS_PER_MS
				   : 0;

	return span_ms ? (1000 * completed->kib + completed->odd_bytes) / span_ms : 0;
}

static void print_ending(struct output *output, const struct summary_section *section,
			 const char *title, const struct listing_tally *total)
{
	const struct tally_amount *completed = total->amounts[0][TALLY_COMPLETED];
	double missing = (double)section->missing;

	output_printf(output, "\nThroughput (R/W): %" PRIu64 "KiB/s / %" PRIu64 "KiB/s\n",
		      throughput(section, &completed[0]), throughput(section, &completed[1]));
	output_printf(output, "Events (%s): %" PRIu64 " entries\n", title, section->events);
	output_printf(output, "Skips: %" PRIu64 " forward (%" PRIu64 " - %5.1f%%)\n", section->gaps,
		      section->missing,
		      section->missing ? 100 * (missing / (missing + (double)section->events)) : 0);
}

/* `sources` is sorted and ends with NULL. Returns the first one that is not of this section. */
static struct cpu_summary **print_section(struct output *output,
					  const struct summary_section *section,
					  struct cpu_summary **sources)
{
	char title[NAME_MAX + 1];
	struct listing_tally total = { 0 };
	size_t cpus = 0;

	if (section->set)
		text_sanitize(title, sizeof(title), section->set, strlen(section->set));
	else
		sprintf(title, "%" PRIu32 ",%" PRIu32, device_major(section->device),
			device_minor(section->device));
	for (; *sources && (*sources)->section == section; cpus++) {
		uint32_t cpu = (*sources)->cpu;
		struct listing_tally tally = { 0 };

		for (; *sources && (*sources)->section == section && (*sources)->cpu == cpu;
		     sources++)
			tally_merge(&tally, &(*sources)->tally);
		output_printf(output, "CPU%" PRIu32 " (%s):\n", cpu, title);
		tally_print(output, &tally, section->greatest_depths);
		tally_merge(&total, &tally);
	}
	if (cpus > 1) {
		output_printf(output, "\nTotal (%s):\n", title);
		tally_print(output, &total, NULL);
	}
	print_ending(output, section, title, &total);
	return sources;
}

int sections_print(const struct summary_sections *sections, struct output *output)
{
	struct cpu_summary **sources = calloc(sections->sources.count + 1, sizeof(*sources));
	struct cpu_summary **next = sources;
	size_t count = 0;

	if (!sources)
		return -ENOMEM;
	for (size_t i = 0; i < sections->sources.capacity; i++) {
		struct cpu_summary *source = sections->sources.slots[i].value;

		if (source && source->listed)
			sources[count++] = source;
	}
	qsort(sources, count, sizeof(*sources), compare_sources);
	for (size_t i = 0; i < sections->count; i++) {
		output_string(output, i ? "\n" : "");
		next = print_section(output, sections->list[i], next);
	}
	free(sources);
	return 0;
}
