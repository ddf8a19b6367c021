/*
 * Where a language has no stated convention, unoptimised code still shows one: its prologue moves
 * each parameter from where it came in to its place in the frame, often by way of other places.
 */
#include "base/text.h"
#include "dwarf/line/line.h"
#include "dwarf/line/rows.h"
#include "dwarf/location/registers.h"
#include "dwarf/location/values.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "lang/rust/representation.h"

#define SPILLED_SIZE_MAX 64
#define FIRST_MOVES_SIZE 24

struct store {
	int64_t slot;
	unsigned size;
	const struct expr *origin; /* as an expression at the entry; NULL if it was computed */
};

struct prologue {
	struct debug *debug;
	const struct expr *origins[REGISTER_COUNT];
	VEC(struct store) stores;
	VEC(struct instruction) code;
	bool follows_masks; /* a bool is masked to its one bit on the way */
};

static bool is_one_register(register_set registers)
{
	return __builtin_popcountll(registers) == 1;
}

static const struct expr *origin_of_slot(const struct prologue *prologue, int64_t slot)
{
	struct arena *arena = prologue->debug->arena;

	for (size_t index = prologue->stores.count; index--;) {
		const struct store *store = &prologue->stores.items[index];

		if (store->slot <= slot && slot < store->slot + store->size)
			return store->slot == slot ? store->origin : NULL;
	}
	if (slot < 0)
		return NULL;
	return expr_load(
		arena,
		expr_offset(arena, expr_register(arena, REGISTER_SP), slot + RETURN_ADDRESS_SIZE),
		WORD_SIZE, SPACE_USER);
}

/* The mask can be in a register of its own. */
static const struct expr *origin_of_masked(const struct prologue *prologue,
					   const struct instruction *each)
{
	register_set passed = 0;

	for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
		if (prologue->origins[reg])
			passed |= each->reads & REGISTER_BIT(reg);
	return prologue->follows_masks && each->calculates && each->base == REGISTER_NONE &&
			       is_one_register(passed)
		       ? prologue->origins[__builtin_ctzll(passed)]
		       : NULL;
}

static const struct expr *origin_of_result(const struct prologue *prologue,
					   const struct instruction *each)
{
	int64_t slot;

	if (!is_one_register(each->writes) || each->stores)
		return NULL;
	if (!each->is_copy)
		return origin_of_masked(prologue, each);
	if (!is_one_register(each->reads))
		return NULL;
	if (each->base == REGISTER_NONE)
		return prologue->origins[__builtin_ctzll(each->reads)];
	return slot_of(prologue->debug, each->address, each->base, each->offset, &slot)
		       ? origin_of_slot(prologue, slot)
		       : NULL;
}

static void add_store(struct prologue *prologue, int64_t slot, unsigned size, enum reg reg)
{
	vec_push(prologue->debug->arena, &prologue->stores,
		 {.slot = slot,
		  .size = size,
		  .origin = reg == REGISTER_NONE ? NULL : prologue->origins[reg]});
}

static void note_stores(struct prologue *prologue, const struct instruction *each, int64_t slot)
{
	unsigned half = each->access_size / 2;

	if (each->stores_pair) {
		add_store(prologue, slot, half, each->pair[0]);
		add_store(prologue, slot + half, half, each->pair[1]);
	} else if (each->spilled_size) {
		add_store(prologue, slot, each->spilled_size, each->spilled);
	} else {
		add_store(prologue, slot, each->access_size ?: 1, REGISTER_NONE);
	}
}

static void follow(struct prologue *prologue, const struct instruction *each)
{
	const struct expr *origin = origin_of_result(prologue, each);
	int64_t slot;

	if (each->stores &&
	    slot_of(prologue->debug, each->address, each->base, each->offset, &slot))
		note_stores(prologue, each, slot);
	for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
		if (each->writes >> reg & 1)
			prologue->origins[reg] = origin;
}

/* With `and_more`, it goes on into the first statement. */
static void read_prologue(const struct point *point, struct prologue *prologue, bool and_more)
{
	struct debug *debug = point->debug;
	Dwarf_Die function = point->function;
	uint64_t end = prologue_end(debug, &function) +
		       (and_more && is_rust(function) ? FIRST_MOVES_SIZE : 0);
	struct instruction each;

	for (uint64_t at = point->address;
	     at < end && instruction_at(debug, at, &each) && each.flow == FLOW_NEXT;
	     at += each.length)
		vec_push(debug->arena, &prologue->code, each);
	for (size_t index = 0; index < ARGUMENT_REGISTER_COUNT; index++)
		prologue->origins[argument_register(index)] =
			expr_register(debug->arena, argument_register(index));
}

static uint64_t byte_mask(uint64_t first, uint64_t count)
{
	return (count < SPILLED_SIZE_MAX ? (1ull << count) - 1 : UINT64_MAX) << first;
}

static bool gather(const struct prologue *prologue, int64_t home, struct value *value)
{
	uint64_t size = type_size(value->type), stored = 0;
	VEC(struct piece) pieces = {0};

	vec_each(store, &prologue->stores) {
		uint64_t offset = store->slot - home;

		if (offset >= size)
			continue;
		if (stored & byte_mask(offset, store->size))
			return false;
		stored |= byte_mask(offset, store->size);
		if (!store->origin)
			continue;
		vec_push(prologue->debug->arena, &pieces,
			 {.bit_offset = offset * 8,
			  .bits = store->size * 8ull,
			  .value = value_in_expr(NULL, store->origin)});
	}
	if (!pieces.count)
		return false;
	*value =
		!type_is_composite(value->type) && stored == byte_mask(0, size) && pieces.count == 1
			? value_in_expr(value->type, pieces.items[0].value.expr)
			: (struct value){.type = value->type,
					 .place = VALUE_IN_PIECES,
					 .pieces = pieces.items,
					 .piece_count = pieces.count};
	return true;
}

/* Of a register, or of a word in the frame. */
static const struct expr *origin_of_word(const struct point *point, const struct prologue *prologue,
					 const struct expr *word)
{
	struct value place;
	int64_t slot;

	if (word->kind == EXPR_CONTEXT)
		return word->number < REGISTER_COUNT ? prologue->origins[word->number] : NULL;
	if (word->kind != EXPR_LOAD)
		return NULL;
	place = value_in_memory(type_integer(WORD_SIZE, false), word->left);
	return home_of(point, &place, &slot) ? origin_of_slot(prologue, slot) : NULL;
}

/* The location of a large value can start within the prologue, where that has put its address. */
static bool find_address(const struct point *point, struct prologue *prologue, Dwarf_Die *parameter,
			 struct value *value)
{
	struct point later = *point;

	vec_each(each, &prologue->code) {
		struct value found;

		follow(prologue, each);
		later.address = each->address + each->length;
		found = variable_first_value(&later, parameter);
		if (value_unavailable_reason(&found))
			continue;
		if (found.place != VALUE_IN_MEMORY ||
		    !(found.expr = origin_of_word(&later, prologue, found.expr)))
			return false;
		*value = found;
		return true;
	}
	return false;
}

static bool has_one_bit_part(const struct type *type)
{
	struct representation parts = representation_of(type);

	return same(type_plain(type)->name, "bool") ||
	       (type_plain(type)->language == LANGUAGE_RUST &&
		(parts.scalars[0].is_one_bit || parts.scalars[1].is_one_bit));
}

bool find_before_spill(const struct point *point, Dwarf_Die *parameter, struct value *value)
{
	struct prologue prologue = {.debug = point->debug,
				    .follows_masks = has_one_bit_part(value->type)};
	struct value address;
	int64_t home;

	if (value->place != VALUE_IN_MEMORY && !value_unavailable_reason(value))
		return false;
	read_prologue(point, &prologue, value->place != VALUE_IN_MEMORY);
	if (value->place != VALUE_IN_MEMORY)
		return find_address(point, &prologue, parameter, value);
	vec_each(each, &prologue.code)
		follow(&prologue, each);
	if (home_of(point, value, &home))
		return type_size(value->type) <= SPILLED_SIZE_MAX && gather(&prologue, home, value);
	/* For a large value, the frame holds only its address. */
	if (value->expr->kind != EXPR_LOAD)
		return false;
	address = value_in_memory(type_integer(WORD_SIZE, false), value->expr->left);
	if (!home_of(point, &address, &home) || !gather(&prologue, home, &address))
		return false;
	value->expr = value_number(point->debug->arena, &address);
	return true;
}
