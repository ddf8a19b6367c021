/* --pending: aggregates over the marks that nothing took. They are computed from saved records. */
#pragma once

#include "resolve/resolver.h"

struct pending_aggregation {
	const struct mark *mark;
	struct aggregation aggregation;
	struct site site; /* its probe IR has the keys and values, in terms of the mark's fetches */
};

typedef VEC(struct pending_aggregation) pending_aggregation_vec;

/* One for each mark that has the fields. With empty text, one for each mark, without aggregates. */
FALLIBLE resolve_pending(struct resolver *resolver, const struct model *model, const char *text,
			 pending_aggregation_vec *aggregations);
