#include "ir/type.h"

#include <limits.h>
#include <sys/param.h>

#include "arch/arch.h"
#include "base/limits.h"
#include "base/text.h"

#define INTEGER(spelling, bytes, sign)                                                             \
	{                                                                                          \
		.kind = TYPE_INTEGER, .name = (spelling), .size = (bytes), .is_signed = (sign)     \
	}

const struct type type_void = {.kind = TYPE_VOID, .name = "void"};

static const struct type integers[2][4] = {
	{INTEGER("u8", 1, false), INTEGER("u16", 2, false), INTEGER("u32", 4, false),
	 INTEGER("u64", 8, false)},
	{INTEGER("s8", 1, true), INTEGER("s16", 2, true), INTEGER("s32", 4, true),
	 INTEGER("s64", 8, true)},
};

static const struct type builtins[] = {
	{.kind = TYPE_INTEGER,
	 .name = "char",
	 .size = 1,
	 .is_signed = CHAR_MIN < 0,
	 .is_character = true},
	{.kind = TYPE_FLOAT, .name = "float", .size = 4},
	{.kind = TYPE_FLOAT, .name = "double", .size = 8},
	INTEGER("signed char", 1, true),
	INTEGER("unsigned char", 1, false),
	INTEGER("short", 2, true),
	INTEGER("unsigned short", 2, false),
	INTEGER("int", 4, true),
	INTEGER("unsigned int", 4, false),
	INTEGER("signed", 4, true),
	INTEGER("unsigned", 4, false),
	INTEGER("long", 8, true),
	INTEGER("unsigned long", 8, false),
	INTEGER("long int", 8, true),
	INTEGER("unsigned long int", 8, false),
	INTEGER("long long", 8, true),
	INTEGER("unsigned long long", 8, false),
	INTEGER("int8_t", 1, true),
	INTEGER("uint8_t", 1, false),
	INTEGER("int16_t", 2, true),
	INTEGER("uint16_t", 2, false),
	INTEGER("int32_t", 4, true),
	INTEGER("uint32_t", 4, false),
	INTEGER("int64_t", 8, true),
	INTEGER("uint64_t", 8, false),
	INTEGER("ssize_t", 8, true),
	INTEGER("size_t", 8, false),
	INTEGER("intptr_t", 8, true),
	INTEGER("uintptr_t", 8, false),
};

const struct type *type_integer(unsigned size, bool is_signed)
{
	return &integers[is_signed][size > 4 ? 3 : size > 2 ? 2 : size > 1];
}

const struct type *type_builtin(const char *name)
{
	for (size_t index = 0; index < COUNT_OF(builtins); index++)
		if (same(name, builtins[index].name))
			return &builtins[index];
	for (size_t index = 0; index < 8; index++)
		if (same(name, integers[index / 4][index % 4].name))
			return &integers[index / 4][index % 4];
	return same(name, "void") ? &type_void : NULL;
}

const struct type *type_pointer_to(struct arena *arena, const struct type *target)
{
	return NEW(arena, struct type, .kind = TYPE_POINTER, .size = WORD_SIZE, .target = target);
}

const struct type *type_array_of(struct arena *arena, const struct type *element, uint64_t count)
{
	return NEW(arena, struct type, .kind = TYPE_ARRAY, .count = count, .target = element);
}

/* Damaged debug information can make a type contain itself, so every walk here has a limit. */
const struct type *type_plain(const struct type *type)
{
	for (int depth = 0; depth < NESTING_MAX; depth++, type = type->target)
		if (type->kind != TYPE_TYPEDEF && type->kind != TYPE_QUALIFIED)
			return type;
	return &type_void;
}

uint64_t type_size(const struct type *type)
{
	uint64_t count = 1;

	for (int depth = 0; depth < NESTING_MAX; depth++, type = type->target) {
		type = type_plain(type);
		if (type->is_incomplete)
			type_members(type);
		if (type->kind != TYPE_ARRAY)
			return count * type->size;
		count *= type->count;
	}
	return 0;
}

const member_vec *type_members(const struct type *type)
{
	struct type *plain = (struct type *)type_plain(type);
	void (*load)(struct type *) = plain->load_members;

	if (load) {
		plain->load_members = NULL;
		load(plain);
	}
	return &plain->members;
}

bool type_is(const struct type *type, enum type_kind kind)
{
	return type && type_plain(type)->kind == kind;
}

bool type_is_composite(const struct type *type)
{
	return type_is(type, TYPE_STRUCT) || type_is(type, TYPE_UNION);
}

bool type_is_number(const struct type *type)
{
	return type_is(type, TYPE_INTEGER) || type_is(type, TYPE_ENUM) ||
	       type_is(type, TYPE_POINTER);
}

bool type_is_text_array(const struct type *type)
{
	return type_is(type, TYPE_ARRAY) && type_plain(type_plain(type)->target)->is_character;
}

struct member_walk {
	bool (*visit)(const struct member *, void *);
	void *context;
	unsigned budget;
};

static bool visit_from(const struct type *type, uint64_t bit_offset, unsigned depth,
		       struct member_walk *walk)
{
	vec_each(each, type_members(type)) {
		struct member member = *each;

		member.bit_offset += bit_offset;
		member.owner = type_plain(type);
		if (member.name && walk->visit(&member, walk->context))
			return true;
		if (member.name || !type_is_composite(member.type) || depth >= NESTING_MAX ||
		    !walk->budget)
			continue;
		walk->budget--;
		if (visit_from(member.type, member.bit_offset, depth + 1, walk))
			return true;
	}
	return false;
}

bool type_visit_members(const struct type *type, bool (*visit)(const struct member *, void *),
			void *context)
{
	return visit_from(type, 0, 0,
			  &(struct member_walk){
				  .visit = visit, .context = context, .budget = TYPE_VISIT_MAX});
}

static bool take_if_named(const struct member *member, void *context)
{
	struct member *wanted = context;
	const char *name = wanted->name, *owner = member->owner->name;

	if (owner && starts_with(name, owner) && starts_with(name + strlen(owner), "::"))
		name += strlen(owner) + 2;
	if (!same(member->name, name))
		return false;
	*wanted = *member;
	return true;
}

bool type_find_member(const struct type *type, const char *name, struct member *found)
{
	found->name = name;
	return type_visit_members(type, take_if_named, found);
}

bool type_is_named(const struct type *type, const char *name)
{
	for (int depth = 0; type && depth < NESTING_MAX; depth++) {
		if (same(type->name, name))
			return true;
		type = IS_ONE_OF(type->kind, TYPE_TYPEDEF, TYPE_QUALIFIED) ? type->target : NULL;
	}
	return false;
}

bool type_is_size(const struct type *type)
{
	return type_is_named(type, "size_t") || type_is_named(type, "ssize_t");
}

bool type_is_wide_character(const struct type *type)
{
	return type_is(type, TYPE_INTEGER) && IS_ONE_OF(type_size(type), 2, 4) &&
	       (type_is_named(type, "wchar_t") || type_is_named(type, "char16_t") ||
		type_is_named(type, "char32_t"));
}

bool type_has_variants(const struct type *type)
{
	return type_is(type, TYPE_STRUCT) && !type_members(type)->count &&
	       type_plain(type)->variants.count;
}

const struct type *type_argument(const struct type *type, size_t index)
{
	type_members(type);
	type = type_plain(type);
	return index < type->arguments.count ? type->arguments.items[index].type : NULL;
}

static uint64_t alignment_within(const struct type *type, unsigned *visits)
{
	uint64_t largest = MAX(type->alignment, 1);

	if (++*visits > TYPE_VISIT_MAX)
		return largest;
	if (IS_ONE_OF(type->kind, TYPE_TYPEDEF, TYPE_QUALIFIED, TYPE_ARRAY)) {
		uint64_t inner = alignment_within(type->target, visits);

		return MAX(largest, inner);
	}
	if (!type_is_composite(type))
		return MAX(largest, MIN(type->size, 2ull * WORD_SIZE));
	vec_each(member, type_members(type)) {
		uint64_t inner = alignment_within(member->type, visits);

		/* In a packed struct, a member is off its own alignment. */
		if (type->size % inner == 0 &&
		    (member->bits || member->bit_offset / 8 % inner == 0))
			largest = MAX(largest, inner);
	}
	return MAX(largest, type->alignment);
}

uint64_t type_alignment(const struct type *type)
{
	return alignment_within(type, &(unsigned){0});
}

const struct type *innermost_element(const struct type *type)
{
	type = type_plain(type);
	for (int depth = 0; type->kind == TYPE_ARRAY && depth < NESTING_MAX; depth++)
		type = type_plain(type->target);
	return type;
}
