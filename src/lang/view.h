/*
 * A value as its programmer thinks of it: text, a sequence, a map, a tuple, or one of several
 * alternatives. Each language has a table of forms, which find their layout by the members' names.
 */
#pragma once

#include "ir/value.h"
#include "ir/walk.h"

enum view_kind {
	VIEW_TEXT,
	VIEW_SEQUENCE,
	VIEW_MAP,
	VIEW_TUPLE,
	VIEW_CHOICE,
};

struct alternative {
	const char *name;
	uint64_t number;      /* of the selector */
	bool is_default;      /* or any number that no other has */
	struct value payload; /* without a type, if the name says it all */
};

/* One pass over the elements. Each round of its loop has one. */
struct iteration {
	struct walk *walk;
	const struct expr *index, *length;
	walk_label round;
	walk_label ended, broken; /* there are no more elements; the container makes no sense */
	walk_label exhausted;	  /* the hit is out of steps, or of room */
	struct value key, element;
};

struct view {
	struct arena *arena;
	struct value object;
	enum view_kind kind;
	bool is_unrecognised;
	bool is_borrowed;	     /* its elements outlive it */
	const struct expr *is_sound; /* as far as the object's own members show */

	/* Text, a sequence or a map. */
	const struct type *element;
	const struct expr *length;
	const struct expr
		*start; /* of the elements; with one of these two, of what leads to them */
	struct value (*element_at)(struct view *view, const struct expr *index);
	/* Places the round's label, and sets the round's element, and a map's key. */
	void (*iterate)(struct view *view, struct iteration *iteration);
	const struct type *node;
	uint64_t element_offset; /* in a node */

	VEC(struct value) parts; /* of a tuple */

	/* A choice. */
	const struct expr *selector;
	VEC(struct alternative) alternatives;
	bool shows_names; /* of the alternatives that have a payload, too */
	bool has_held;	  /* `->` and `*` lead to the payload of alternative `held` */
	size_t held;
	bool stands_for_held;	    /* also where a number is due, as an atomic does */
	const struct expr *address; /* what a smart pointer is there */
};

struct view_form {
	const char *name; /* a glob for the type's name. One that starts with a letter is the
			     standard library's */
	void (*read)(struct view *view);
};

static inline bool is_contiguous(const struct view *view)
{
	return !view->element_at && !view->iterate;
}

static inline bool is_array_in_pieces(const struct view *view)
{
	return type_is(view->object.type, TYPE_ARRAY) && view->object.place != VALUE_IN_MEMORY;
}

/* The length, or unavailable where the container is not sound. */
const struct expr *view_length(const struct view *view);
/* For a view without `iterate`. The index is not checked. */
struct value view_element(struct view *view, const struct expr *index);
struct fetch view_text(const struct view *view);
/* Whether the choice is that one of its alternatives. */
const struct expr *view_holds(const struct view *view, const struct alternative *alternative);

/* The caller goes on with what each round does, and then places the last three labels. */
struct iteration begin_iteration(struct view *view, struct walk *walk);
void repeat_iteration(const struct iteration *iteration);
