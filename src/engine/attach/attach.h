/* Links each load group's program to its sites. */
#pragma once

#include "engine/state.h"

FALLIBLE attach_groups(struct engine *engine);
/* Attaches the uprobes of one target again, in place of those that it has. */
FALLIBLE attach_again(struct engine *engine, pid_t pid);
