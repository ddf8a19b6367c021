/* --pending: aggregates over the marks that nothing took. They are computed from saved records. */
#pragma once

#include "resolve/resolver.h"

struct pending_summary {
	const struct mark *mark;
	struct summary summary;
	struct site site; /* its recipe has the keys and values, in terms of the mark's cells */
};

typedef VEC(struct pending_summary) pending_summary_vec;

/* One for each mark that has the fields. With empty text, one for each mark, without aggregates. */
FALLIBLE resolve_pending(struct resolver *resolver, const struct model *model, const char *text,
			 pending_summary_vec *summaries);
