/* Which probes must no longer fire: for their overhead, or since their file was rewritten. */
#pragma once

#include "engine/state.h"

/* Whether the guard has stopped the probe, or its file was rewritten. */
bool is_stopped(const struct engine *engine, const struct probe *probe);
/* Whether the guard has removed the event's probes. */
bool engine_has_stopped(const struct engine *engine, const struct event *event);
