/* Adds up the hits that BPF has spilled, because only the reader can make their key or has room. */
#pragma once

#include "decode/rows.h"

struct user_aggregation;

/* NULL if no aggregation of the model can spill. */
struct user_aggregation *user_aggregation_for(struct arena *arena, const struct model *model,
					      size_t max_keys);
/* Takes a struct spill. A hit that finds no room for its row is counted as lost. */
void aggregate_spill(struct user_aggregation *user_aggregation, struct decoder *decoder,
		     const struct record *record);
uint64_t user_aggregation_lost(const struct user_aggregation *user_aggregation,
			       const struct event *event);
/* Moves all rows into the sets, of which there is one for each aggregation. */
void take_user_aggregation(struct user_aggregation *user_aggregation, struct decoder *decoder,
			   struct row_set *sets);
/* The kernel and the reader each have room for the most rows. This counts the last ones as lost. */
void drop_excess_rows(struct user_aggregation *user_aggregation, struct row_set *set);
