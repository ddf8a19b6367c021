/* How an object is shown from its own bytes alone: a struct member by member. */
#pragma once

#include "resolve/model.h"

struct description {
	struct arena *arena;
	bool shows_durations;
	size_t display_count;
};

static inline bool is_scalar(const struct type *type)
{
	return type_is_number(type) || type_is(type, TYPE_FLOAT);
}

/* Counts one more display type. Fails if they are too many, or too deep. */
FALLIBLE count_display(struct description *description, unsigned depth);
struct display_type scalar_display(const struct description *description, const struct type *type);
/* The members of anonymous members count as the struct's own, as they do in C. */
member_vec shown_members(struct arena *arena, const struct type *type);
/* For an object whose bytes are in that fetch, from its `bit_offset` on. */
FALLIBLE describe_bytes(struct description *description, const struct member *object, size_t fetch,
			unsigned depth, struct display_type *display);
