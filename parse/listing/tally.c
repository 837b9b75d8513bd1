#include "parse/listing/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

static void amount_add(struct tally_amount *total, const struct tally_amount *part)
{
	total->count += part->count;
	total->kib += part->kib;
	total->odd_bytes += part->odd_bytes;
}

void tally_merge(struct listing_tally *total, const struct listing_tally *part)
{
	for (int passthrough = 0; passthrough < 2; passthrough++)
		for (int kind = 0; kind < TALLY_KINDS; kind++)
			for (int write = 0; write < 2; write++)
				amount_add(&total->amounts[passthrough][kind][write],
					   &part->amounts[passthrough][kind][write]);
}

/* blkparse's units step by 1000, and its fourth is called PiB. */
static struct label format_size(const struct tally_amount *amount)
{
	static const char units[] = "KMGP";
	uint64_t size = amount->kib + amount->odd_bytes / 1024;
	const char *unit = units;
	struct label label;

	for (; size > 1000000 && unit[1]; unit++)
		size /= 1000;
	snprintf(label.text, sizeof(label.text), "%8" PRIu64 "%ciB", size, *unit);
	return label;
}

static void print_amounts(struct output *output, const char *read, const char *write,
			  const struct tally_amount amounts[2])
{
	output_printf(output, " %-17s%8" PRIu64 ", %s\t %-18s%8" PRIu64 ", %s\n", read,
		      amounts[0].count, format_size(&amounts[0]).text, write, amounts[1].count,
		      format_size(&amounts[1]).text);
}

static void print_counts(struct output *output, const char *read, const char *write,
			 const struct tally_amount amounts[2])
{
	output_printf(output, " %-17s%8" PRIu64 "\t\t %-18s%8" PRIu64 "\n", read, amounts[0].count,
		      write, amounts[1].count);
}

void tally_print_pair(struct output *output, const char *left, uint64_t left_value,
		      const char *right, uint64_t right_value)
{
	output_printf(output, " %-17s%8" PRIu64 "%8s\t %-18s%8" PRIu64 "\n", left, left_value, "",
		      right, right_value);
}

/* Scripts compare these figures with blkparse's, so they keep its arithmetic, even its overflow. */
static struct listing_tally as_blkparse_counts(struct listing_tally tally)
{
	for (int passthrough = 0; passthrough < 2; passthrough++) {
		for (int write = 0; write < 2; write++) {
			struct tally_amount *issued =
				&tally.amounts[passthrough][TALLY_ISSUED][write];
			const struct tally_amount *requeued =
				&tally.amounts[passthrough][TALLY_REQUEUED][write];

			issued->kib -= requeued->kib;
			issued->odd_bytes -= requeued->odd_bytes;
		}
	}
	tally.amounts[0][TALLY_QUEUED][0].kib += tally.amounts[1][TALLY_QUEUED][0].kib;
	tally.amounts[1][TALLY_QUEUED][0].kib = 0;
	return tally;
}

static uint64_t count_of(const struct tally_amount amounts[2])
{
	return amounts[0].count + amounts[1].count;
}

static void print_passthrough(struct output *output,
			      const struct tally_amount amounts[TALLY_KINDS][2])
{
	if (!count_of(amounts[TALLY_QUEUED]) && !count_of(amounts[TALLY_ISSUED]) &&
	    !count_of(amounts[TALLY_REQUEUED]) && !count_of(amounts[TALLY_COMPLETED]))
		return;
	print_amounts(output, "PC Reads Queued:", "PC Writes Queued:", amounts[TALLY_QUEUED]);
	print_amounts(output, "PC Read Disp.:", "PC Write Disp.:", amounts[TALLY_ISSUED]);
	print_counts(output, "PC Reads Req.:", "PC Writes Req.:", amounts[TALLY_REQUEUED]);
	print_counts(output, "PC Reads Compl.:", "PC Writes Compl.:", amounts[TALLY_COMPLETED]);
}

void tally_print(struct output *output, const struct listing_tally *tally, const uint32_t *depths)
{
	const struct listing_tally shown = as_blkparse_counts(*tally);
	const struct tally_amount(*amounts)[2] = shown.amounts[0];

	print_amounts(output, "Reads Queued:", "Writes Queued:", amounts[TALLY_QUEUED]);
	print_amounts(output, "Read Dispatches:", "Write Dispatches:", amounts[TALLY_ISSUED]);
	print_counts(output, "Reads Requeued:", "Writes Requeued:", amounts[TALLY_REQUEUED]);
	print_amounts(output, "Reads Completed:", "Writes Completed:", amounts[TALLY_COMPLETED]);
	print_amounts(output, "Read Merges:", "Write Merges:", amounts[TALLY_MERGED]);
	if (depths)
		tally_print_pair(output, "Read depth:", depths[0], "Write depth:", depths[1]);
	print_passthrough(output, shown.amounts[1]);
	tally_print_pair(output, "IO unplugs:", count_of(amounts[TALLY_UNPLUGGED]),
			 "Timer unplugs:", count_of(amounts[TALLY_TIMER_UNPLUGGED]));
}
