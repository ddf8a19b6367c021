/* Creates the maps whose size depends on the plans. With BTF, bpftool shows their contents. */
#pragma once

#include "engine/state.h"

FALLIBLE create_map(struct engine *engine, int type, const char *name, size_t key_size,
		    size_t value_size, size_t entries, shared_map *map);
/* The same for an aggregation's rows, with the names of its keys and aggregates for bpftool. */
FALLIBLE create_rows(struct engine *engine, const struct aggregation *aggregation, size_t entries,
		     shared_map *map);
