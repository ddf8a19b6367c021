/* Growing arrays that live in an arena. Growing moves the items. */
#pragma once

#include <string.h>

#include "base/arena.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

typedef VEC(const char *) string_vec;

static inline void *vec_resized(struct arena *arena, void *items, size_t count, size_t capacity,
				size_t item_size)
{
	void *resized = arena_alloc(arena, capacity * item_size);

	return count ? memcpy(resized, items, count * item_size) : resized;
}

static inline void *vec_room(struct arena *arena, void *items, size_t count, size_t *capacity,
			     size_t item_size)
{
	if (count < *capacity)
		return items;
	*capacity = count ? 2 * count : 4;
	return vec_resized(arena, items, count, *capacity, item_size);
}

/* Moves the items to room for exactly `more` others: doubling leaves every smaller copy behind. */
#define vec_reserve(arena, vec, more)                                                              \
	({                                                                                         \
		__auto_type vec_ = (vec);                                                          \
		vec_->capacity = vec_->count + (more);                                             \
		vec_->items = vec_resized(arena, (void *)vec_->items, vec_->count, vec_->capacity, \
					  sizeof(__typeof__(*vec_->items)));                       \
	})

/* Returns the new item's address. */
#define vec_push(arena, vec, ...)                                                                  \
	({                                                                                         \
		__auto_type vec_ = (vec);                                                          \
		__typeof__(*vec_->items) item_ = __VA_ARGS__;                                      \
		vec_->items = vec_room(arena, (void *)vec_->items, vec_->count, &vec_->capacity,   \
				       sizeof(__typeof__(item_)));                                 \
		vec_->items[vec_->count] = item_;                                                  \
		&vec_->items[vec_->count++];                                                       \
	})

/* `item` points at each in turn. `vec` is evaluated once, so it can be a call. */
#define vec_each(item, vec)                                                                        \
	for (__typeof__(*(vec)->items) *item##_vec_ = (void *)(vec),                               \
				       *item = ((__typeof__(&*(vec)))item##_vec_)->items;          \
	     item && item < ((__typeof__(&*(vec)))item##_vec_)->items +                            \
				     ((__typeof__(&*(vec)))item##_vec_)->count;                    \
	     item++)

/* Just past the last item. An empty vector has NULL, to which not even 0 may be added. */
#define vec_end(vec) ((vec)->items ? (vec)->items + (vec)->count : NULL)

#define vec_sort(vec, compare)                                                                     \
	((vec)->count ? qsort((void *)(vec)->items, (vec)->count,                                  \
			      sizeof(__typeof__(*(vec)->items)), compare)                          \
		      : (void)0)

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))
