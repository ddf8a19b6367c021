/*
 * Builds a walk: an expression with variables and loops, for a value that has to be searched for,
 * or whose shape only the hit knows. See EXPR_WALK.
 */
#pragma once

#include "base/vec.h"
#include "ir/expr.h"

struct walk {
	struct arena *arena;
	VEC(const struct expr *) steps;
	unsigned locals; /* in use. Whoever is done with some can set this back */
	unsigned locals_max, labels;
};

typedef unsigned walk_label;

/* A new variable. The expression reads it. */
const struct expr *walk_local(struct walk *walk, const struct expr *first);
void walk_set(struct walk *walk, const struct expr *local, const struct expr *value);

walk_label walk_new_label(struct walk *walk);
void walk_place(struct walk *walk, walk_label label);
void walk_jump(struct walk *walk, walk_label label);
/* Jumps forwards if the test is false, or unknown. */
void walk_require(struct walk *walk, const struct expr *test, walk_label otherwise);
/* The same, to a new label that the caller places. */
walk_label walk_if(struct walk *walk, const struct expr *test);
/* Jumps back, or to `exhausted` once the hit is out of steps or of room. */
void walk_repeat(struct walk *walk, walk_label start, walk_label exhausted);

/* Nodes of the stream. An unknown tag makes the node unknown, and drops what it holds. */
const struct expr *walk_open(struct walk *walk);
void walk_close(struct walk *walk, const struct expr *node, const struct expr *tag);
void walk_put_number(struct walk *walk, const struct expr *number);
void walk_put_span(struct walk *walk, struct fetch fetch);

/* `result` is NULL for a walk that writes a stream. `explain` shows the purpose. */
const struct expr *walk_finish(const struct walk *walk, const struct expr *result,
			       const char *purpose);
