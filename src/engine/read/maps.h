/* Reads back the maps whose size depends on the plans. */
#pragma once

#include "engine/read/dump.h"
#include "engine/read/lanes.h"
#include "engine/state.h"

struct aggregation_dump {
	struct map_dump rows, chunks;
	/* The buckets can be many times the rows' size, so they are left for walk_map. */
	int bucket_map;
	bool clears, has_signed_low;
	struct lane_dump lanes;
};

FALLIBLE await_buffer(const struct engine *engine, unsigned buffer);
/*
 * Takes what was aggregated since the last call: one dump for each aggregation. The lanes have an
 * arena of their own, since the buckets need them later.
 */
FALLIBLE engine_take_aggregates(struct engine *engine, struct arena *arena,
				struct arena *lane_arena, struct aggregation_dump *dumps);
FALLIBLE engine_read_marks(struct engine *engine, const struct mark *mark, batch_visitor *visit,
			   void *context);
