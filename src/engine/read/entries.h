/* Removes the saved entries of calls that are never going to return. */
#pragma once

#include "engine/state.h"

/* A thread that exits inside a function leaves its entry behind, and those would fill the map. */
void sweep_entries(struct engine *engine);
/* While a process had no probes, its calls may have ended, and others begun in their frames. */
void forget_calls(struct engine *engine, pid_t pid);
