/* What differs between a slow stretch of a device's history and a quiet one. */
#pragma once

#include "analyze/findings/finding.h"
#include "analyze/findings/phases.h"

/* Sets the finding's cause, seat, evidence and advice. Both phases hold requests of the class. They
 * are `partial` if a filter kept some of the load out. */
void change_explain(struct finding *finding, const struct phase *slow, const struct phase *quiet,
		    enum io_class class, bool partial);
