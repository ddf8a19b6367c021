/* Which probes must no longer fire: their event was stopped, or their file was rewritten. */
#pragma once

#include "engine/state.h"

bool is_stopped(const struct engine *engine, const struct probe *probe);
enum stop_reason stop_reason_of(const struct engine *engine, const struct event *event);
