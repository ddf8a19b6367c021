/* User-space aggregation, for keys that the kernel cannot make. The hits come through the ring. */
#pragma once

#include "decode/rows.h"

struct user_aggregation;

/* NULL if the model has no such aggregate. */
struct user_aggregation *user_aggregation_for(struct arena *arena, const struct model *model,
					      size_t max_keys);
/* A hit that finds no room for its row is counted as lost. */
void aggregate_record(struct user_aggregation *user_aggregation, struct decoder *decoder,
		      const struct record *record);
uint64_t user_aggregation_lost(const struct user_aggregation *user_aggregation,
			       const struct event *event);
/* Moves all rows into the sets, of which there is one for each aggregation. */
void take_user_aggregation(struct user_aggregation *user_aggregation, struct decoder *decoder,
			   struct row_set *sets);
