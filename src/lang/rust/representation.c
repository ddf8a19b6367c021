#include "lang/rust/representation.h"

#include <sys/param.h>

#include "base/limits.h"
#include "base/text.h"

static struct representation represent(const struct type *type, unsigned depth);

static bool has_two_values(const member_vec *constants)
{
	vec_each(constant, constants)
		if (constant->value > 1 || constant->is_default)
			return false;
	return true;
}

static struct scalar scalar_of(const struct type *type)
{
	return (struct scalar){.size = type->size,
			       .is_float = type->kind == TYPE_FLOAT,
			       .is_signed = type->is_signed,
			       .is_pointer = type->kind == TYPE_POINTER,
			       .is_one_bit =
				       type->size == 1 &&
				       (type->kind == TYPE_ENUM ? has_two_values(type_members(type))
								: same(type->name, "bool"))};
}

/* Gives up to two of the members that have a size, by offset, and counts them all. */
static size_t sized_members(const struct type *type, struct member found[2])
{
	size_t count = 0;

	vec_each(member, type_members(type))
		if (type_size(member->type) && count++ < 2)
			found[count - 1] = *member;
	if (count == 2 && found[0].bit_offset > found[1].bit_offset) {
		struct member later = found[0];

		found[0] = found[1];
		found[1] = later;
	}
	return count;
}

static struct representation pair_of(struct scalar first, struct scalar second, uint64_t size,
				     bool is_doubtful)
{
	if (!first.size || !second.size || first.offset ||
	    second.offset != roundup(first.size, second.size) ||
	    size != roundup(second.offset + second.size, MAX(first.size, second.size)))
		return (struct representation){0};
	return (struct representation){
		.count = 2, .scalars = {first, second}, .is_doubtful = is_doubtful};
}

static struct representation of_fields(const struct type *type, uint64_t size, unsigned depth)
{
	struct member members[2];
	size_t count = sized_members(type, members);
	struct representation parts[2];

	if (count == 1 && type_size(members[0].type) == size)
		return represent(members[0].type, depth + 1);
	if (count != 2)
		return (struct representation){0};
	for (size_t index = 0; index < 2; index++) {
		parts[index] = represent(members[index].type, depth + 1);
		parts[index].scalars[0].offset = members[index].bit_offset / 8;
		if (parts[index].count != 1)
			return (struct representation){0};
	}
	return pair_of(parts[0].scalars[0], parts[1].scalars[0], size,
		       parts[0].is_doubtful || parts[1].is_doubtful);
}

/* The other variants are values that the payload of one cannot have. */
static struct representation of_niche(const struct type *type, const struct member *largest,
				      unsigned depth)
{
	struct representation result;

	vec_each(variant, &type->variants)
		if (variant != largest && sized_members(variant->type, (struct member[2]){0}))
			return (struct representation){0};
	result = of_fields(largest->type, type->size, depth);
	for (size_t index = 0; index < result.count && type->discriminant.type; index++)
		result.scalars[index].is_one_bit &=
			result.scalars[index].offset * 8 != type->discriminant.bit_offset;
	return result;
}

/* A tag and a scalar, if each variant has no more than the same one. */
static struct representation of_tagged(const struct type *type, unsigned depth)
{
	struct scalar tag = {.size = type_size(type->discriminant.type)}, common = {0};
	bool is_doubtful = false;

	tag.is_one_bit = tag.size == 1 && has_two_values(&type->variants);
	if (tag.size == type->size)
		return (struct representation){.count = 1, .scalars = {tag}};
	vec_each(variant, &type->variants) {
		struct member members[2];
		size_t count = sized_members(variant->type, members);
		struct representation payload = count == 1 ? represent(members[0].type, depth + 1)
							   : (struct representation){0};
		struct scalar own = payload.scalars[0];

		if (!count)
			continue;
		own.offset = members[0].bit_offset / 8;
		if (payload.count != 1 ||
		    (common.size && (own.size != common.size || own.offset != common.offset ||
				     own.is_float != common.is_float)))
			return (struct representation){0};
		is_doubtful |= payload.is_doubtful ||
			       (common.size && (own.is_signed != common.is_signed ||
						own.is_pointer != common.is_pointer));
		own.is_one_bit &= !common.size || common.is_one_bit;
		common = own;
	}
	return pair_of(tag, common, type->size, is_doubtful);
}

static bool is_standard_wrapper(const char *name)
{
	return starts_with(name, "(") || starts_with(name, "NonZero") ||
	       starts_with(name, "NonNull<") || starts_with(name, "Unique<") ||
	       starts_with(name, "Rc<") || starts_with(name, "Arc<");
}

static struct representation represent(const struct type *type, unsigned depth)
{
	struct representation result;

	type = type_plain(type);
	if (type_is_number(type) || type->kind == TYPE_FLOAT)
		return (struct representation){.count = 1, .scalars = {scalar_of(type)}};
	if (type->kind == TYPE_ARRAY)
		return (struct representation){0};
	/* A union is a scalar if its members agree on one. */
	if (type->kind == TYPE_UNION || depth > NESTING_MAX / 4)
		return (struct representation){
			.count = 1, .scalars = {{.size = type->size}}, .is_doubtful = true};
	if (type_has_variants(type)) {
		vec_each(variant, &type->variants)
			if (variant->is_default || !type->discriminant.type)
				return of_niche(type, variant, depth);
		return of_tagged(type, depth);
	}
	result = of_fields(type, type->size, depth);
	result.is_doubtful |= result.count == 1 && !is_standard_wrapper(type->name ?: "");
	return result;
}

struct representation representation_of(const struct type *type)
{
	return represent(type, 0);
}
