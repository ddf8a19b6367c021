/* --pending: the marks that nothing took. Its filter and aggregates are computed from saved
 * records. */
#pragma once

#include "resolve/resolver.h"

struct pending_query {
	const struct mark *mark;
	/* In terms of the mark's fetches. The action prints the marks, or aggregates them. */
	const struct expr *condition; /* or NULL */
	struct action_ir action;
};

typedef VEC(struct pending_query) pending_query_vec;

/* One for each mark that has the fields which the text names. */
FALLIBLE resolve_pending(struct resolver *resolver, const struct model *model, const char *text,
			 pending_query_vec *queries);
