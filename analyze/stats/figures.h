/* These older names remain until every view has moved to render/figures.h. */
#pragma once

#include "analyze/stats/json.h"
#include "render/figures.h"

#define format_figure(unit, value) format_figure(type_of_unit(unit), value)
