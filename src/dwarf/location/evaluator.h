/* The stack on which a DWARF expression runs. */
#pragma once

#include "dwarf/reader.h"

#define STACK_MAX 32
#define STEP_MAX 1024
/* Duplicating and combining doubles an expression, so its size needs a limit of its own. */
#define WEIGHT_MAX 96
#define TOO_COMPLEX "its location is too complex"

struct item {
	const struct expr *expr;
	const struct type *type; /* NULL for an untyped word */
	unsigned weight;
};

struct evaluator {
	const struct point *point;
	struct arena *arena;
	Dwarf_Attribute *attribute;
	unsigned depth, *steps;
	struct item stack[STACK_MAX];
	size_t count;
	const char *failure;
};

static inline void fail(struct evaluator *evaluator, const char *reason)
{
	evaluator->failure = evaluator->failure ?: reason;
}

static inline void push(struct evaluator *evaluator, struct item item)
{
	if (item.type && type_size(item.type) < WORD_SIZE)
		item.expr = expr_bits(evaluator->arena, item.expr, 0,
				      type_size(item.type) * 8 ?: 64, item.type->is_signed);
	if (evaluator->count == STACK_MAX || item.weight > WEIGHT_MAX)
		fail(evaluator, TOO_COMPLEX);
	else
		evaluator->stack[evaluator->count++] = item;
}

static inline void push_expr(struct evaluator *evaluator, const struct expr *expr)
{
	push(evaluator, (struct item){.expr = expr, .type = NULL, .weight = 1});
}

static inline struct item peek(struct evaluator *evaluator, uint64_t below)
{
	if (below < evaluator->count)
		return evaluator->stack[evaluator->count - 1 - below];
	fail(evaluator, "its location is damaged");
	return (struct item){.expr = expr_constant(evaluator->arena, 0)};
}

static inline struct item pop(struct evaluator *evaluator)
{
	struct item item = peek(evaluator, 0);

	evaluator->count -= evaluator->count > 0;
	return item;
}

/* In operands.c. False for an operation that does more than push a value. */
bool run_operand(struct evaluator *evaluator, const Dwarf_Op *operation);
const struct type *operand_type(struct evaluator *evaluator, const Dwarf_Op *operation);
