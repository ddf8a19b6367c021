/* Tells whether a span nests among those of its thread. Spans arrive as they end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/table.h"

struct nesting {
	struct arena arena;
	struct table threads;
	size_t span_count;	  /* since the arena was last emptied */
	uint64_t latest_end;	  /* of any span */
	uint64_t forgotten_until; /* spans that ended by then are no longer known */
};

/* False, and adds nothing, if the span may cross the start or the end of one that was added. */
bool nesting_add(struct nesting *nesting, uint32_t thread, uint64_t start, uint64_t end);
void nesting_release(struct nesting *nesting);
