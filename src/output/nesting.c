#include "output/nesting.h"

#include <sys/param.h>

#include "base/vec.h"

/* Limits the memory of a long run to some tens of megabytes. */
#define SPAN_COUNT_MAX (1 << 18)

struct interval {
	uint64_t start, end;
};

/* A thread's outermost spans, in order. A later span that crosses any span crosses one of these. */
typedef VEC(struct interval) interval_vec;

void nesting_release(struct nesting *nesting)
{
	arena_release(&nesting->arena);
}

static void forget_spans(struct nesting *nesting)
{
	uint64_t end = nesting->latest_end;

	nesting_release(nesting);
	*nesting = (struct nesting){.latest_end = end, .forgotten_until = end};
}

static interval_vec *spans_of(struct nesting *nesting, uint32_t thread)
{
	void **slot = table_slot(&nesting->arena, &nesting->threads, &thread, sizeof(thread));

	return *slot = *slot ?: NEW_ARRAY(&nesting->arena, interval_vec, 1);
}

static size_t count_starting_before(const interval_vec *spans, uint64_t time)
{
	size_t low = 0, high = spans->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (spans->items[middle].start < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool nesting_add(struct nesting *nesting, uint32_t thread, uint64_t start, uint64_t end)
{
	interval_vec *spans;
	size_t earlier;

	if (nesting->span_count == SPAN_COUNT_MAX)
		forget_spans(nesting);
	if (start < nesting->forgotten_until)
		return false;
	spans = spans_of(nesting, thread);
	earlier = count_starting_before(spans, start);
	if ((earlier && spans->items[earlier - 1].end > start) ||
	    (spans->count && spans->items[spans->count - 1].end > end))
		return false;
	spans->count = earlier;
	vec_push(&nesting->arena, spans, {.start = start, .end = end});
	nesting->span_count++;
	nesting->latest_end = MAX(nesting->latest_end, end);
	return true;
}
