/* How a capture is going, and how it went. */
#pragma once

#include "capture/session.h"

/* Unless `is_asked_for`, as a status line. */
void summary_show_progress(const struct session *session, bool is_asked_for);
/* Events and losses by CPU, and the command to run next. */
void summary_show_result(const struct session *session);
