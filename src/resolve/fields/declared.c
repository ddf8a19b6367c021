#include "resolve/fields/declared.h"

#include "base/limits.h"
#include "base/text.h"
#include "lang/languages.h"
#include "lang/sequence.h"

#define DISPLAY_COUNT_MAX 16384
#define STRING_DEPTH_MAX 3

struct builder {
	struct arena *arena;
	struct field *field;
	size_t displays;
};

size_t add_fetch(struct arena *arena, struct field *field, struct fetch fetch)
{
	vec_push(arena, &field->fetches, fetch);
	return field->fetches.count - 1;
}

void add_exec_id_fetch(struct arena *arena, struct field *field)
{
	field->display.has_exec_id = true;
	add_fetch(
		arena, field,
		(struct fetch){.kind = FETCH_NUMBER, .expr = expr_builtin(arena, BUILTIN_EXEC_ID)});
}

static bool is_from_entry(const struct expr *expr)
{
	return expr->kind == EXPR_SAVED && expr->fetch->time == FETCH_AT_ENTRY;
}

/* By the return, an argument's text can have been freed, or moved with its stack. */
struct fetch string_fetch(struct arena *arena, const struct value *value)
{
	struct sequence sequence = sequence_of(arena, value);
	struct fetch fetch = {.kind = FETCH_TEXT,
			      .expr = value_number(arena, &sequence.start),
			      .length = value_number(arena, &sequence.length)};

	if (is_from_entry(fetch.expr) && is_from_entry(fetch.length))
		return (struct fetch){.kind = FETCH_TEXT,
				      .time = FETCH_AT_ENTRY,
				      .expr = fetch.expr->fetch->expr,
				      .length = fetch.length->fetch->expr};
	return fetch;
}

static struct display_type scalar_display(const struct type *type)
{
	const struct type *plain = type_plain(type);
	struct display_type display = {.kind = DISPLAY_NUMBER,
				       .style = plain->is_signed ? STYLE_SIGNED : STYLE_UNSIGNED,
				       .is_signed = plain->is_signed,
				       .is_size = type_is_size(type),
				       .bits = type_size(type) * 8};

	if (plain->kind == TYPE_POINTER)
		display.style = STYLE_HEX;
	else if (plain->kind == TYPE_FLOAT)
		display.style = STYLE_FLOAT;
	else if (plain->kind == TYPE_ENUM)
		display.style = STYLE_ENUM;
	display.enumeration = plain->kind == TYPE_ENUM ? plain : NULL;
	return display;
}

static bool is_scalar(const struct type *type)
{
	return type_is_number(type) || type_is(type, TYPE_FLOAT);
}

struct member_list {
	struct arena *arena;
	member_vec members;
};

/* C++ gives an empty class a byte, and in a std::unique_ptr its name would hide the pointer's. */
static bool is_empty_class(const struct type *type)
{
	return type_is(type, TYPE_STRUCT) && language_of_type(type)->has_empty_classes &&
	       type_size(type) == 1 && !type_members(type)->count;
}

static bool has_member_named(const member_vec *members, const char *name)
{
	vec_each(member, members)
		if (same(member->name, name))
			return true;
	return false;
}

static bool collect_member(const struct member *member, void *context)
{
	struct member_list *list = context;
	struct member shown = *member;

	if (!member->bits && (!type_size(member->type) || is_empty_class(member->type)))
		return false;
	/* A base class's member can be hidden, as all but one of a std::tuple's are. */
	if (has_member_named(&list->members, member->name) && !same(member->name, "_"))
		shown.name = arena_printf(list->arena, "%s::%s", member->owner->name ?: "",
					  member->name);
	if (shown.name != member->name && has_member_named(&list->members, shown.name))
		shown.name =
			arena_printf(list->arena, "%s#%zu", shown.name, list->members.count + 1);
	vec_push(list->arena, &list->members, shown);
	return false;
}

/* The members of anonymous members count as the struct's own, as they do in C. */
static member_vec shown_members(struct arena *arena, const struct type *type)
{
	struct member_list list = {.arena = arena};

	type_visit_members(type, collect_member, &list);
	return list.members;
}

/* NULL if bprobe can show a value of the type. */
static const char *why_unreadable(const struct type *type)
{
	const struct type *plain = type_plain(type);

	for (unsigned depth = 0; plain->kind == TYPE_ARRAY && depth < NESTING_MAX; depth++)
		plain = type_plain(plain->target);
	if (plain->has_odd_encoding)
		return "this kind of floating-point number cannot be read";
	return type_is(type, TYPE_STRUCT) && !type_members(type)->count && plain->has_variants
		       ? "an enum with data cannot be read"
		       : NULL;
}

static FALLIBLE check_size(struct builder *builder, unsigned depth)
{
	if (depth > NESTING_MAX || ++builder->displays > DISPLAY_COUNT_MAX)
		return error_hint(error_input("this has too many parts to show"), "name a member");
	return NULL;
}

/* The display type of an object whose bytes are in a fetch, from `bit_offset` on. */
static FALLIBLE in_fetch(struct builder *builder, const struct member *object, size_t fetch,
			 unsigned depth, struct display_type *display)
{
	const struct type *plain = type_plain(object->type);
	member_vec members = {0};
	struct display_type *children;

	TRY(check_size(builder, depth));
	if (plain->has_odd_encoding)
		return error_hint(error_input("this holds a %s, which cannot be read", plain->name),
				  "name another member");
	*display = is_scalar(plain) ? scalar_display(object->type)
				    : (struct display_type){.kind = DISPLAY_TEXT,
							    .style = STYLE_STRING,
							    .bits = type_size(plain) * 8};
	display->fetch = fetch;
	display->name = object->name;
	display->bit_offset = object->bit_offset;
	display->bits = object->bits ?: display->bits;
	if (is_scalar(plain) || type_is_text_array(plain))
		return NULL;
	if (plain->kind == TYPE_ARRAY)
		vec_push(builder->arena, &members, {.type = plain->target});
	else
		members = shown_members(builder->arena, plain);
	display->kind = plain->kind == TYPE_ARRAY ? DISPLAY_ARRAY : DISPLAY_STRUCT;
	display->count = plain->kind == TYPE_ARRAY ? plain->count : members.count;
	display->stride_bits = plain->kind == TYPE_ARRAY ? type_size(plain->target) * 8 : 0;
	display->children = children =
		NEW_ARRAY(builder->arena, struct display_type, members.count);
	vec_each(member, &members) {
		/* Damaged debug information can put a member outside its struct. */
		if (member->bit_offset + (member->bits ?: type_size(member->type) * 8) >
			    type_size(plain) * 8 &&
		    display->count)
			return error_input("the layout of %s makes no sense",
					   type_text(builder->arena, plain));
		member->bit_offset += object->bit_offset;
		TRY(in_fetch(builder, member, fetch, depth + 1, children++));
	}
	return NULL;
}

static FALLIBLE of_value(struct builder *builder, const struct value *value, unsigned depth,
			 struct display_type *display);

/* An object that is not in memory as a whole: each part is read, and can fail, on its own. */
static FALLIBLE part_by_part(struct builder *builder, const struct value *value, unsigned depth,
			     struct display_type *display)
{
	const struct type *plain = type_plain(value->type);
	member_vec members = shown_members(builder->arena, plain);
	struct display_type *children;

	for (uint64_t index = 0; plain->kind == TYPE_ARRAY && index < plain->count; index++) {
		TRY(check_size(builder, depth));
		vec_push(builder->arena, &members,
			 {.name = NULL,
			  .type = plain->target,
			  .bit_offset = index * type_size(plain->target) * 8});
	}
	children = NEW_ARRAY(builder->arena, struct display_type, members.count);
	*display = (struct display_type){.kind = plain->kind == TYPE_ARRAY ? DISPLAY_ARRAY
									   : DISPLAY_STRUCT,
					 .count = members.count,
					 .children = children};
	vec_each(member, &members) {
		struct value part = value_part(builder->arena, value, member->type,
					       member->bit_offset, member->bits);

		TRY(of_value(builder, &part, depth + 1, children));
		children++->name = member->name;
	}
	return NULL;
}

/* Text, or a number wider than a word, in registers: consecutive fetches lie side by side. */
static FALLIBLE word_by_word(struct builder *builder, const struct value *value, unsigned depth,
			     struct display_type *display)
{
	size_t first = builder->field->fetches.count;
	uint64_t bits = type_size(value->type) * 8;

	for (uint64_t at = 0; at < bits; at += 64) {
		struct value word = value_part(builder->arena, value, NULL, at,
					       bits - at < 64 ? bits - at : 64);

		TRY(check_size(builder, depth));
		add_fetch(builder->arena, builder->field,
			  (struct fetch){.kind = FETCH_NUMBER,
					 .expr = value_number(builder->arena, &word)});
	}
	return in_fetch(builder, &(struct member){.type = value->type}, first, depth, display);
}

static bool needs_parts(const struct type *type, unsigned depth)
{
	if (type_is(type, TYPE_STRUCT) && depth < STRING_DEPTH_MAX)
		vec_each(member, type_members(type))
			if (type_is_string(member->type) || why_unreadable(member->type) ||
			    needs_parts(member->type, depth + 1))
				return true;
	return false;
}

static FALLIBLE of_value(struct builder *builder, const struct value *value, unsigned depth,
			 struct display_type *display)
{
	const char *reason = why_unreadable(value->type) ?: value_unavailable_reason(value);
	uint64_t size = type_size(value->type);
	struct arena *arena = builder->arena;

	TRY(check_size(builder, depth));
	if (type_is_string(value->type)) {
		*display = (struct display_type){
			.kind = DISPLAY_TEXT,
			.style = STYLE_STRING,
			.fetch = add_fetch(arena, builder->field, string_fetch(arena, value))};
		return NULL;
	}
	if (reason || (is_scalar(value->type) && size <= WORD_SIZE)) {
		*display = is_scalar(value->type) && size <= WORD_SIZE
				   ? scalar_display(value->type)
				   : (struct display_type){.bits = 64};
		display->fetch =
			add_fetch(arena, builder->field,
				  (struct fetch){.kind = FETCH_NUMBER,
						 .expr = reason ? expr_unavailable(arena, reason)
								: value_number(arena, value)});
		return NULL;
	}
	if (size > FIXED_RECORD_MAX)
		return error_hint(error_input("%s is larger than a record's %d bytes",
					      type_text(arena, value->type), FIXED_RECORD_MAX),
				  "name a member, or give a type such as u32[16]");
	if (value->place == VALUE_IN_MEMORY && !needs_parts(value->type, 0))
		return in_fetch(builder, &(struct member){.type = value->type},
				add_fetch(arena, builder->field,
					  (struct fetch){.kind = FETCH_MEMORY,
							 .space = value->space,
							 .expr = value->expr,
							 .size = size}),
				depth, display);
	if (is_scalar(value->type) || type_is_text_array(value->type))
		return word_by_word(builder, value, depth, display);
	return part_by_part(builder, value, depth, display);
}

struct bprobe_error *capture_declared(struct arena *arena, const struct value *value,
				      struct field *field)
{
	field->type_name = type_text(arena, value->type);
	if (!type_size(value->type) && !value_unavailable_reason(value) &&
	    (!type_is_composite(value->type) || type_plain(value->type)->is_incomplete))
		return error_hint(error_input("the size of %s is not known", field->type_name),
				  "give a type, such as :x64, or take its address with &");
	return of_value(&(struct builder){.arena = arena, .field = field}, value, 0,
			&field->display);
}
