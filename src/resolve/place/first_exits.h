/*
 * A set that the first release pinned does not say which of a function's probes are returns, and
 * which are tail calls. A new filter has to know, so this finds them again as that release did.
 */
#pragma once

#include "resolve/model.h"

typedef VEC(bool) flag_vec;

/* For each exit, in the order of the set's probes: whether it is a return instruction. */
flag_vec list_first_exits(struct arena *arena, const struct site *site);
