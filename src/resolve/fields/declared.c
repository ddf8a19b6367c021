#include "resolve/fields/declared.h"

#include "base/limits.h"
#include "base/text.h"
#include "lang/sequence.h"
#include "resolve/values/bytes.h"
#include "resolve/values/contents.h"

#define STRING_DEPTH_MAX 3

struct builder {
	struct arena *arena;
	const struct site_context *context;
	struct field *field;
	struct description description;
};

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

/* NULL if bprobe can show a value of the type. */
static const char *why_unreadable(const struct type *type)
{
	return innermost_element(type)->has_odd_encoding
		       ? "this kind of floating-point number cannot be read"
		       : NULL;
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
		TRY(count_display(&builder->description, depth));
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

		TRY(count_display(&builder->description, depth));
		add_fetch(builder->arena, builder->field,
			  (struct fetch){.kind = FETCH_NUMBER,
					 .expr = value_number(builder->arena, &word)});
	}
	return describe_bytes(&builder->description, &(struct member){.type = value->type}, first,
			      depth, display);
}

static bool needs_parts(const struct type *type, unsigned depth)
{
	if (type_is(type, TYPE_STRUCT) && depth < STRING_DEPTH_MAX)
		vec_each(member, type_members(type))
			if (type_is_string(member->type) || why_unreadable(member->type) ||
			    has_only_contents(member->type) || needs_parts(member->type, depth + 1))
				return true;
	return false;
}

static FALLIBLE of_value(struct builder *builder, const struct value *value, unsigned depth,
			 struct display_type *display)
{
	const char *reason = why_unreadable(value->type) ?: value_unavailable_reason(value);
	uint64_t size = type_size(value->type);
	struct arena *arena = builder->arena;

	TRY(count_display(&builder->description, depth));
	if (type_is_string(value->type)) {
		*display = (struct display_type){
			.kind = DISPLAY_TEXT,
			.style = STYLE_STRING,
			.fetch = add_fetch(arena, builder->field, string_fetch(arena, value))};
		return NULL;
	}
	if (!reason && has_only_contents(value->type)) {
		*display = capture_contents(builder->context, value, builder->field);
		return NULL;
	}
	if (reason || (is_scalar(value->type) && size <= WORD_SIZE)) {
		*display = is_scalar(value->type) && size <= WORD_SIZE
				   ? scalar_display(&builder->description, value->type)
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
		return describe_bytes(&builder->description, &(struct member){.type = value->type},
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

struct bprobe_error *capture_declared(const struct site_context *context, const struct value *value,
				      bool shows_contents, struct field *field)
{
	struct arena *arena = context->arena;
	struct builder builder = {
		.arena = arena,
		.context = context,
		.field = field,
		.description = {.arena = arena, .shows_durations = shows_contents}};

	field->type_name = type_text(arena, value->type);
	if (shows_contents && !value_unavailable_reason(value) &&
	    (!is_borrowed(value->type) || type_plain(value->type)->owns_target) &&
	    has_contents(context, value->type)) {
		field->display = capture_contents(context, value, field);
		return NULL;
	}
	if (!type_size(value->type) && !value_unavailable_reason(value) &&
	    !has_only_contents(value->type) &&
	    (!type_is_composite(value->type) || type_plain(value->type)->is_incomplete))
		return error_hint(error_input("the size of %s is not known", field->type_name),
				  "give a type, such as :x64, or take its address with &");
	return of_value(&builder, value, 0, &field->display);
}
