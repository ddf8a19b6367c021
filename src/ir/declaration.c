/* Writes a type as C would declare it. */
#include "ir/type.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/text.h"

#define PARAMETER_DEPTH_MAX 3

/* "struct ", "union ", "enum " or nothing. */
static const char *type_tag(enum type_kind kind)
{
	return kind == TYPE_STRUCT  ? "struct "
	       : kind == TYPE_UNION ? "union "
	       : kind == TYPE_ENUM  ? "enum "
				    : "";
}

static void declare(struct buffer *buffer, const struct type *type, const char *name,
		    unsigned depth);

static const char *parameters(struct arena *arena, const struct type *function, unsigned depth)
{
	AUTO_BUFFER struct buffer list = {0};

	if (depth >= PARAMETER_DEPTH_MAX)
		return "";
	vec_each(parameter, type_members(function)) {
		put_separator(&list, ", ");
		declare(&list, parameter->type, parameter->name, depth + 1);
	}
	if (function->is_variadic) {
		put_separator(&list, ", ");
		put_text(&list, "...");
	}
	return list.length ? buffer_to_arena(&list, arena) : "void";
}

/* Wraps the declarator in one layer of the type; NULL once the type is a plain name. */
static const char *wrapped(struct arena *arena, const struct type *type, const char *inner,
			   unsigned depth)
{
	if ((type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION) && *inner == '*')
		inner = arena_printf(arena, "(%s)", inner);
	if (type->kind == TYPE_POINTER)
		return arena_printf(arena, "%c%s", type->is_reference ? '&' : '*', inner);
	if (type->kind == TYPE_ARRAY)
		return arena_printf(arena, "%s[%.0" PRIu64 "]", inner, type->count);
	if (type->kind == TYPE_FUNCTION)
		return arena_printf(arena, "%s(%s)", inner, parameters(arena, type, depth));
	if (type->kind == TYPE_QUALIFIED && type->target->kind == TYPE_POINTER)
		return arena_printf(arena, "%s%s%s", type->name, *inner ? " " : "", inner);
	return NULL;
}

static void declare(struct buffer *buffer, const struct type *type, const char *name,
		    unsigned depth)
{
	AUTO_ARENA struct arena arena = {0};
	const char *declarator = name ?: "";

	for (int layer = 0; layer < NESTING_MAX; layer++, type = type->target) {
		const char *outer = wrapped(&arena, type, declarator, depth);

		if (outer)
			declarator = outer;
		else if (type->kind == TYPE_QUALIFIED)
			put_format(buffer, "%s ", type->name);
		else
			break;
	}
	put_format(buffer, "%s%s%s%s", type->language == LANGUAGE_C ? type_tag(type->kind) : "",
		   type->name ?: "{...}", *declarator && *declarator != '[' ? " " : "", declarator);
}

enum type_kind take_type_tag(const char **name)
{
	static const enum type_kind tagged[] = {TYPE_ENUM, TYPE_STRUCT, TYPE_UNION};

	for (size_t index = 0; index < COUNT_OF(tagged); index++) {
		enum type_kind kind = tagged[index];

		if (starts_with(*name, type_tag(kind))) {
			*name += strlen(type_tag(kind));
			return kind;
		}
	}
	return TYPE_VOID;
}

void put_declaration(struct buffer *buffer, const struct type *type, const char *name)
{
	declare(buffer, type, name, 0);
}

const char *type_text(struct arena *arena, const struct type *type)
{
	AUTO_BUFFER struct buffer text = {0};

	put_declaration(&text, type, NULL);
	return buffer_to_arena(&text, arena);
}
