/* The traced processes. */
#pragma once

#include "engine/state.h"

FALLIBLE watch_targets(struct engine *engine);
/* The targets, and their descendants if those are followed. */
pid_vec traced_processes(const struct engine *engine, struct arena *arena);
/* A live thread of any traced process, or 0. */
pid_t any_traced_thread(struct engine *engine);
/* Says, once, that hits may have gone unseen, and why. */
void note_gap(struct engine *engine, const char *cause);
