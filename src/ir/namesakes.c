/* Types that share a name and differ, as C allows across source files. */
#include "ir/namesakes.h"

#include "base/limits.h"
#include "base/text.h"

static bool is_same_member(const struct member *left, const struct member *right)
{
	AUTO_ARENA struct arena arena = {0};

	return same(left->name ?: "", right->name ?: "") && left->bit_offset == right->bit_offset &&
	       left->bits == right->bits && left->value == right->value &&
	       (!left->type || same(type_text(&arena, type_plain(left->type)),
				    type_text(&arena, type_plain(right->type))));
}

static bool has_same_layout(const struct type *left, const struct type *right)
{
	const member_vec *lefts = type_members(left), *rights = type_members(right);

	if (type_plain(left)->kind != type_plain(right)->kind ||
	    type_plain(left)->is_signed != type_plain(right)->is_signed ||
	    type_size(left) != type_size(right) || lefts->count != rights->count)
		return false;
	for (size_t index = 0; index < lefts->count; index++)
		if (!is_same_member(&lefts->items[index], &rights->items[index]))
			return false;
	return true;
}

void add_namesake(struct arena *arena, namesake_vec *namesakes, const struct type *type,
		  const char *where)
{
	vec_each(known, namesakes)
		if (has_same_layout(known->type, type))
			return;
	vec_push(arena, namesakes, {.type = type, .where = where});
}

const struct type *one_of_namesakes(struct arena *arena, const namesake_vec *namesakes)
{
	struct type *doubtful;

	if (namesakes->count < 2)
		return namesakes->count ? namesakes->items->type : NULL;
	/* Mark a copy as doubtful: the compiler's own references to the first type are not. */
	doubtful = arena_copy(arena, namesakes->items->type, sizeof(*doubtful));
	doubtful->namesakes = *namesakes;
	return doubtful;
}

static const namesake_vec *namesakes_of(const struct type *type)
{
	type_members(type);
	for (int depth = 0; depth < NESTING_MAX && !type->namesakes.count; depth++)
		if (type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIED)
			type = type->target;
	return &type->namesakes;
}

const char *choose_namesake(struct arena *arena, const struct type **type, const char *member)
{
	const namesake_vec *namesakes = namesakes_of(*type);
	const struct namesake *taken = namesakes->items;
	AUTO_BUFFER struct buffer left = {0};

	if (!namesakes->count)
		return NULL;
	for (size_t index = namesakes->count; member && index--;)
		if (type_find_member(namesakes->items[index].type, member, &(struct member){0}))
			taken = &namesakes->items[index];
	vec_each(each, namesakes) {
		if (each == taken)
			continue;
		put_separator(&left, "; ");
		put_text(&left, each->where);
	}
	if (member)
		*type = taken->type;
	return arena_printf(arena,
			    "%s has %zu different definitions, and nothing says which is meant: "
			    "took the one %s, and left the other%s %s",
			    type_text(arena, taken->type), namesakes->count, taken->where,
			    namesakes->count > 2 ? "s" : "", buffer_text(&left));
}
