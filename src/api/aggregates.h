/* Reading the rows of aggregates. */
#pragma once

#include "api/handles.h"

/* Makes one row set for each aggregation. */
struct row_set *new_row_sets(struct arena *arena, const struct model *model);
/* Adds what was aggregated since the last call, and sorts. */
FALLIBLE take_rows(struct bprobe_session *session, struct row_set *sets);
