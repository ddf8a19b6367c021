/* A row as one path from a root to a leaf, as folded stacks, flame graphs and pprof have it. */
#pragma once

#include "output/printer.h"
#include "stack/source.h"

struct path_step {
	const char *name; /* not escaped, and it can hold NULs */
	size_t length;
	const char *key;    /* the key whose value this is; NULL for a frame */
	struct frame frame; /* all 0 unless it is one */
};

typedef VEC(struct path_step) call_path;

/*
 * The event if `names_event`, the keys that are no stacks, the user frames and the kernel's, each
 * from the outermost. It is never empty.
 */
call_path path_of_row(struct printer *printer, struct arena *arena,
		      const struct aggregation_row *row, bool names_event);
/* Whether the rows of these sets come from more than one event. */
bool has_several_events(const struct row_set *sets, size_t count);

static inline bool adds_up(const struct aggregate *aggregate)
{
	return aggregate->kind == AGGREGATE_COUNT_HITS || aggregate->kind == AGGREGATE_SUM;
}

/* For a format that has no way to show events, and adds rows up. */
FALLIBLE require_sums(const struct model *model);
bool counts_samples(const struct aggregation *aggregation);
/* "samples" for the count of a timer or a counter. */
const char *name_of_weight(const struct aggregation *aggregation,
			   const struct aggregate *aggregate);
uint64_t count_lost(const struct event_stats *stats, size_t count);
