#include "parse/commands/ranking_options.h"

#define DEFAULT_TEXT_LIMIT 20

int ranking_options_apply(struct ranking_options *options, int key, const char *argument,
			  struct error *error)
{
	if (key == RANKING_SORT)
		return options->order = option_choice(argument, options->orders, error);
	if (key == RANKING_INTERVAL) {
		if (parse_duration(argument, &options->interval_ns) ||
		    options->interval_ns < NS_PER_MS)
			return error_set(
				error, EINVAL,
				"'%s' is not a duration of 1ms or more, such as 100ms or 5s",
				argument);
		return 0;
	}
	options->has_limit = true;
	if (parse_count(argument, UINT32_MAX, &options->limit))
		return error_set(error, EINVAL, "'%s' is not a number of rows", argument);
	return 0;
}

struct usage_options ranking_options_usage(const struct ranking_options *options,
					   enum format format)
{
	bool by_default = !options->has_limit && format == FORMAT_TEXT;

	return (struct usage_options){ format, options->order, options->interval_ns,
				       by_default ? DEFAULT_TEXT_LIMIT : options->limit };
}
