#include "lang/form.h"

#include "base/text.h"
#include "lang/sequence.h"

#define PATH_DEPTH_MAX 6
#define SCALAR_DEPTH_MAX 16

struct member_search {
	const char *names; /* up to a dot, with bars between them */
	unsigned depth, *visits;
	struct member found;
};

static bool is_among(const char *name, const char *names)
{
	for (size_t length = strlen(name);; names++) {
		if (starts_with(names, name) && strchr("|.", names[length]))
			return true;
		names += strcspn(names, "|.");
		if (*names != '|')
			return false;
	}
}

static bool search_member(const struct member *member, void *context)
{
	struct member_search *search = context, inner = *search;

	search->found = *member;
	if (!search->depth)
		return is_among(member->name, search->names);
	inner.depth--;
	if (!type_is_composite(member->type) || ++*search->visits > TYPE_VISIT_MAX ||
	    !type_visit_members(member->type, search_member, &inner))
		return false;
	search->found = inner.found;
	search->found.bit_offset += member->bit_offset;
	return true;
}

static bool follow_path(const struct type *type, const char *path, struct member *found)
{
	*found = (struct member){.type = type};
	for (; *path; path += strcspn(path, "."), path += *path == '.') {
		struct member_search search = {.names = path, .visits = &(unsigned){0}};

		if (!type_is_composite(found->type))
			return false;
		while (!type_visit_members(found->type, search_member, &search))
			if (++search.depth == PATH_DEPTH_MAX)
				return false;
		search.found.bit_offset += found->bit_offset;
		*found = search.found;
	}
	return true;
}

bool has_part(const struct value *whole, const char *path)
{
	return follow_path(whole->type, path, &(struct member){0});
}

const struct type *needed(struct view *view, const struct type *type)
{
	view->is_unrecognised |= !type;
	return type ?: type_pointer_to(view->arena, type_integer(1, false));
}

struct value part_of(struct view *view, const struct value *whole, const char *path)
{
	struct member member;

	if (!follow_path(whole->type, path, &member))
		member = (struct member){0};
	return value_part(view->arena, whole, needed(view, member.type), member.bit_offset,
			  member.bits);
}

static bool find_scalar(struct arena *arena, struct value *value, unsigned depth, unsigned *visits)
{
	if (type_is_composite(value->type) && depth < SCALAR_DEPTH_MAX &&
	    ++*visits < TYPE_VISIT_MAX) {
		vec_each(member, type_members(value->type)) {
			struct value inner = value_part(arena, value, member->type,
							member->bit_offset, member->bits);

			if (find_scalar(arena, &inner, depth + 1, visits)) {
				*value = inner;
				return true;
			}
		}
	}
	return type_is_number(value->type);
}

struct value scalar_in(struct view *view, const struct value *whole, const char *path)
{
	struct value part = part_of(view, whole, path);

	view->is_unrecognised |= !find_scalar(view->arena, &part, 0, &(unsigned){0});
	return part;
}

const struct expr *number_in(struct view *view, const struct value *whole, const char *path)
{
	struct value scalar = scalar_in(view, whole, path);

	return value_number(view->arena, &scalar);
}

struct value target_in(struct view *view, const struct value *whole, const char *path)
{
	struct value pointer = scalar_in(view, whole, path);
	const struct type *type =
		type_is(pointer.type, TYPE_POINTER) ? type_plain(pointer.type)->target : NULL;

	return value_in_memory(needed(view, type), value_number(view->arena, &pointer));
}

const struct expr *address_in(struct view *view, const struct value *whole, const char *path)
{
	struct value part = part_of(view, whole, path);

	return part.place == VALUE_IN_MEMORY ? part.expr
					     : expr_unavailable(view->arena, "it is not in memory");
}

struct value element_in(struct view *view, const struct value *whole, const char *path,
			const struct expr *index)
{
	struct arena *arena = view->arena;
	const struct type *array = part_of(view, whole, path).type;
	const struct type *type =
		needed(view, type_is(array, TYPE_ARRAY) ? type_plain(array)->target : NULL);

	return value_in_memory(type,
			       PLUS(address_in(view, whole, path), TIMES(index, type_size(type))));
}

void require_sound(struct view *view, const struct expr *test)
{
	struct arena *arena = view->arena;

	if (test->kind != EXPR_UNAVAILABLE)
		view->is_sound =
			view->is_sound->kind == EXPR_CONSTANT ? test : BOTH(view->is_sound, test);
}

void hold_elements(struct view *view, const struct value *first, const struct expr *length)
{
	view->kind = VIEW_SEQUENCE;
	view->element = first->type;
	view->start = first->expr;
	view->length = length;
}

void hold_always(struct view *view, struct value payload)
{
	view->kind = VIEW_CHOICE;
	view->selector = expr_constant(view->arena, 0);
	view->has_held = true;
	vec_push(view->arena, &view->alternatives, {.payload = payload});
}

void hold_if(struct view *view, const struct expr *is_full, struct value payload,
	     const char *nothing)
{
	hold_always(view, payload);
	view->selector = is_full;
	view->alternatives.items[0].number = 1;
	vec_push(view->arena, &view->alternatives, {.name = nothing});
}

void read_sequence(struct view *view)
{
	struct arena *arena = view->arena;
	struct sequence sequence;
	struct value first;

	if (!type_is_sequence(view->object.type)) {
		view->is_unrecognised = true;
		return;
	}
	sequence = sequence_of(arena, &view->object);
	first = target_in(view, &sequence.start, "");
	hold_elements(view, &first, value_number(arena, &sequence.length));
	view->kind = type_is_string(view->object.type) ? VIEW_TEXT : VIEW_SEQUENCE;
	view->is_borrowed = strspn(type_plain(view->object.type)->name ?: "", "&*");
	if (has_part(&view->object, "cap") && type_size(first.type))
		require_sound(view, AT_MOST(view->length, number_in(view, &view->object, "cap")));
}

const struct expr *iterate_groups(struct view *view, struct iteration *iteration,
				  group_step *next_group, void *state)
{
	struct arena *arena = view->arena;
	struct walk *walk = iteration->walk;
	const struct expr *full = walk_local(walk, OPERAND(0)), *slot;
	walk_label has_slot;

	walk_place(walk, iteration->round);
	walk_require(walk, LESS(iteration->index, iteration->length), iteration->ended);
	has_slot = walk_if(walk, NOT(full));
	walk_set(walk, full, MASKED(next_group(view, iteration, state), EACH_BYTE(0x80)));
	walk_require(walk, IS_KNOWN(full), iteration->broken);
	walk_repeat(walk, iteration->round, iteration->exhausted);
	walk_place(walk, has_slot);
	/* The multiplication counts the bytes below the lowest bit. */
	slot = MASKED(SHIFTED_DOWN(MASKED(MINUS(full, 1), INVERTED(full)), 7), EACH_BYTE(1));
	slot = walk_local(walk, SHIFTED_DOWN(TIMES(slot, EACH_BYTE(1)), 56));
	walk_set(walk, full, MASKED(full, MINUS(full, 1)));
	return slot;
}
