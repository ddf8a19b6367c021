/* Aggregates whose keys the kernel cannot make. Their hits come through the ring, and add up here.
 */
#pragma once

#include "decode/rows.h"

struct gathering;

/* NULL if the model has no such aggregate. */
struct gathering *gathering_for(struct arena *arena, const struct model *model, size_t max_keys);
/* A hit that finds no room for its row is counted as lost. */
void gather(struct gathering *gathering, struct decoder *decoder, const struct record *record);
uint64_t gathering_lost(const struct gathering *gathering, const struct event *event);
/* Moves all rows into the sets, of which there is one for each summary. */
void take_gathered(struct gathering *gathering, struct decoder *decoder, struct row_set *sets);
