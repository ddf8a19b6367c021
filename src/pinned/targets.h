/* A set can outlive the processes that it is for, and their pids can be reused. */
#pragma once

#include "engine/engine.h"

/* Whether the process with this number is still the one that the set was made for. */
bool pinned_target_lives(const struct engine *engine, pid_t pid);
