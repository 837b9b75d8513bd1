/* The sections in this folder, in the order in which they are described. */
#pragma once

#include "analyze/views/section.h"

extern const struct report_section frame_section;
extern const struct report_section statistics_section;
extern const struct report_section load_section;
extern const struct report_section stack_section;
extern const struct report_section verdict_section;
extern const struct report_section trust_section;
