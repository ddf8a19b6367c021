/* The places of profile:, perf: and watch:. Each takes the word in `place->span`. */
#pragma once

#include "spec/cursor.h"

FALLIBLE parse_sampling_place(const struct cursor *cursor, struct place *place);
