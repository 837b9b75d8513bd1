/* The report's "findings" and "delays": what went wrong, and who delayed whom. */
#pragma once

#include "analyze/views/section.h"

extern const struct report_section findings_section;
