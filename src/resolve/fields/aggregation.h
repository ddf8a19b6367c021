/* Aggregates, and the accumulators that the kernel keeps for them. */
#pragma once

#include "resolve/expr/evaluate.h"

FALLIBLE resolve_aggregation(struct evaluation *evaluation, const struct aggregation_syntax *syntax,
			     struct action_ir *action);
