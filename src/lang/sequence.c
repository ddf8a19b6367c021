#include "lang/sequence.h"

#include "base/limits.h"
#include "base/text.h"
#include "lang/languages.h"

static bool follow_path(const struct type *type, const char *const *path, struct member *found)
{
	*found = (struct member){.type = type};
	for (size_t step = 0; step < MEMBER_PATH_LENGTH && path[step]; step++) {
		struct member inner;

		if (!type_is_composite(found->type) ||
		    !type_find_member(found->type, path[step], &inner))
			return false;
		inner.bit_offset += found->bit_offset;
		*found = inner;
	}
	return true;
}

static bool descend_to_pointer(struct member *found, unsigned depth)
{
	if (type_is_composite(found->type) && depth < NESTING_MAX / 8) {
		vec_each(member, type_members(found->type)) {
			struct member inner = *member;

			inner.bit_offset += found->bit_offset;
			if (descend_to_pointer(&inner, depth + 1)) {
				*found = inner;
				return true;
			}
		}
	}
	return type_is(found->type, TYPE_POINTER);
}

static const struct sequence_form *form_of(const struct type *type, struct member *start,
					   struct member *length)
{
	const struct type *plain = type_is(type, TYPE_STRUCT) ? type_plain(type) : NULL;

	if (!plain)
		return NULL;
	for (const struct sequence_form *form = language_of_type(plain)->sequences; form->name;
	     form++)
		if (glob_matches(form->name, plain->name ?: "") &&
		    follow_path(plain, form->start, start) && descend_to_pointer(start, 0) &&
		    follow_path(plain, form->length, length) && type_is_number(length->type))
			return form;
	return NULL;
}

bool type_is_sequence(const struct type *type)
{
	return form_of(type, &(struct member){0}, &(struct member){0});
}

bool type_is_string(const struct type *type)
{
	const struct sequence_form *form = form_of(type, &(struct member){0}, &(struct member){0});

	return form && form->is_text;
}

static struct value distance(struct arena *arena, const struct value *start,
			     const struct value *end)
{
	const struct expr *bytes =
		expr_alu(arena, ALU_SUBTRACT, value_number(arena, end), value_number(arena, start));

	return value_in_expr(type_builtin("size_t"),
			     expr_alu_constant(arena, ALU_DIVIDE, bytes,
					       type_size(type_plain(start->type)->target)));
}

struct sequence sequence_of(struct arena *arena, const struct value *value)
{
	struct member start = {0}, length = {0};
	struct sequence sequence;

	form_of(value->type, &start, &length);
	/* A Vec's own pointer can be to bytes. */
	if (starts_with(type_plain(value->type)->name ?: "", "Vec<") &&
	    type_argument(value->type, 0))
		start.type = type_pointer_to(arena, type_argument(value->type, 0));
	sequence = (struct sequence){
		.start = value_part(arena, value, start.type, start.bit_offset, 0),
		.length = value_part(arena, value, length.type, length.bit_offset, 0)};
	if (type_is(length.type, TYPE_POINTER))
		sequence.length = distance(arena, &sequence.start, &sequence.length);
	return sequence;
}
