/* The marks that nothing took. */
#pragma once

#include "decode/rows.h"
#include "engine/read/dump.h"
#include "resolve/fields/pending.h"

typedef VEC(struct record) record_vec;

/* Oldest first. */
record_vec pending_records(const struct decoder *decoder, struct arena *arena,
			   const struct map_dump *dump);
void add_pending(struct decoder *decoder, struct row_set *set,
		 const struct pending_aggregation *pending, const struct record *mark);
