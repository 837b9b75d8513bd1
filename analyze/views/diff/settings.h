/* The settings that differ, as [{ name, before, after }]; NULL without memory. */
#pragma once

#include <jansson.h>

/* Of two objects. A setting that only one side recorded is not known to differ. */
json_t *compare_settings(json_t *before, const json_t *after);
/* Of the machines that two reports were captured on. */
json_t *compare_machines(json_t *const *reports);
