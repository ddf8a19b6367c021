/*
 * A hash table that allocates on use does so in an interrupt after the hit. A probe on the kernel's
 * allocator would see that, and blame the interrupted task. So such a run allocates up front.
 */
#pragma once

#include "engine/engine.h"

/* The flags for a hash table with so many entries, each of a key and a value. */
uint32_t table_flags(struct engine *engine, size_t entry_size, size_t entries);
