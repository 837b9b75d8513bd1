/* What differs between a slow stretch of a device's history and a quiet one. */
#pragma once

#include "analyze/views/findings/kind.h"

/* Sets the finding's cause, seat, evidence and advice. Both phases hold requests of the class. */
void spike_explain(const struct inquiry *inquiry, struct finding *finding, const struct phase *slow,
		   const struct phase *quiet, enum io_class class);
