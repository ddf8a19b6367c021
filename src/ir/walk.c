#include "ir/walk.h"

#include <sys/param.h>

#define STEP(walk, ...)                                                                            \
	vec_push((walk)->arena, &(walk)->steps, NEW((walk)->arena, struct expr, __VA_ARGS__))

static const struct expr *new_local(struct walk *walk)
{
	walk->locals_max = MAX(walk->locals_max, walk->locals + 1);
	return NEW(walk->arena, struct expr, .kind = EXPR_LOCAL, .number = walk->locals++);
}

const struct expr *walk_local(struct walk *walk, const struct expr *first)
{
	const struct expr *local = new_local(walk);

	walk_set(walk, local, first);
	return local;
}

void walk_set(struct walk *walk, const struct expr *local, const struct expr *value)
{
	STEP(walk, .kind = EXPR_SET, .number = local->number, .left = value);
}

walk_label walk_new_label(struct walk *walk)
{
	return walk->labels++;
}

void walk_place(struct walk *walk, walk_label label)
{
	STEP(walk, .kind = EXPR_LABEL, .number = label);
}

void walk_jump(struct walk *walk, walk_label label)
{
	STEP(walk, .kind = EXPR_JUMP, .number = label);
}

void walk_require(struct walk *walk, const struct expr *test, walk_label otherwise)
{
	if (test->kind != EXPR_CONSTANT || !test->number)
		STEP(walk, .kind = EXPR_JUMP, .number = otherwise, .left = test);
}

walk_label walk_if(struct walk *walk, const struct expr *test)
{
	walk_label otherwise = walk_new_label(walk);

	walk_require(walk, test, otherwise);
	return otherwise;
}

void walk_repeat(struct walk *walk, walk_label start, walk_label exhausted)
{
	walk_jump(walk, start);
	walk_jump(walk, exhausted);
}

const struct expr *walk_open(struct walk *walk)
{
	const struct expr *node = new_local(walk);

	STEP(walk, .kind = EXPR_OPEN, .number = node->number);
	return node;
}

void walk_close(struct walk *walk, const struct expr *node, const struct expr *tag)
{
	STEP(walk, .kind = EXPR_CLOSE, .number = node->number, .left = tag);
}

void walk_put_number(struct walk *walk, const struct expr *number)
{
	STEP(walk, .kind = EXPR_PUT, .left = number);
}

void walk_put_span(struct walk *walk, struct fetch fetch)
{
	const struct expr *node = walk_open(walk);

	STEP(walk, .kind = EXPR_CLOSE, .number = node->number,
	     .fetch = arena_copy(walk->arena, &fetch, sizeof(fetch)));
	walk->locals--;
}

/* The tree is balanced, since every pass over an expression recurses. */
static const struct expr *joined(struct arena *arena, const struct expr *const *steps, size_t count)
{
	if (count < 2)
		return count ? *steps : NULL;
	return NEW(arena, struct expr, .kind = EXPR_STEPS, .left = joined(arena, steps, count / 2),
		   .right = joined(arena, steps + count / 2, count - count / 2));
}

const struct expr *walk_finish(const struct walk *walk, const struct expr *result,
			       const char *purpose)
{
	return NEW(walk->arena, struct expr, .kind = EXPR_WALK, .name = purpose,
		   .number = walk->locals_max, .bits = walk->labels,
		   .left = joined(walk->arena, walk->steps.items, walk->steps.count),
		   .right = result);
}
