#include "ir/expr.h"

#include "base/text.h"
#include "bpf/abi/alu.h"

#define TERM(...) NEW(arena, struct term, __VA_ARGS__)

const struct term *term_constant(struct arena *arena, uint64_t number)
{
	return TERM(.kind = TERM_CONSTANT, .number = number);
}

const struct term *term_unavailable(struct arena *arena, const char *reason)
{
	return TERM(.kind = TERM_UNAVAILABLE, .name = reason);
}

const struct term *term_register(struct arena *arena, enum reg reg)
{
	if (reg == REGISTER_NONE)
		return term_unavailable(arena, "in a vector register");
	return TERM(.kind = TERM_CONTEXT, .number = reg);
}

const struct term *term_register_part(struct arena *arena, struct register_part part)
{
	return term_bits(arena, term_register(arena, part.reg), part.first_bit, part.bits, false);
}

const struct term *term_builtin(struct arena *arena, enum builtin builtin)
{
	return TERM(.kind = TERM_BUILTIN, .builtin = builtin);
}

const struct term *term_address(struct arena *arena, uint64_t address, const char *symbol)
{
	return TERM(.kind = TERM_ADDRESS, .number = address, .name = symbol);
}

const struct term *term_load(struct arena *arena, const struct term *address, unsigned size,
			     enum address_space space)
{
	if (address->kind == TERM_UNAVAILABLE)
		return address;
	return TERM(.kind = TERM_LOAD, .bits = size * 8, .space = space, .left = address);
}

const struct term *term_bits(struct arena *arena, const struct term *term, unsigned first,
			     unsigned count, bool is_signed)
{
	if (term->kind == TERM_UNAVAILABLE || count >= 64)
		return term;
	if (term->kind == TERM_CONSTANT)
		return term_constant(arena, extract_bits(term->number, first, count, is_signed));
	if (term->kind == TERM_BITS && first + count <= term->bits)
		return term_bits(arena, term->left, first + term->number, count, is_signed);
	if (term->kind == TERM_LOAD && !first && count >= term->bits + is_signed)
		return term;
	return TERM(.kind = TERM_BITS, .number = first, .bits = count, .is_signed = is_signed,
		    .left = term);
}

const struct term *term_split_offset(const struct term *term, uint64_t *offset)
{
	*offset = 0;
	if (term->kind == TERM_CONSTANT) {
		*offset = term->number;
		return NULL;
	}
	if (term->kind != TERM_ALU || term->alu != ALU_ADD || term->right->kind != TERM_CONSTANT)
		return term;
	*offset = term->right->number;
	return term->left;
}

const struct term *term_offset(struct arena *arena, const struct term *term, uint64_t offset)
{
	uint64_t earlier;
	const struct term *base = term_split_offset(term, &earlier);

	if (!base)
		return term_constant(arena, earlier + offset);
	if (base->kind == TERM_UNAVAILABLE || earlier + offset == 0)
		return base;
	return TERM(.kind = TERM_ALU, .alu = ALU_ADD, .left = base,
		    .right = term_constant(arena, earlier + offset));
}

const struct term *term_alu(struct arena *arena, enum alu alu, const struct term *left,
			    const struct term *right)
{
	bool is_logical = alu == ALU_BOTH || alu == ALU_EITHER;

	if (!is_logical && (left->kind == TERM_UNAVAILABLE || right->kind == TERM_UNAVAILABLE))
		return left->kind == TERM_UNAVAILABLE ? left : right;
	if (right->kind == TERM_CONSTANT) {
		if (alu_divides(alu) && !right->number)
			return term_unavailable(arena, "divided by zero");
		if (left->kind == TERM_CONSTANT)
			return term_constant(arena, alu_result(alu, left->number, right->number));
		if (alu == ALU_ADD || alu == ALU_SUBTRACT)
			return term_offset(arena, left,
					   alu == ALU_ADD ? right->number : -right->number);
		if (right->number == 1
			    ? alu == ALU_MULTIPLY
			    : !right->number && IS_ONE_OF(alu, ALU_OR, ALU_XOR, ALU_SHIFT_LEFT,
							  ALU_SHIFT_RIGHT, ALU_SHIFT_RIGHT_SIGNED))
			return left;
	}
	if (left->kind == TERM_CONSTANT && alu == ALU_ADD)
		return term_offset(arena, right, left->number);
	return TERM(.kind = TERM_ALU, .alu = alu, .left = left, .right = right);
}

const struct term *term_alu_constant(struct arena *arena, enum alu alu, const struct term *left,
				     uint64_t right)
{
	return term_alu(arena, alu, left, term_constant(arena, right));
}

const struct term *term_saved(struct arena *arena, const struct cell *cell)
{
	return TERM(.kind = TERM_SAVED, .cell = arena_copy(arena, cell, sizeof(*cell)));
}

const struct term *term_at_entry(struct arena *arena, const struct term *term)
{
	if (term->kind == TERM_CONSTANT || term->kind == TERM_UNAVAILABLE ||
	    term->kind == TERM_ADDRESS)
		return term;
	return term_saved(arena,
			  &(struct cell){.kind = CELL_NUMBER, .time = CELL_AT_ENTRY, .term = term});
}

bool cell_equal(const struct cell *left, const struct cell *right)
{
	if (!left || !right)
		return left == right;
	return left->kind == right->kind && left->time == right->time &&
	       left->space == right->space && left->size == right->size &&
	       left->mark_index == right->mark_index && term_equal(left->term, right->term) &&
	       term_equal(left->length, right->length);
}

bool term_equal(const struct term *left, const struct term *right)
{
	if (!left || !right || left == right)
		return left == right;
	return left->kind == right->kind && left->number == right->number &&
	       left->bits == right->bits && left->is_signed == right->is_signed &&
	       left->space == right->space && left->alu == right->alu &&
	       left->builtin == right->builtin && same(left->name ?: "", right->name ?: "") &&
	       term_equal(left->left, right->left) && term_equal(left->right, right->right) &&
	       cell_equal(left->cell, right->cell) && cell_equal(left->other, right->other);
}

static bool cell_contains(const struct cell *cell, bool (*test)(const struct term *))
{
	return cell && cell->time != CELL_AT_MARK &&
	       (term_contains(cell->term, test) || term_contains(cell->length, test));
}

bool term_contains(const struct term *term, bool (*test)(const struct term *))
{
	return term &&
	       (test(term) || term_contains(term->left, test) || term_contains(term->right, test) ||
		cell_contains(term->cell, test) || cell_contains(term->other, test));
}

static bool cell_fits(const struct cell *cell, size_t *room)
{
	return !cell || cell->time == CELL_AT_MARK ||
	       (term_fits(cell->term, room) && term_fits(cell->length, room));
}

bool term_fits(const struct term *term, size_t *room)
{
	return !term || ((*room)-- && term_fits(term->left, room) && term_fits(term->right, room) &&
			 cell_fits(term->cell, room) && cell_fits(term->other, room));
}
