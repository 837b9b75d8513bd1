/* The report's "findings" and "delays": what went wrong, and who delayed whom. */
#pragma once

#include "analyze/views/view.h"

extern const struct section findings_section;
