/*
 * Where a language has no stated convention, unoptimised code still shows one: its prologue moves
 * each parameter from the registers that it came in to its place in the frame.
 */
#include "symbols/dwarf/reader.h"

#define SPILLED_SIZE_MAX 64

static uint64_t byte_mask(uint64_t first, uint64_t count)
{
	return (count < SPILLED_SIZE_MAX ? (1ull << count) - 1 : UINT64_MAX) << first;
}

bool find_before_spill(const struct point *point, struct value *value)
{
	struct debug *debug = point->debug;
	Dwarf_Die function = point->function;
	uint64_t size = type_size(value->type), end = prologue_end(debug, &function), stored = 0;
	VEC(struct piece) pieces = {0};
	struct instruction each;
	uint32_t written = 0;
	int64_t home, slot;

	if (size > SPILLED_SIZE_MAX || point_is_optimised(point) || !home_of(point, value, &home))
		return false;
	for (uint64_t at = point->address;
	     at < end && instruction_at(debug, at, &each) && each.flow == FLOW_NEXT;
	     at += each.length, written |= each.writes) {
		if (!each.stores || !slot_of(debug, at, each.base, each.offset, &slot) ||
		    (uint64_t)(slot -= home) >= size)
			continue;
		if (!each.spilled_size || written & 1u << each.spilled ||
		    stored & byte_mask(slot, each.spilled_size))
			return false;
		stored |= byte_mask(slot, each.spilled_size);
		vec_push(debug->arena, &pieces,
			 {slot * 8, each.spilled_size * 8ull,
			  value_in_term(NULL, term_register(debug->arena, each.spilled))});
	}
	if (!stored)
		return false;
	*value =
		!type_is_composite(value->type) && stored == byte_mask(0, size) && pieces.count == 1
			? value_in_term(value->type, pieces.items[0].value.term)
			: (struct value){value->type, VALUE_IN_PIECES, .pieces = pieces.items,
					 .piece_count = pieces.count};
	return true;
}
