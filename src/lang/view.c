#include "lang/view.h"

#include "ir/shorthand.h"

/* No process has more bytes than this. */
#define LENGTH_MAX (1ull << 47)

const struct expr *view_length(const struct view *view)
{
	struct arena *arena = view->arena;

	return PROVIDED(view->is_sound, view->length, "the container makes no sense");
}

static struct value element_from(struct view *view, const struct expr *start,
				 const struct expr *index)
{
	struct arena *arena = view->arena;

	return view->element_at
		       ? view->element_at(view, index)
		       : value_in_memory(
				 view->element,
				 PLUS(start, TIMES(index, size_expr(arena, view->element))));
}

struct value view_element(struct view *view, const struct expr *index)
{
	if (is_array_in_pieces(view) && index->kind == EXPR_CONSTANT)
		return value_part(view->arena, &view->object, view->element,
				  index->number * type_size(view->element) * 8, 0);
	return element_from(view, view->start, index);
}

struct fetch view_text(const struct view *view)
{
	uint64_t size = type_size(view->element);

	/* Only an array's text ends at a NUL. */
	return (struct fetch){.kind = size > 1 || type_is(view->object.type, TYPE_ARRAY)
					      ? FETCH_TEXT
					      : FETCH_BYTES,
			      .source = size == 2   ? TEXT_IN_UTF16
					: size == 4 ? TEXT_IN_UTF32
						    : TEXT_IN_PLACE,
			      .expr = view->start,
			      .length = view_length(view)};
}

const struct expr *view_holds(const struct view *view, const struct alternative *alternative)
{
	struct arena *arena = view->arena;
	const struct expr *test = NULL;

	if (!alternative->is_default)
		return EQUAL(view->selector, alternative->number);
	vec_each(other, &view->alternatives)
		if (!other->is_default)
			test = test ? BOTH(test, UNEQUAL(view->selector, other->number))
				    : UNEQUAL(view->selector, other->number);
	return test ?: OPERAND(1);
}

struct iteration begin_iteration(struct view *view, struct walk *walk)
{
	struct arena *arena = view->arena;
	struct iteration iteration = {.walk = walk};

	iteration.round = walk_new_label(walk);
	iteration.ended = walk_new_label(walk);
	iteration.broken = walk_new_label(walk);
	iteration.exhausted = walk_new_label(walk);
	iteration.index = walk_local(walk, OPERAND(0));
	iteration.length = walk_local(walk, view_length(view));
	walk_require(walk, LESS(iteration.length, LENGTH_MAX), iteration.broken);
	if (view->iterate) {
		view->iterate(view, &iteration);
		walk_require(walk, LESS(iteration.index, iteration.length), iteration.broken);
	} else {
		const struct expr *start = walk_local(walk, view->start);

		walk_place(walk, iteration.round);
		walk_require(walk, LESS(iteration.index, iteration.length), iteration.ended);
		iteration.element = element_from(view, start, iteration.index);
	}
	return iteration;
}

void repeat_iteration(const struct iteration *iteration)
{
	struct arena *arena = iteration->walk->arena;

	walk_set(iteration->walk, iteration->index, PLUS(iteration->index, 1));
	walk_repeat(iteration->walk, iteration->round, iteration->exhausted);
}
