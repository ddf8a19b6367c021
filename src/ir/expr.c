#include "ir/expr.h"

#include "base/text.h"
#include "bpf/abi/alu.h"

#define EXPR(...) NEW(arena, struct expr, __VA_ARGS__)

const struct expr *expr_constant(struct arena *arena, uint64_t number)
{
	return EXPR(.kind = EXPR_CONSTANT, .number = number);
}

const struct expr *expr_unavailable(struct arena *arena, const char *reason)
{
	return EXPR(.kind = EXPR_UNAVAILABLE, .name = reason);
}

const struct expr *expr_register(struct arena *arena, enum reg reg)
{
	if (reg == REGISTER_NONE)
		return expr_unavailable(arena, "in a vector register");
	return EXPR(.kind = EXPR_CONTEXT, .number = reg);
}

const struct expr *expr_register_part(struct arena *arena, struct register_part part)
{
	return expr_bits(arena, expr_register(arena, part.reg), part.first_bit, part.bits, false);
}

const struct expr *expr_builtin(struct arena *arena, enum builtin builtin)
{
	return EXPR(.kind = EXPR_BUILTIN, .builtin = builtin);
}

const struct expr *expr_address(struct arena *arena, uint64_t address, const char *symbol)
{
	return EXPR(.kind = EXPR_ADDRESS, .number = address, .name = symbol);
}

const struct expr *expr_load(struct arena *arena, const struct expr *address, unsigned size,
			     enum address_space space)
{
	if (address->kind == EXPR_UNAVAILABLE)
		return address;
	return EXPR(.kind = EXPR_LOAD, .bits = size * 8, .space = space, .left = address);
}

const struct expr *expr_bits(struct arena *arena, const struct expr *expr, unsigned first,
			     unsigned count, bool is_signed)
{
	if (expr->kind == EXPR_UNAVAILABLE || count >= 64)
		return expr;
	if (expr->kind == EXPR_CONSTANT)
		return expr_constant(arena, extract_bits(expr->number, first, count, is_signed));
	if (expr->kind == EXPR_BITS && first + count <= expr->bits)
		return expr_bits(arena, expr->left, first + expr->number, count, is_signed);
	if (expr->kind == EXPR_LOAD && !first && count >= expr->bits + is_signed)
		return expr;
	return EXPR(.kind = EXPR_BITS, .number = first, .bits = count, .is_signed = is_signed,
		    .left = expr);
}

const struct expr *expr_split_offset(const struct expr *expr, uint64_t *offset)
{
	*offset = 0;
	if (expr->kind == EXPR_CONSTANT) {
		*offset = expr->number;
		return NULL;
	}
	if (expr->kind != EXPR_ALU || expr->alu != ALU_ADD || expr->right->kind != EXPR_CONSTANT)
		return expr;
	*offset = expr->right->number;
	return expr->left;
}

const struct expr *expr_offset(struct arena *arena, const struct expr *expr, uint64_t offset)
{
	uint64_t earlier;
	const struct expr *base = expr_split_offset(expr, &earlier);

	if (!base)
		return expr_constant(arena, earlier + offset);
	if (base->kind == EXPR_UNAVAILABLE || earlier + offset == 0)
		return base;
	return EXPR(.kind = EXPR_ALU, .alu = ALU_ADD, .left = base,
		    .right = expr_constant(arena, earlier + offset));
}

const struct expr *expr_alu(struct arena *arena, enum alu alu, const struct expr *left,
			    const struct expr *right)
{
	bool is_logical = alu == ALU_BOTH || alu == ALU_EITHER;

	if (!is_logical && (left->kind == EXPR_UNAVAILABLE || right->kind == EXPR_UNAVAILABLE))
		return left->kind == EXPR_UNAVAILABLE ? left : right;
	if (right->kind == EXPR_CONSTANT) {
		if (alu_divides(alu) && !right->number)
			return expr_unavailable(arena, "divided by zero");
		if (left->kind == EXPR_CONSTANT)
			return expr_constant(arena, alu_result(alu, left->number, right->number));
		if (alu == ALU_ADD || alu == ALU_SUBTRACT)
			return expr_offset(arena, left,
					   alu == ALU_ADD ? right->number : -right->number);
		if (right->number == 1
			    ? alu == ALU_MULTIPLY
			    : !right->number && IS_ONE_OF(alu, ALU_OR, ALU_XOR, ALU_SHIFT_LEFT,
							  ALU_SHIFT_RIGHT, ALU_SHIFT_RIGHT_SIGNED))
			return left;
	}
	if (left->kind == EXPR_CONSTANT && alu == ALU_ADD)
		return expr_offset(arena, right, left->number);
	return EXPR(.kind = EXPR_ALU, .alu = alu, .left = left, .right = right);
}

const struct expr *expr_alu_constant(struct arena *arena, enum alu alu, const struct expr *left,
				     uint64_t right)
{
	return expr_alu(arena, alu, left, expr_constant(arena, right));
}

const struct expr *expr_choice(struct arena *arena, const struct expr *test,
			       const struct expr *then, const struct expr *otherwise)
{
	if (test->kind == EXPR_UNAVAILABLE)
		return test;
	if (test->kind == EXPR_CONSTANT)
		return test->number ? then : otherwise;
	return EXPR(.kind = EXPR_CHOICE, .left = test,
		    .right = EXPR(.kind = EXPR_ARMS, .left = then, .right = otherwise));
}

const struct expr *expr_absent(struct arena *arena)
{
	return EXPR(.kind = EXPR_ABSENT);
}

const struct expr *expr_within(struct arena *arena, const struct expr *expr, uint64_t first,
			       uint64_t count)
{
	return expr_alu_constant(arena, ALU_LESS, expr_offset(arena, expr, -first), count);
}

const struct expr *expr_saved(struct arena *arena, const struct fetch *fetch)
{
	return EXPR(.kind = EXPR_SAVED, .fetch = arena_copy(arena, fetch, sizeof(*fetch)));
}

const struct expr *expr_at_entry(struct arena *arena, const struct expr *expr)
{
	if (expr->kind == EXPR_CONSTANT || expr->kind == EXPR_UNAVAILABLE ||
	    expr->kind == EXPR_ADDRESS)
		return expr;
	return expr_saved(
		arena, &(struct fetch){.kind = FETCH_NUMBER, .time = FETCH_AT_ENTRY, .expr = expr});
}

bool fetch_equal(const struct fetch *left, const struct fetch *right)
{
	if (!left || !right)
		return left == right;
	return left->kind == right->kind && left->time == right->time &&
	       left->space == right->space && left->size == right->size &&
	       left->source == right->source && left->saved == right->saved &&
	       left->mark_index == right->mark_index && expr_equal(left->expr, right->expr) &&
	       expr_equal(left->length, right->length);
}

bool expr_equal(const struct expr *left, const struct expr *right)
{
	if (!left || !right || left == right)
		return left == right;
	return left->kind == right->kind && left->number == right->number &&
	       left->bits == right->bits && left->is_signed == right->is_signed &&
	       left->space == right->space && left->alu == right->alu &&
	       left->builtin == right->builtin && same(left->name ?: "", right->name ?: "") &&
	       expr_equal(left->left, right->left) && expr_equal(left->right, right->right) &&
	       fetch_equal(left->fetch, right->fetch) && fetch_equal(left->other, right->other);
}

static bool fetch_contains(const struct fetch *fetch, bool (*test)(const struct expr *))
{
	return fetch && fetch->time != FETCH_AT_MARK &&
	       (expr_contains(fetch->expr, test) || expr_contains(fetch->length, test));
}

bool expr_contains(const struct expr *expr, bool (*test)(const struct expr *))
{
	return expr &&
	       (test(expr) || expr_contains(expr->left, test) || expr_contains(expr->right, test) ||
		fetch_contains(expr->fetch, test) || fetch_contains(expr->other, test));
}

static enum_set fetch_saved_maps(const struct fetch *fetch)
{
	if (!fetch)
		return 0;
	if (fetch->time != FETCH_NOW)
		return BIT(fetch->time == FETCH_AT_MARK ? fetch->saved : SAVED_AT_ENTRY);
	return expr_saved_maps(fetch->expr) | expr_saved_maps(fetch->length);
}

enum_set expr_saved_maps(const struct expr *expr)
{
	if (!expr)
		return 0;
	if (expr->kind == EXPR_SAVED_TIME || expr->kind == EXPR_HAS_MARK)
		return BIT(expr->number);
	return expr_saved_maps(expr->left) | expr_saved_maps(expr->right) |
	       fetch_saved_maps(expr->fetch) | fetch_saved_maps(expr->other);
}

static bool fetch_fits(const struct fetch *fetch, size_t *room)
{
	return !fetch || fetch->time == FETCH_AT_MARK ||
	       (expr_fits(fetch->expr, room) && expr_fits(fetch->length, room));
}

bool expr_fits(const struct expr *expr, size_t *room)
{
	return !expr || ((*room)-- && expr_fits(expr->left, room) && expr_fits(expr->right, room) &&
			 fetch_fits(expr->fetch, room) && fetch_fits(expr->other, room));
}
