/*
 * A hash map that allocates on use does so in an interrupt after the hit. A probe on the kernel's
 * allocator would see that, and blame the interrupted task. So such a run allocates up front.
 */
#pragma once

#include "engine/state.h"

/* The flags for a hash map with so many entries, each of a key and a value. */
uint32_t map_flags_for(struct engine *engine, size_t entry_size, size_t entries);
