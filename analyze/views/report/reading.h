/* This header remains until every view has moved to analyze/views/reading.h. */
#pragma once

#include "analyze/stats/json.h"
#include "analyze/views/reading.h"
