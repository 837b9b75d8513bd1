/* Draws the heat maps: latency upwards, time to the right, and darker for more requests. */
#include "analyze/views/findings/wording.h"
#include "parse/live/screen.h"

#define MIN_MAP_WIDTH 40
#define MIN_MAP_HEIGHT 4   /* with its title */
#define USUAL_MAP_HEIGHT 7 /* Maps are stacked only if each gets this much. */
#define LABEL_WIDTH 9
#define SHADES 4

/* Each line of a map holds `step` bins, from `first` up. */
struct scale {
	int first, step, lines;
};

static struct scale choose_scale(const struct heat_map *map, int columns, int lines)
{
	int low = HEAT_BINS - 1, high = 0, step;

	for (int column = 0; column < columns; column++) {
		for (int bin = 0; bin < HEAT_BINS; bin++) {
			low = map->columns[column].counts[bin] ? MIN(low, bin) : low;
			high = map->columns[column].counts[bin] ? MAX(high, bin) : high;
		}
	}
	low = MIN(low, high);
	step = (high - low) / lines + 1;
	lines = MIN(lines, (HEAT_BINS + step - 1) / step);
	return (struct scale){ MAX(MIN(low, HEAT_BINS - 1 - (lines - 1) * step), 0), step, lines };
}

static double count_at(const struct heat_column *column, struct scale scale, int line)
{
	int from = scale.first + line * scale.step;
	double count = 0;

	for (int bin = from; bin < MIN(from + scale.step, HEAT_BINS); bin++)
		count += column->counts[bin];
	return count;
}

/* The scale is logarithmic, so that one slow request shows beside a million fast ones. */
static const char *shade_of(double count, double most)
{
	static const char *const blocks[SHADES] = { "░", "▒", "▓", "█" };
	static const char *const marks[SHADES] = { ".", ":", "*", "#" };
	int shade = most > 1 ? (int)(SHADES * log(count) / log(most)) : 0;

	shade = MIN(shade, SHADES - 1);
	return terminal_choose(blocks[shade], marks[shade]);
}

static struct label label_of(struct scale scale, int line)
{
	int from = scale.first + line * scale.step, last = from + scale.step - 1;

	if (last < HEAT_BINS - 1)
		return format_label("<%s", format_duration(heat_limits_ns[last]).text);
	return format_label(">=%s", format_duration(from ? heat_limits_ns[from - 1] : 0).text);
}

static void draw_map_title(const char *name, const struct heat_map *map, struct area area)
{
	struct phrase title = say("%s latency", name);

	if (isfinite(map->queue_share))
		title = say("%s latency: queue %s, device %s", name,
			    format_figure(TYPE_SHARE, map->queue_share).text,
			    format_figure(TYPE_SHARE, 1 - map->queue_share).text);
	draw_cut(area.y, area.x, area.width, STYLE_STRONG, title.text);
}

static void draw_map(const struct heat_map *map, struct area area)
{
	int columns = MIN(area.width - LABEL_WIDTH - 1, HEAT_COLUMNS);
	struct scale scale = choose_scale(map, columns, area.height);
	double most = 0;

	for (int line = 0; line < scale.lines; line++)
		for (int column = 0; column < columns; column++)
			most = MAX(most, count_at(&map->columns[column], scale, line));
	for (int line = 0; line < scale.lines; line++) {
		int y = area.y + scale.lines - 1 - line;

		terminal_put(y, area.x, LABEL_WIDTH, STYLE_PLAIN,
			     say("%*s|", LABEL_WIDTH - 1, label_of(scale, line).text).text);
		for (int column = 0; column < columns; column++) {
			double count = count_at(&map->columns[column], scale, line);
			int x = area.x + LABEL_WIDTH + columns - 1 - column;

			if (count)
				terminal_put(y, x, 1, STYLE_HEAT, shade_of(count, most));
			else if (map->columns[column].is_lost)
				terminal_put(y, x, 1, STYLE_WARNING, "?");
		}
	}
}

int draw_heat_maps(const struct screen *screen, struct area area)
{
	const struct live_frame *frame = screen->frame;
	int count = (int)frame->devices.row_count;
	int across = MAX(MIN(count, area.width / MIN_MAP_WIDTH), 1);
	int down = MAX(MIN((count + across - 1) / across, area.height / USUAL_MAP_HEIGHT), 1);
	int height = MIN(area.height / down, 1 + HEAT_BINS), width = area.width / across;
	size_t first = across * down < count ? screen->first_device : 0;

	if (count <= 0 || height < MIN_MAP_HEIGHT)
		return 0;
	for (int i = 0; i < count && i < across * down; i++) {
		size_t row = (first + i) % count;
		struct area place = { area.y + i / across * height, area.x + i % across * width,
				      height - 1, width };

		draw_map_title(live_table_row(&frame->devices, row)->text, &frame->heat_maps[row],
			       place);
		place.y++;
		draw_map(&frame->heat_maps[row], place);
	}
	return down * height;
}
