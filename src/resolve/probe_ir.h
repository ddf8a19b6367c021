/* Everything that a spec computes at one site, in the order in which a hit does it. */
#pragma once

#include "resolve/expr/evaluate.h"

/* Fills in the site's probe IR. `aggregation` is only written to. */
FALLIBLE resolve_ir(struct resolver *resolver, struct model *model, struct site *site,
		    struct aggregation *aggregation);
