/* The report's sections that come from a capture's context. Without one, their keys are null. */
#pragma once

#include "analyze/views/section.h"

extern const struct report_section capture_section;
extern const struct report_section reconciliation_section; /* after capture_section */
extern const struct report_section dirtiers_section;
extern const struct report_section files_section;

/* The object within the report's "devices" for that device number, or NULL. */
json_t *report_find_device(const json_t *root, uint32_t number);
