/*
 * Runs a DWARF expression on expressions instead of numbers, so that the result says how to compute
 * the location at a hit. What a probe cannot compute makes its piece unavailable.
 */
#include "bpf/abi/alu.h"
#include "dwarf/location/evaluator.h"
#include "dwarf/location/values.h"
#include "elf/tls.h"

static bool run_shuffle(struct evaluator *evaluator, const Dwarf_Op *operation)
{
	struct item top, second, third;

	switch (operation->atom) {
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		push(evaluator, peek(evaluator, operation->atom == DW_OP_pick
							? operation->number
							: operation->atom == DW_OP_over));
		return true;
	case DW_OP_drop:
		pop(evaluator);
		return true;
	case DW_OP_swap:
		top = pop(evaluator), second = pop(evaluator);
		push(evaluator, top), push(evaluator, second);
		return true;
	case DW_OP_rot:
		top = pop(evaluator), second = pop(evaluator), third = pop(evaluator);
		push(evaluator, top), push(evaluator, third), push(evaluator, second);
		return true;
	default:
		return operation->atom == DW_OP_nop;
	}
}

/* Selects without a branch: `chosen` if the condition is 1, and `other` if it is 0. */
static const struct expr *select_expr(struct arena *arena, const struct expr *condition,
				      const struct expr *chosen, const struct expr *other)
{
	const struct expr *inverse = expr_alu_constant(arena, ALU_XOR, condition, 1);

	return expr_alu(arena, ALU_OR, expr_alu(arena, ALU_MULTIPLY, chosen, condition),
			expr_alu(arena, ALU_MULTIPLY, other, inverse));
}

static const struct expr *loaded(struct evaluator *evaluator, const struct expr *address,
				 uint64_t size)
{
	if (!size || size > WORD_SIZE)
		return expr_unavailable(evaluator->arena, TOO_COMPLEX);
	return expr_load(evaluator->arena, address, size, SPACE_BY_ADDRESS);
}

/* LLVM gives the width of a type that is no whole bytes only in its name: DW_ATE_signed_5. */
static const struct expr *narrowed(struct arena *arena, const struct expr *expr,
				   const struct type *type)
{
	unsigned long bits = type && starts_with(type->name ?: "", "DW_ATE_")
				     ? strtoul(strrchr(type->name, '_') + 1, NULL, 10)
				     : 0;

	return bits && bits < 64 ? expr_bits(arena, expr, 0, bits, type->is_signed) : expr;
}

static bool run_unary(struct evaluator *evaluator, const Dwarf_Op *operation)
{
	struct arena *arena = evaluator->arena;
	struct item item = peek(evaluator, 0);
	const struct expr *negated =
		expr_alu(arena, ALU_SUBTRACT, expr_constant(arena, 0), item.expr);

	switch (operation->atom) {
	case DW_OP_deref:
	case DW_OP_deref_size:
		item.expr = loaded(evaluator, item.expr,
				   operation->atom == DW_OP_deref ? WORD_SIZE : operation->number);
		item.type = NULL;
		break;
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		item.expr = loaded(evaluator, item.expr, operation->number);
		item.type = operand_type(evaluator, operation);
		break;
	case DW_OP_convert:
	case DW_OP_GNU_convert:
	case DW_OP_reinterpret:
	case DW_OP_GNU_reinterpret:
		item.type = operation->number ? operand_type(evaluator, operation) : NULL;
		item.expr = narrowed(arena, item.expr, item.type);
		break;
	case DW_OP_plus_uconst:
		item.expr = expr_offset(arena, item.expr, operation->number);
		break;
	case DW_OP_not:
		item.expr = expr_alu_constant(arena, ALU_XOR, item.expr, UINT64_MAX);
		break;
	case DW_OP_neg:
		item.expr = negated;
		break;
	case DW_OP_abs:
		item.expr =
			select_expr(arena, expr_alu_constant(arena, ALU_LESS_SIGNED, item.expr, 0),
				    negated, item.expr);
		item.weight *= 4;
		break;
	default:
		return false;
	}
	item.weight++;
	pop(evaluator);
	push(evaluator, item);
	return true;
}

static const struct binary_operation {
	uint8_t atom;
	enum alu if_signed, if_unsigned;
	bool is_inverted;
} binary_operations[] = {
	{.atom = DW_OP_plus, .if_signed = ALU_ADD, .if_unsigned = ALU_ADD},
	{.atom = DW_OP_minus, .if_signed = ALU_SUBTRACT, .if_unsigned = ALU_SUBTRACT},
	{.atom = DW_OP_mul, .if_signed = ALU_MULTIPLY, .if_unsigned = ALU_MULTIPLY},
	{.atom = DW_OP_div, .if_signed = ALU_DIVIDE_SIGNED, .if_unsigned = ALU_DIVIDE},
	{.atom = DW_OP_mod, .if_signed = ALU_REMAINDER_SIGNED, .if_unsigned = ALU_REMAINDER},
	{.atom = DW_OP_and, .if_signed = ALU_AND, .if_unsigned = ALU_AND},
	{.atom = DW_OP_or, .if_signed = ALU_OR, .if_unsigned = ALU_OR},
	{.atom = DW_OP_xor, .if_signed = ALU_XOR, .if_unsigned = ALU_XOR},
	{.atom = DW_OP_shl, .if_signed = ALU_SHIFT_LEFT, .if_unsigned = ALU_SHIFT_LEFT},
	{.atom = DW_OP_shr, .if_signed = ALU_SHIFT_RIGHT, .if_unsigned = ALU_SHIFT_RIGHT},
	{.atom = DW_OP_shra,
	 .if_signed = ALU_SHIFT_RIGHT_SIGNED,
	 .if_unsigned = ALU_SHIFT_RIGHT_SIGNED},
	{.atom = DW_OP_eq, .if_signed = ALU_EQUAL, .if_unsigned = ALU_EQUAL},
	{.atom = DW_OP_ne, .if_signed = ALU_NOT_EQUAL, .if_unsigned = ALU_NOT_EQUAL},
	{.atom = DW_OP_lt, .if_signed = ALU_LESS_SIGNED, .if_unsigned = ALU_LESS},
	{.atom = DW_OP_gt, .if_signed = ALU_GREATER_SIGNED, .if_unsigned = ALU_GREATER},
	{.atom = DW_OP_ge,
	 .if_signed = ALU_LESS_SIGNED,
	 .if_unsigned = ALU_LESS,
	 .is_inverted = true},
	{.atom = DW_OP_le,
	 .if_signed = ALU_GREATER_SIGNED,
	 .if_unsigned = ALU_GREATER,
	 .is_inverted = true},
};

static void combine(struct evaluator *evaluator, const struct binary_operation *operation)
{
	struct item right = pop(evaluator), left = pop(evaluator);
	/* Untyped words count as signed, except for DW_OP_mod. */
	bool is_signed = left.type ? left.type->is_signed : operation->atom != DW_OP_mod;
	enum alu alu = is_signed ? operation->if_signed : operation->if_unsigned;
	const struct expr *expr;

	if ((alu == ALU_SHIFT_LEFT || alu == ALU_SHIFT_RIGHT || alu == ALU_SHIFT_RIGHT_SIGNED) &&
	    right.expr->kind == EXPR_CONSTANT && right.expr->number >= 64)
		return fail(evaluator, "the compiler describes it by a shift that has no meaning");
	if (left.type && (alu == ALU_SHIFT_RIGHT || alu == ALU_SHIFT_RIGHT_SIGNED))
		left.expr = expr_bits(evaluator->arena, left.expr, 0, left.type->size * 8,
				      alu != ALU_SHIFT_RIGHT);
	expr = expr_alu(evaluator->arena, alu, left.expr, right.expr);
	if (operation->is_inverted)
		expr = expr_alu_constant(evaluator->arena, ALU_XOR, expr, 1);
	push(evaluator, (struct item){.expr = expr,
				      .type = alu_gives_truth(alu) ? NULL : left.type,
				      .weight = left.weight + right.weight + 1});
}

static void enter_thread_storage(struct evaluator *evaluator)
{
	struct binary *binary = evaluator->point->debug->binary;
	const struct expr *offset = pop(evaluator).expr;

	if (offset->kind != EXPR_CONSTANT || binary->is_kernel)
		return fail(evaluator, "in thread-local storage");
	push_expr(evaluator, binary_tls_address(binary, offset->number));
}

static void step(struct evaluator *evaluator, const Dwarf_Op *operation)
{
	if (operation->atom == DW_OP_form_tls_address ||
	    operation->atom == DW_OP_GNU_push_tls_address)
		return enter_thread_storage(evaluator);
	if (run_operand(evaluator, operation) || run_shuffle(evaluator, operation))
		return;
	for (size_t index = 0; index < COUNT_OF(binary_operations); index++)
		if (binary_operations[index].atom == operation->atom)
			return combine(evaluator, &binary_operations[index]);
	if (!evaluator->count || !run_unary(evaluator, operation))
		fail(evaluator, TOO_COMPLEX);
}

/* Where a branch leads. Going back would be a loop, which a probe cannot run. */
static const Dwarf_Op *branch_target(struct evaluator *evaluator, const Dwarf_Op *branch,
				     const Dwarf_Op *end)
{
	uint64_t offset = branch->offset + 3 + (int16_t)branch->number;
	const Dwarf_Op *target = branch + 1;

	if ((int16_t)branch->number < 0)
		fail(evaluator, TOO_COMPLEX);
	while (target < end && target->offset < offset)
		target++;
	return target;
}

static struct item run(struct evaluator *evaluator, const Dwarf_Op *operation, const Dwarf_Op *end);

/* Runs both ways to the end, and lets the condition choose between their results. */
static struct item run_both(struct evaluator *evaluator, const Dwarf_Op *branch,
			    const Dwarf_Op *end)
{
	struct item condition = pop(evaluator), taken, passed;
	struct evaluator other = *evaluator;
	const struct expr *is_set =
		expr_alu_constant(evaluator->arena, ALU_NOT_EQUAL, condition.expr, 0);

	taken = run(&other, branch_target(&other, branch, end), end);
	passed = run(evaluator, branch + 1, end);
	fail(evaluator, other.failure);
	push(evaluator,
	     (struct item){.expr = select_expr(evaluator->arena, is_set, taken.expr, passed.expr),
			   .type = NULL,
			   .weight = 2 * condition.weight + taken.weight + passed.weight + 4});
	return pop(evaluator);
}

static struct item run(struct evaluator *evaluator, const Dwarf_Op *operation, const Dwarf_Op *end)
{
	while (operation < end && !evaluator->failure) {
		if (++*evaluator->steps > STEP_MAX)
			fail(evaluator, TOO_COMPLEX);
		else if (operation->atom == DW_OP_bra)
			return run_both(evaluator, operation, end);
		else if (operation->atom == DW_OP_skip)
			operation = branch_target(evaluator, operation, end);
		else
			step(evaluator, operation++);
	}
	return pop(evaluator);
}

const struct expr *compute(const struct point *point, Dwarf_Attribute *attribute,
			   const Dwarf_Op *operations, size_t count, unsigned depth)
{
	unsigned steps = 0;
	struct evaluator evaluator = {.point = point,
				      .arena = point->debug->arena,
				      .attribute = attribute,
				      .depth = depth,
				      .steps = &steps};
	struct item result = run(&evaluator, operations, operations + count);

	return evaluator.failure ? expr_unavailable(evaluator.arena, evaluator.failure)
				 : result.expr;
}
