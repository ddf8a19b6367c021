#include "resolve/values/bytes.h"

#include "base/limits.h"
#include "base/text.h"
#include "lang/languages.h"

#define DISPLAY_COUNT_MAX 16384

struct display_type scalar_display(const struct description *description, const struct type *type)
{
	const struct type *plain = type_plain(type);
	struct display_type display = {.kind = DISPLAY_NUMBER,
				       .style = plain->is_signed ? STYLE_SIGNED : STYLE_UNSIGNED,
				       .is_signed = plain->is_signed,
				       .is_time = description->shows_durations &&
						  type_is_duration(type),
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

member_vec shown_members(struct arena *arena, const struct type *type)
{
	struct member_list list = {.arena = arena};

	type_visit_members(type, collect_member, &list);
	return list.members;
}

struct bprobe_error *count_display(struct description *description, unsigned depth)
{
	if (depth > NESTING_MAX || ++description->display_count > DISPLAY_COUNT_MAX)
		return error_hint(error_input("this has too many parts to show"), "name a member");
	return NULL;
}

struct bprobe_error *describe_bytes(struct description *description, const struct member *object,
				    size_t fetch, unsigned depth, struct display_type *display)
{
	const struct type *plain = type_plain(object->type);
	member_vec members = {0};
	struct display_type *children;

	TRY(count_display(description, depth));
	if (plain->has_odd_encoding)
		return error_hint(error_input("this holds a %s, which cannot be read", plain->name),
				  "name another member");
	*display = is_scalar(plain) ? scalar_display(description, object->type)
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
		vec_push(description->arena, &members, {.type = plain->target});
	else
		members = shown_members(description->arena, plain);
	display->kind = plain->kind == TYPE_ARRAY ? DISPLAY_ARRAY : DISPLAY_STRUCT;
	display->count = plain->kind == TYPE_ARRAY ? plain->count : members.count;
	display->stride_bits = plain->kind == TYPE_ARRAY ? type_size(plain->target) * 8 : 0;
	display->children = children =
		NEW_ARRAY(description->arena, struct display_type, members.count);
	vec_each(member, &members) {
		/* Damaged debug information can put a member outside its struct. */
		if (member->bit_offset + (member->bits ?: type_size(member->type) * 8) >
			    type_size(plain) * 8 &&
		    display->count)
			return error_input("the layout of %s makes no sense",
					   type_text(description->arena, plain));
		member->bit_offset += object->bit_offset;
		TRY(describe_bytes(description, member, fetch, depth + 1, children++));
	}
	return NULL;
}
