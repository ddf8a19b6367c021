/* Plugs the run's maps into a program that is about to be loaded, and makes those that are new. */
#pragma once

#include "engine/load/object.h"

void create_no_maps(struct bprobe *object);
FALLIBLE share(struct loading *loading, struct bpf_map *map, shared_map *shared, size_t entries);
FALLIBLE share_maps(struct loading *loading);
