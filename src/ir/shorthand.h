/*
 * Short forms for code that builds many expressions. They use the caller's `arena`, and take a
 * number wherever they take an expression. All are unsigned.
 */
#pragma once

#include "ir/expr.h"

static inline const struct expr *expr_itself(struct arena *arena, const struct expr *expr)
{
	(void)arena;
	return expr;
}

/* Each use has a variable of its own, since they nest. */
// clang-format off
#define OPERAND_AS(x, name) ({ \
	__auto_type name = (x); \
	_Generic(name, const struct expr *: expr_itself, default: expr_constant)(arena, name); \
})
// clang-format on
#define OPERAND_NAMED(x, number) OPERAND_AS(x, operand_##number)
#define OPERAND_NUMBERED(x, number) OPERAND_NAMED(x, number)
#define OPERAND(x) OPERAND_NUMBERED(x, __COUNTER__)

#define COMPUTED(alu, left, right) expr_alu(arena, alu, OPERAND(left), OPERAND(right))
#define PLUS(left, right) COMPUTED(ALU_ADD, left, right)
#define MINUS(left, right) COMPUTED(ALU_SUBTRACT, left, right)
#define TIMES(left, right) COMPUTED(ALU_MULTIPLY, left, right)
#define DIVIDED(left, right) COMPUTED(ALU_DIVIDE, left, right)
#define MODULO(left, right) COMPUTED(ALU_REMAINDER, left, right)
#define MASKED(left, right) COMPUTED(ALU_AND, left, right)
#define INVERTED(operand) COMPUTED(ALU_XOR, operand, UINT64_MAX)
#define SHIFTED_UP(left, right) COMPUTED(ALU_SHIFT_LEFT, left, right)
#define SHIFTED_DOWN(left, right) COMPUTED(ALU_SHIFT_RIGHT, left, right)
#define EQUAL(left, right) COMPUTED(ALU_EQUAL, left, right)
#define UNEQUAL(left, right) COMPUTED(ALU_NOT_EQUAL, left, right)
#define LESS(left, right) COMPUTED(ALU_LESS, left, right)
#define NOT(operand) EQUAL(operand, 0)
#define AT_MOST(left, right) NOT(COMPUTED(ALU_GREATER, left, right))
#define IS_KNOWN(operand) COMPUTED(ALU_OR, operand, 1)
#define BOTH(left, right) COMPUTED(ALU_BOTH, left, right)
#define EITHER(left, right) COMPUTED(ALU_EITHER, left, right)
#define CHOSEN(test, then, otherwise)                                                              \
	expr_choice(arena, OPERAND(test), OPERAND(then), OPERAND(otherwise))
/* The value if the test holds, and else unavailable. */
#define PROVIDED(test, value, reason) CHOSEN(test, value, expr_unavailable(arena, reason))
#define BYTES_AT(address, size) expr_load(arena, address, size, SPACE_BY_ADDRESS)
#define WORD_AT(address) BYTES_AT(address, WORD_SIZE)

/* A fault if the operand is one, and else unavailable. */
static inline const struct expr *unknown_like(struct arena *arena, const struct expr *operand)
{
	return PROVIDED(operand, expr_unavailable(arena, "it makes no sense"), "it makes no sense");
}
