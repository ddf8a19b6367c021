/*
 * A C++ object with virtual functions starts with a pointer into its vtable. By the Itanium ABI,
 * the two words before that place are the distance to the whole object and its std::type_info.
 */
#include "base/limits.h"
#include "base/text.h"
#include "elf/got.h"
#include "elf/symtab.h"
#include "ir/shorthand.h"
#include "resolve/values/dynamic.h"

#define VTABLE_PREFIX "_ZTV"
#define ANONYMOUS "(anonymous namespace)"
/* The definition of each class that is shown has to be searched for. */
#define SOUGHT_CLASS_MAX 256

struct class
{
	const struct symbol *vtable;
	const char *name;
	const struct type *type;
	bool is_sought;
};

typedef VEC(struct class) class_vec;

static class_vec *classes_of(const struct site_context *context)
{
	struct arena *arena = context->arena;
	struct binary *binary = context->site->target.binary;
	void **slot = table_name_slot(arena, &context->resolver->dynamic_types,
				      arena_printf(arena, "c++ %p", (void *)binary));
	class_vec *classes = *slot;

	if (classes)
		return classes;
	*slot = classes = NEW_ARRAY(arena, class_vec, 1);
	vec_each(symbol, binary_symbols(binary)) {
		AUTO_BUFFER struct buffer name = {0};
		const char *mangled = symbol->name + strlen(VTABLE_PREFIX);

		if (!starts_with(symbol->name, VTABLE_PREFIX) ||
		    (classes->count &&
		     classes->items[classes->count - 1].vtable->address == symbol->address))
			continue;
		put_type_name(&name, mangled, strcspn(mangled, "."));
		vec_push(arena, classes, {.vtable = symbol, .name = buffer_to_arena(&name, arena)});
	}
	return classes;
}

/* The type of `this` in a method of the class's own. Its name alone can be another file's too. */
static const struct type *type_by_method(const struct site_context *context,
					 const struct class *class)
{
	struct binary *binary = context->site->target.binary;
	const char *scope = arena_printf(context->arena, "%s::", class->name);

	for (uint64_t at = 0; at < class->vtable->size; at += WORD_SIZE) {
		uint64_t address = binary_pointer_at(binary, class->vtable->address + at);
		const struct symbol *method = function_symbol_at(binary_symbols(binary), address);
		const struct type *prototype, *type;
		struct point point;

		if (!method || method->address != address ||
		    !starts_with(source_signature(context->arena, method->name), scope) ||
		    !debug_point_at(context->point->debug, address, &point) ||
		    point_has_twin(&point, method->name) ||
		    !(prototype = point_prototype(&point)) || !type_members(prototype)->count)
			continue;
		type = type_members(prototype)->items->type;
		type = type_is(type, TYPE_POINTER) ? type_plain(type_plain(type)->target) : NULL;
		if (type && type->name &&
		    strstr(class->name,
			   arena_strndup(context->arena, type->name, strcspn(type->name, "<"))))
			return type;
	}
	return NULL;
}

static const struct type *type_of_class(const struct site_context *context, struct class *class)
{
	if (!class->is_sought)
		class->type = type_by_method(context, class);
	if (!class->is_sought && !class->type && !strstr(class->name, ANONYMOUS))
		class->type = debug_find_type(context->point->debug, context->point, TYPE_STRUCT,
					      class->name);
	class->is_sought = true;
	return class->type;
}

static bool starts_with_vtable(const struct type *type, unsigned depth)
{
	if (type_is(type, TYPE_STRUCT) && depth < NESTING_MAX)
		vec_each(member, type_members(type))
			if (!member->bit_offset &&
			    (member->name ? is_vtable_pointer(member)
					  : starts_with_vtable(member->type, depth + 1)))
				return true;
	return false;
}

static bool read_object(struct dynamic_value *dynamic)
{
	struct arena *arena = dynamic->context->arena;

	if (dynamic->object.place != VALUE_IN_MEMORY ||
	    !starts_with_vtable(dynamic->object.type, 0))
		return false;
	dynamic->subject = dynamic->descriptor = WORD_AT(dynamic->object.expr);
	dynamic->data =
		PLUS(dynamic->object.expr, WORD_AT(MINUS(dynamic->descriptor, 2 * WORD_SIZE)));
	return true;
}

/* GCC puts a star before the name of a class that is local to its file. */
static struct fetch name_of(const struct dynamic_value *dynamic)
{
	struct arena *arena = dynamic->context->arena;
	const struct expr *info = WORD_AT(MINUS(dynamic->descriptor, WORD_SIZE));
	const struct expr *name =
		PROVIDED(info, WORD_AT(PLUS(info, WORD_SIZE)), "it was built without RTTI");

	return (struct fetch){.kind = FETCH_TEXT,
			      .expr = PLUS(name, EQUAL(BYTES_AT(name, 1), '*'))};
}

static struct dynamic_case case_of(const struct dynamic_value *dynamic, struct class *class)
{
	struct arena *arena = dynamic->context->arena;

	return (struct dynamic_case){
		.name = class->name,
		.test = LESS(MINUS(dynamic->descriptor,
				   expr_address(arena, class->vtable->address + 1, NULL)),
			     class->vtable->size),
		.value = value_in_memory(type_of_class(dynamic->context, class) ?: &type_void,
					 dynamic->data)};
}

static bool derives_from(const struct type *type, const char *base, unsigned *visits)
{
	if (!type_is(type, TYPE_STRUCT) || ++*visits > TYPE_VISIT_MAX)
		return false;
	vec_each(member, type_members(type))
		if (!member->name && derives_from(member->type, base, visits))
			return true;
	vec_each(member, &type_plain(type)->virtual_bases)
		if (derives_from(member->type, base, visits))
			return true;
	return same(type_plain(type)->name, base);
}

static dynamic_case_vec likely_cases(const struct dynamic_value *dynamic, size_t count)
{
	const struct site_context *context = dynamic->context;
	dynamic_case_vec cases = {0};
	size_t sought = 0;

	vec_each(class, classes_of(context))
		if (cases.count < count && !starts_with(class->name, "std::") &&
		    !starts_with(class->name, "__") && sought++ < SOUGHT_CLASS_MAX &&
		    derives_from(type_of_class(context, class),
				 type_plain(dynamic->object.type)->name, &(unsigned){0}))
			vec_push(context->arena, &cases, case_of(dynamic, class));
	return cases;
}

/* Another file can have a vtable of its own for an exported class, so there the name counts. */
static dynamic_case_vec named_cases(const struct dynamic_value *dynamic, const char *name,
				    struct suggestion *suggestion)
{
	struct arena *arena = dynamic->context->arena;
	const char *qualified_end = arena_printf(arena, "::%s", name);
	struct fetch fetch = name_of(dynamic);
	dynamic_case_vec cases = {0};

	vec_each(class, classes_of(dynamic->context)) {
		const char *mangled = class->vtable->name + strlen(VTABLE_PREFIX);
		struct dynamic_case *found;

		suggest_consider(suggestion, class->name);
		if (!same(class->name, name) && !ends_with(class->name, qualified_end))
			continue;
		found = vec_push(arena, &cases, case_of(dynamic, class));
		if (!strstr(class->name, ANONYMOUS) && strlen(mangled) <= PATTERN_TOKEN_MAX)
			found->test = CHOSEN(
				found->test, 1,
				CHOSEN(WORD_AT(MINUS(dynamic->descriptor, WORD_SIZE)),
				       (const struct expr *)NEW(
					       arena, struct expr, .kind = EXPR_MATCH,
					       .name = arena_strndup(arena, mangled,
								     strcspn(mangled, ".")),
					       .fetch = arena_copy(arena, &fetch, sizeof(fetch))),
				       0));
	}
	return cases;
}

const struct dynamic_kind polymorphic_object = {
	.read = read_object,
	.name = name_of,
	.likely_cases = likely_cases,
	.named_cases = named_cases,
};
