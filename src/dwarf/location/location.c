/* Which of a variable's locations holds at a point, and the value that its pieces make up. */
#include <sys/param.h>

#include "dwarf/location/addresses.h"
#include "dwarf/location/values.h"
#include "dwarf/reader.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

#define CONSTANT_SIZE_MAX 1024

static uint64_t take_leb(struct bytes *bytes)
{
	uint64_t number = 0;

	for (unsigned shift = 0; bytes->size && shift < 64; shift += 7) {
		uint8_t byte = *bytes->start++;

		bytes->size--;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return number;
}

/*
 * Statements that need no instruction share an address, and a variable can change between them.
 * GCC numbers those moments, and lists a pair of such views for each entry of a location list.
 * libdw does not read them.
 */
static struct bytes views_of(Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;
	struct bytes section;
	Dwarf_Half version;
	uint64_t offset = 0;
	uint8_t size, kind;

	if (!variable || !dwarf_attr(variable, DW_AT_GNU_locviews, &attribute) ||
	    attribute.form != DW_FORM_sec_offset ||
	    dwarf_cu_info(attribute.cu, &version, &kind, NULL, NULL, NULL, NULL, &size))
		return (struct bytes){0};
	memcpy(&offset, attribute.valp, MIN(size, sizeof(offset)));
	/* In a .dwo file, the offset counts from the end of the section's header. */
	if (version >= 5 && kind == DW_UT_split_compile)
		offset += size == 4 ? 12 : 20;
	section = section_bytes(dwarf_cu_getdwarf(attribute.cu), version < 5 ? "loc" : "loclists");
	if (offset >= section.size)
		return (struct bytes){0};
	return (struct bytes){.start = section.start + offset, .size = section.size - offset};
}

struct choice {
	Dwarf_Op *operations;
	size_t count;
};

/* With `or_later`, a location that starts at a later view of the same address will do. */
static bool choose(const struct point *point, Dwarf_Attribute *attribute, struct bytes views,
		   bool or_later, struct choice *choice)
{
	uint64_t address = point->address;
	Dwarf_Addr base, start, end;

	/* Go writes expressions as blocks, which libdw refuses. A short one is encoded alike. */
	if (attribute->form == DW_FORM_block1 && *attribute->valp < 0x80)
		attribute->form = DW_FORM_exprloc;
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(attribute, at, &base, &start, &end, &choice->operations,
				      &choice->count)) > 0;) {
		uint64_t first_view = take_leb(&views), end_view = take_leb(&views);
		bool has_begun = start < address ||
				 (start == address && (or_later || first_view <= point->view));

		if (has_begun && (address < end || (address == end && point->view < end_view)))
			return true;
	}
	return false;
}

bool location_at(const struct point *point, Dwarf_Attribute *attribute, Dwarf_Op **operations,
		 size_t *count)
{
	struct choice choice = {0};
	bool found = choose(point, attribute, (struct bytes){0}, false, &choice);

	*operations = choice.operations;
	*count = choice.count;
	return found;
}

bool has_location_list(Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;

	return dwarf_attr(variable, DW_AT_location, &attribute) &&
	       dwarf_formblock(&attribute, &block);
}

static struct value of_bytes(struct arena *arena, const struct type *type, const void *bytes,
			     size_t size)
{
	size_t count = (MIN(size, CONSTANT_SIZE_MAX) + WORD_SIZE - 1) / WORD_SIZE;
	struct piece *pieces = NEW_ARRAY(arena, struct piece, count + 1);

	for (size_t index = 0; index < count; index++) {
		size_t at = index * WORD_SIZE, length = MIN(size - at, WORD_SIZE);
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at, length);
		pieces[index] =
			(struct piece){.bit_offset = at * 8,
				       .bits = length * 8,
				       .value = value_in_expr(NULL, expr_constant(arena, word))};
	}
	return (struct value){
		.type = type, .place = VALUE_IN_PIECES, .pieces = pieces, .piece_count = count};
}

static struct value of_constant(struct debug *debug, const struct type *type,
				Dwarf_Attribute *attribute)
{
	const char *text = dwarf_formstring(attribute);
	Dwarf_Block block;
	uint64_t words[2];

	if (text && type_is(type, TYPE_ARRAY))
		return of_bytes(debug->arena, type, text, strlen(text) + 1);
	if (!dwarf_formblock(attribute, &block))
		return of_bytes(debug->arena, type, block.data, block.length);
	if (attribute->form == DW_FORM_addr && !dwarf_formaddr(attribute, words))
		return value_in_expr(type, binary_address_expr(debug->binary, words[0]));
	if (dwarf_formudata(attribute, words))
		return value_unavailable(debug->arena, type, "optimised away");
	/* LLVM gives one member's constant for the whole struct, and does not say which. */
	if (type_is_composite(type) &&
	    (type_members(type)->count != 1 || type_size(type) > WORD_SIZE))
		return value_unavailable(debug->arena, type,
					 "the compiler describes it in a way that can be wrong");
	if (type_size(type) <= WORD_SIZE)
		return value_in_expr(type, expr_constant(debug->arena, words[0]));
	words[1] = attribute->form == DW_FORM_sdata && (int64_t)words[0] < 0 ? UINT64_MAX : 0;
	return of_bytes(debug->arena, type, words, sizeof(words));
}

struct description {
	const struct point *point;
	Dwarf_Attribute *attribute;
	const struct type *type;
	unsigned depth;
};

/* DW_OP_implicit_pointer: the pointer is optimised away, but its target can still be read. */
static struct value of_implicit_pointer(const struct description *whole, const Dwarf_Op *operation)
{
	struct arena *arena = whole->point->debug->arena;
	struct value pointer =
		value_unavailable(arena, whole->type, "points to an object that has no address");
	struct value object;
	Dwarf_Die target;

	if (!type_is(whole->type, TYPE_POINTER) || whole->depth >= REFERENCE_DEPTH_MAX ||
	    dwarf_getlocation_die(whole->attribute, operation, &target))
		return pointer;
	object = variable_value(whole->point, &target, whole->depth + 1);
	object = value_part(arena, &object, type_plain(whole->type)->target, operation->number2 * 8,
			    0);
	pointer.pointee = arena_copy(arena, &object, sizeof(object));
	return pointer;
}

static struct value of_simple(const struct description *whole, const Dwarf_Op *operations,
			      size_t count)
{
	struct arena *arena = whole->point->debug->arena;
	const struct expr *expr;
	Dwarf_Block block;
	bool is_computed;
	enum reg reg;

	if (!count)
		return value_unavailable(arena, whole->type, "optimised away");
	if (count == 1 && names_register(operations, &reg))
		return value_in_expr(whole->type, expr_register(arena, reg));
	if (count == 1 && operations->atom == DW_OP_implicit_value &&
	    !dwarf_getlocation_implicit_value(whole->attribute, operations, &block))
		return of_bytes(arena, whole->type, block.data, block.length);
	if (operations->atom == DW_OP_implicit_pointer ||
	    operations->atom == DW_OP_GNU_implicit_pointer)
		return of_implicit_pointer(whole, operations);
	is_computed = operations[count - 1].atom == DW_OP_stack_value;
	if (is_computed && is_misdescribed(whole->point, whole->type, operations, count))
		return value_unavailable(arena, whole->type,
					 "the compiler describes it in a way that can be wrong");
	expr = compute(whole->point, whole->attribute, operations, count - is_computed,
		       whole->depth);
	return is_computed ? value_in_expr(whole->type, expr) : value_in_memory(whole->type, expr);
}

typedef VEC(struct piece) piece_vec;

static void add_piece(struct arena *arena, piece_vec *pieces, struct value part, uint64_t at,
		      uint64_t bits)
{
	if (part.place != VALUE_IN_PIECES) {
		vec_push(arena, pieces,
			 {.bit_offset = at,
			  .bits = part.place == VALUE_IN_EXPR ? MIN(bits, 64) : bits,
			  .value = part});
		return;
	}
	for (const struct piece *inner = part.pieces; inner < part.pieces + part.piece_count;
	     inner++)
		if (inner->bit_offset < bits)
			vec_push(arena, pieces,
				 {.bit_offset = at + inner->bit_offset,
				  .bits = MIN(inner->bits, bits - inner->bit_offset),
				  .value = inner->value});
}

static struct value of_description(const struct description *whole, struct choice choice)
{
	struct description untyped = {.point = whole->point,
				      .attribute = whole->attribute,
				      .type = NULL,
				      .depth = whole->depth};
	struct arena *arena = whole->point->debug->arena;
	const Dwarf_Op *first = choice.operations;
	piece_vec pieces = {0};
	uint64_t at = 0;

	for (size_t i = 0; i < choice.count; i++) {
		const Dwarf_Op *each = &choice.operations[i];
		uint64_t bits = each->atom == DW_OP_piece ? each->number * 8 : each->number;
		struct value part;

		if (each->atom != DW_OP_piece && each->atom != DW_OP_bit_piece)
			continue;
		part = of_simple(&untyped, first, each - first);
		if (each->atom == DW_OP_bit_piece && each->number2)
			part = value_part(arena, &part, NULL, each->number2, 0);
		add_piece(arena, &pieces, part, at, bits);
		at += bits;
		first = each + 1;
	}
	if (first == choice.operations)
		return of_simple(whole, first, choice.count);
	if (!pieces.count)
		return value_unavailable(arena, whole->type, "optimised away");
	return (struct value){.type = whole->type,
			      .place = VALUE_IN_PIECES,
			      .pieces = pieces.items,
			      .piece_count = pieces.count};
}

static struct value locate(const struct point *point, Dwarf_Die *variable, unsigned depth,
			   bool or_later)
{
	struct debug *debug = point->debug;
	const struct type *type = type_at(point, variable, depth);
	Dwarf_Attribute attribute;
	struct choice choice;

	if (!dwarf_hasattr(variable, DW_AT_location) &&
	    dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
		return of_constant(debug, type, &attribute);
	if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute))
		return value_unavailable(debug->arena, type, "optimised away");
	if (!choose(point, &attribute, views_of(variable), or_later, &choice))
		return value_unavailable(debug->arena, type, "not kept at this point");
	return of_description(
		&(struct description){
			.point = point, .attribute = &attribute, .type = type, .depth = depth},
		choice);
}

struct value variable_value(const struct point *point, Dwarf_Die *variable, unsigned depth)
{
	return locate(point, variable, depth, false);
}

struct value variable_first_value(const struct point *point, Dwarf_Die *variable)
{
	return locate(point, variable, 0, true);
}
