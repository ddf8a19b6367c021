/* DWARF's types, in the model that BTF shares. */
#include <sys/param.h>

#include "base/text.h"
#include "dwarf/reader.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

struct origin {
	struct debug *debug;
	Dwarf_Die die;
};

static const struct type *convert(struct debug *debug, Dwarf_Die *die, unsigned depth);

static const struct type *target_of(struct debug *debug, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die target;

	return die_reference(die, DW_AT_type, &target) ? convert(debug, &target, depth + 1)
						       : &type_void;
}

const struct type *type_of(struct debug *debug, Dwarf_Die *die)
{
	return target_of(debug, die, 0);
}

const struct type *type_from(struct debug *debug, Dwarf_Die *die)
{
	return convert(debug, die, 0);
}

/* False if the offset depends on the object, as for a virtual base class. */
static bool byte_offset_of(Dwarf_Die *member, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(member, DW_AT_data_member_location, &attribute) ||
	    !dwarf_formudata(&attribute, offset))
		return true;
	if (dwarf_getlocation(&attribute, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_plus_uconst)
		return false;
	*offset = operations->number;
	return true;
}

/* DW_AT_bit_offset counts from the top bit of a storage unit, and can be negative. */
static uint64_t bit_offset_of(Dwarf_Die *die, const struct member *member, uint64_t byte_offset)
{
	uint64_t storage;

	if (!dwarf_hasattr(die, DW_AT_bit_offset))
		return byte_offset * 8 + die_number(die, DW_AT_data_bit_offset, 0);
	storage = die_number(die, DW_AT_byte_size, 0) ?: type_size(member->type);
	return (byte_offset + storage) * 8 - die_number(die, DW_AT_bit_offset, 0) - member->bits;
}

/* Clang 14 describes a packed bitfield as wide as its type as if it began at a whole byte. */
static void mend_overlap(const struct type *type, struct member *member)
{
	const struct member *last = type->members.count ? vec_end(&type->members) - 1 : NULL;
	uint64_t end = last && last->bits ? last->bit_offset + last->bits : 0;

	if (type->kind != TYPE_STRUCT || member->bits || end % 8 == 0 ||
	    member->bit_offset != end / 8 * 8 || !type_is_number(member->type))
		return;
	member->bit_offset = end;
	member->bits = type_size(member->type) * 8;
}

static void add_member(struct debug *debug, struct type *type, Dwarf_Die *die)
{
	struct member member = {.name = dwarf_diename(die),
				.type = type_of(debug, die),
				.bits = die_number(die, DW_AT_bit_size, 0),
				.is_embedded = is_go(*die) && die_flag(die, DW_AT_GO_EMBEDDED)};
	uint64_t offset, alignment = die_number(die, DW_AT_alignment, 0);

	if (die_flag(die, DW_AT_declaration) || !byte_offset_of(die, &offset))
		return;
	member.bit_offset = bit_offset_of(die, &member, offset);
	mend_overlap(type, &member);
	if (alignment > type->alignment)
		type->alignment = alignment;
	vec_push(debug->arena, &type->members, member);
}

/* A virtual base's location is: duplicate, load, a constant, minus, load, plus. */
static void add_virtual_base(struct debug *debug, struct type *type, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;

	if (dwarf_attr(die, DW_AT_data_member_location, &attribute) &&
	    !dwarf_getlocation(&attribute, &steps, &count) && count == 6 &&
	    steps[3].atom == DW_OP_minus)
		vec_push(debug->arena, &type->virtual_bases,
			 {.type = type_of(debug, die),
			  .value = steps[2].atom >= DW_OP_lit0 && steps[2].atom <= DW_OP_lit31
					   ? (uint64_t)steps[2].atom - DW_OP_lit0
					   : steps[2].number});
}

/* Bases come after the class's own members, which hide theirs. */
static void add_bases(struct debug *debug, struct type *type, Dwarf_Die *class)
{
	each_child(child, class)
		if (dwarf_tag(&child) == DW_TAG_inheritance)
			(die_number(&child, DW_AT_virtuality, 0) ? add_virtual_base
								 : add_member)(debug, type, &child);
}

static void add_argument(struct debug *debug, struct type *type, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	if (tag == DW_TAG_template_type_parameter)
		vec_push(debug->arena, &type->arguments, {.type = type_of(debug, die)});
	if (tag == DW_TAG_template_value_parameter)
		vec_push(debug->arena, &type->arguments,
			 {.value = die_number(die, DW_AT_const_value, UINT64_MAX)});
}

/* That of a 128-bit discriminant is a block, whose low word is enough to tell them apart. */
static uint64_t discriminant_value(Dwarf_Die *variant)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	uint64_t value = 0;

	if (!dwarf_attr(variant, DW_AT_discr_value, &attribute) ||
	    dwarf_formblock(&attribute, &block))
		return die_number(variant, DW_AT_discr_value, 0);
	memcpy(&value, block.data, MIN(block.length, sizeof(value)));
	return value;
}

/* Rust's ! and Infallible have no value, and so has whatever holds one. */
static bool is_uninhabited(const struct type *type, unsigned depth)
{
	if (depth > NESTING_MAX / 8 || (!type_is(type, TYPE_STRUCT) && !type_is(type, TYPE_ENUM)))
		return same(type->name, "!");
	if (type_is(type, TYPE_ENUM))
		return !type_members(type)->count;
	vec_each(member, type_members(type))
		if (!type_size(member->type) && is_uninhabited(member->type, depth + 1))
			return true;
	return type_plain(type)->is_uninhabited;
}

static void add_variants(struct debug *debug, struct type *type, Dwarf_Die *part)
{
	Dwarf_Die member;

	if (die_reference(part, DW_AT_discr, &member))
		type->discriminant = (struct member){
			.type = type_of(debug, &member),
			.bit_offset = die_number(&member, DW_AT_data_member_location, 0) * 8};
	each_child(variant, part)
		if (dwarf_tag(&variant) == DW_TAG_variant && !dwarf_child(&variant, &member) &&
		    dwarf_diename(&member) &&
		    (dwarf_hasattr(&variant, DW_AT_discr_value) ||
		     !is_uninhabited(type_of(debug, &member), 0)))
			vec_push(debug->arena, &type->variants,
				 {.name = dwarf_diename(&member),
				  .type = type_of(debug, &member),
				  .bit_offset =
					  die_number(&member, DW_AT_data_member_location, 0) * 8,
				  .value = discriminant_value(&variant),
				  .is_default = !dwarf_hasattr(&variant, DW_AT_discr_value)});
	type->is_uninhabited = !type->variants.count;
}

static const char *outermost_scope(const struct type *type)
{
	struct scope_chain chain;

	die_surroundings(die_of_type(type), &chain);
	return chain.count ? scope_name(&chain.items[chain.count - 1]) : NULL;
}

static void load_fields(struct type *type)
{
	struct origin *origin = type->source;
	Dwarf_Die die = origin->die;

	if (type->is_incomplete &&
	    (!type->name || !find_type_definition(origin->debug, type, &die, &type->namesakes))) {
		complete_standard_class(origin->debug, type, &origin->die);
		return;
	}
	type->is_incomplete = false;
	type->size = die_number(&die, DW_AT_byte_size, 0);
	each_child(child, &die) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_member)
			add_member(origin->debug, type, &child);
		if (tag == DW_TAG_variant_part)
			add_variants(origin->debug, type, &child);
		add_argument(origin->debug, type, &child);
	}
	add_bases(origin->debug, type, &die);
	note_class_convention(origin->debug, type, &die);
}

static void load_enumerators(struct type *type)
{
	struct origin *origin = type->source;

	each_child(child, &origin->die)
		if (dwarf_tag(&child) == DW_TAG_enumerator && dwarf_diename(&child))
			vec_push(origin->debug->arena, &type->members,
				 {.name = dwarf_diename(&child),
				  .value = die_number(&child, DW_AT_const_value, 0)});
}

die_vec parameters_of(struct debug *debug, Dwarf_Die *function)
{
	die_vec parameters = {0};

	each_child(child, function) {
		/* Go lists a function's results among its parameters. */
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    !die_flag(&child, DW_AT_variable_parameter))
			vec_push(debug->arena, &parameters, child);
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			each_child(packed, &child)
				vec_push(debug->arena, &parameters, packed);
	}
	return parameters;
}

static void load_parameters(struct type *type)
{
	struct origin *origin = type->source;
	die_vec parameters = parameters_of(origin->debug, &origin->die);

	vec_each(parameter, &parameters)
		vec_push(origin->debug->arena, &type->members,
			 {.name = dwarf_diename(parameter),
			  .type = type_of(origin->debug, parameter)});
	each_child(child, &origin->die)
		type->is_variadic |= dwarf_tag(&child) == DW_TAG_unspecified_parameters;
}

static void fill_base(struct debug *debug, struct type *type, Dwarf_Die *die)
{
	uint64_t encoding = die_number(die, DW_AT_encoding, 0);

	type->kind = encoding == DW_ATE_float || encoding == DW_ATE_decimal_float ? TYPE_FLOAT
										  : TYPE_INTEGER;
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	type->is_character = type->size == 1 && same(type->name, "char");
	type->has_odd_encoding = encoding == DW_ATE_decimal_float ||
				 (encoding == DW_ATE_float && type->size != sizeof(float) &&
				  type->size != sizeof(double) && !same(type->name, "long double"));
	/* The first of the users' encodings is a complex integer. */
	type->has_own_convention = same(type->name, "_Float64x") || encoding == DW_ATE_lo_user;
	if (encoding != DW_ATE_complex_float)
		return;
	type->kind = TYPE_ARRAY;
	type->count = 2;
	type->has_own_convention = type->size > 16;
	type->target = NEW(debug->arena, struct type, .kind = TYPE_FLOAT,
			   .name = type->size > 16  ? "long double"
				   : type->size > 8 ? "double"
						    : "float",
			   .size = type->size / 2);
}

/* 0 for a length that is not a constant. */
static uint64_t length_of(Dwarf_Die *range)
{
	return die_number(range, DW_AT_count, die_number(range, DW_AT_upper_bound, UINT64_MAX) + 1);
}

static void fill_array(struct debug *debug, struct type *type, Dwarf_Die *die, unsigned depth)
{
	uint64_t lengths[DIMENSION_MAX] = {0};
	size_t count = 0;

	each_child(child, die)
		if (dwarf_tag(&child) == DW_TAG_subrange_type && count < DIMENSION_MAX)
			lengths[count++] = length_of(&child);
	type->target = target_of(debug, die, depth);
	while (count > 1)
		type->target = type_array_of(debug->arena, type->target, lengths[--count]);
	type->kind = TYPE_ARRAY;
	type->count = lengths[0];
	type->has_own_convention = die_flag(die, DW_AT_GNU_vector);
}

static void fill_enum(struct debug *debug, struct type *type, Dwarf_Die *die, unsigned depth)
{
	const struct type *underlying = type_plain(target_of(debug, die, depth));

	type->kind = TYPE_ENUM;
	type->load_members = load_enumerators;
	type->size = type->size ?: underlying->size;
	type->is_signed = underlying->is_signed;
	if (underlying->kind == TYPE_VOID)
		vec_each(each, type_members(type))
			type->is_signed |= (int64_t)each->value < 0;
}

static void fill_wrapper(struct debug *debug, struct type *type, Dwarf_Die *die, unsigned depth)
{
	int tag = dwarf_tag(die);

	type->target = target_of(debug, die, depth);
	type->kind = tag == DW_TAG_typedef ? TYPE_TYPEDEF : TYPE_QUALIFIED;
	if (tag != DW_TAG_typedef)
		type->name = tag == DW_TAG_const_type	   ? "const"
			     : tag == DW_TAG_volatile_type ? "volatile"
			     : tag == DW_TAG_atomic_type   ? "_Atomic"
							   : "restrict";
}

static void fill(struct debug *debug, struct type *type, Dwarf_Die *die, unsigned depth)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		fill_base(debug, type, die);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		*type = *type_pointer_to(debug->arena, target_of(debug, die, depth));
		type->is_reference = dwarf_tag(die) != DW_TAG_pointer_type;
		type->is_raw = is_rust(*die) && starts_with(dwarf_diename(die) ?: "*", "*");
		type->owns_target = is_rust(*die) &&
				    starts_with(dwarf_diename(die) ?: "", "alloc::boxed::Box<");
		break;
	case DW_TAG_array_type:
		fill_array(debug, type, die, depth);
		break;
	case DW_TAG_enumeration_type:
		fill_enum(debug, type, die, depth);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		type->kind = dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
		type->is_incomplete = dwarf_hasattr(die, DW_AT_declaration);
		type->load_members = load_fields;
		break;
	case DW_TAG_subprogram:
	case DW_TAG_subroutine_type:
		/* A Go value of a function's type points to its closure. */
		if (type->size && is_go(*die)) {
			*type = *type_pointer_to(debug->arena, &type_void);
			break;
		}
		type->target = target_of(debug, die, depth);
		type->kind = TYPE_FUNCTION;
		type->load_members = load_parameters;
		break;
	case DW_TAG_typedef:
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		fill_wrapper(debug, type, die, depth);
		break;
	default:
		type->name = type->name ?: "void";
		type->has_own_convention = true;
	}
}

static void note_go_kind(struct debug *debug, struct type *type, Dwarf_Die *die, unsigned depth)
{
	static const unsigned attributes[] = {DW_AT_GO_KEY, DW_AT_GO_ELEMENT};
	Dwarf_Die argument;

	type->runtime_kind = die_number(die, DW_AT_GO_KIND, 0);
	for (size_t index = 0; type->kind == TYPE_TYPEDEF && index < COUNT_OF(attributes); index++)
		if (die_reference(die, attributes[index], &argument))
			vec_push(debug->arena, &type->arguments,
				 {.type = convert(debug, &argument, depth + 1)});
}

static const struct type *convert(struct debug *debug, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die definition;
	struct type *type;
	void **slot;

	if (depth > NESTING_MAX)
		return &type_void;
	if (die_reference(die, DW_AT_signature, &definition))
		return convert(debug, &definition, depth + 1);
	slot = table_slot(debug->arena, &debug->types, &die->addr, sizeof(void *));
	if (*slot)
		return *slot;
	*slot = type = NEW(debug->arena, struct type, .kind = TYPE_VOID, .name = dwarf_diename(die),
			   .size = die_number(die, DW_AT_byte_size, 0),
			   .alignment = die_number(die, DW_AT_alignment, 0), .target = &type_void,
			   .source = NEW(debug->arena, struct origin, .debug = debug, .die = *die));
	fill(debug, type, die, depth);
	type->language = die_language(*die);
	if (type->kind == TYPE_STRUCT)
		type->outermost_scope = outermost_scope;
	if (is_go(*die))
		note_go_kind(debug, type, die, depth);
	return type;
}

Dwarf_Die die_of_type(const struct type *type)
{
	return ((const struct origin *)type->source)->die;
}
