/* Where a number came from, within the straight code that leads to a point. */
#pragma once

#include "arch/flow.h"
#include "dwarf/reader.h"

/* Instructions that follow each other, of which only the first can be jumped to. */
struct run {
	const struct point *point;
	VEC(struct instruction) code;
	size_t here; /* the index of the point's instruction */
	bool starts_function;
};

struct origin {
	uint64_t identity; /* equal for a number and its copies */
	/* The last of the run to compute a part of it, and to store a part; NULL for none. */
	const struct instruction *maker, *store;
	bool is_unwritten; /* a part is loaded from a slot that nothing has filled */
};

/* False if the code cannot be decoded. */
bool run_through(struct arena *arena, const struct point *point, struct run *run);
/* The origin of what the expression gives just before the instruction at `index`. */
struct origin origin_in_run(const struct run *run, size_t index, const struct expr *expr);
/* Those that the expression computes with. The address of a load does not count. */
register_set registers_in(const struct expr *expr);
