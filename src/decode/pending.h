/* The marks that nothing took. */
#pragma once

#include "decode/rows.h"
#include "engine/read/dump.h"
#include "resolve/fields/pending.h"

/* What one query has found so far. */
struct pending_marks {
	struct decoder *decoder;
	const struct pending_query *query;
	struct row_set rows;	    /* its arena holds the records too */
	VEC(struct record) records; /* for a query that lists them */
};

/* A batch_visitor, whose context is a struct pending_marks. */
void add_pending(void *context, const struct map_dump *batch);
/* Oldest first. */
void sort_pending(struct pending_marks *marks);
