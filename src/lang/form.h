/*
 * What the forms of views are written with. A path is like "table.items|count": each step is the
 * least nested member with one of those names. One that leads nowhere makes the view unrecognised.
 */
#pragma once

#include "ir/shorthand.h"
#include "lang/view.h"

bool has_part(const struct value *whole, const char *path);
struct value part_of(struct view *view, const struct value *whole, const char *path);
/* The first number or pointer within that part. */
struct value scalar_in(struct view *view, const struct value *whole, const char *path);
const struct expr *number_in(struct view *view, const struct value *whole, const char *path);
/* What that pointer points to. */
struct value target_in(struct view *view, const struct value *whole, const char *path);
const struct expr *address_in(struct view *view, const struct value *whole, const char *path);
/* Element `index` of that part, which is an array in memory. */
struct value element_in(struct view *view, const struct value *whole, const char *path,
			const struct expr *index);
/* Marks the view unrecognised for NULL. The result can be used all the same. */
const struct type *needed(struct view *view, const struct type *type);

/* Adds to `is_sound`, unless the test is known to be unavailable. */
void require_sound(struct view *view, const struct expr *test);
void hold_elements(struct view *view, const struct value *first, const struct expr *length);
/* The view is a choice with no other alternative than the payload. */
void hold_always(struct view *view, struct value payload);
/* It has the payload where `is_full` is 1, and is called `nothing` where it is 0. */
void hold_if(struct view *view, const struct expr *is_full, struct value payload,
	     const char *nothing);
/* The form of lang/sequence.h's types. */
void read_sequence(struct view *view);

/*
 * For a hash table whose slots come in groups of eight. `next_group` gives the top bit of each
 * byte whose slot is full. Returns the number of a full slot within the group.
 */
typedef const struct expr *group_step(struct view *view, struct iteration *iteration, void *state);
const struct expr *iterate_groups(struct view *view, struct iteration *iteration,
				  group_step *next_group, void *state);
#define EACH_BYTE(byte) (0x0101010101010101ull * (byte))
