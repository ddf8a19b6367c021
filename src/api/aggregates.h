/* Reading the rows of aggregates. */
#pragma once

#include "api/handles.h"

/* Adds what was aggregated since the last call, and sorts. */
FALLIBLE take_rows(struct bprobe_session *session, struct row_set *sets, bool are_totals);
