/*
 * Watches what the probes cost the traced program, and removes an event's if that passes the limit.
 * It has a thread of its own, since the reader can be stuck on its output for as long as it likes.
 */
#pragma once

#include "engine/state.h"

FALLIBLE start_guard(struct engine *engine);
/* Passes the guard's messages on as notices. */
void hear_guard(struct engine *engine);
void remove_stopped(struct engine *engine);
bool guard_has_stopped_all(const struct engine *engine);
void stop_guard(struct engine *engine);
