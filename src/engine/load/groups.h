/* Decides which probes share a loaded program, and which driver it has. */
#pragma once

#include "engine/state.h"

void form_groups(struct engine *engine);
