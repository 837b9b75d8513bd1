/* The flags that choose which I/O a view is about. */
#pragma once

#include "analyze/analysis.h"
#include "base/options.h"

/* The strings that it stores in `options` are argv's. */
struct option_group filter_options(struct analysis_options *options);
