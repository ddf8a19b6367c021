#pragma once

#include "engine/state.h"

FALLIBLE load_program(struct engine *engine, struct load_group *group, bool for_multi);
/* Adds each child of a traced process to the traced ones, as it is made. */
FALLIBLE watch_forks(struct engine *engine);
