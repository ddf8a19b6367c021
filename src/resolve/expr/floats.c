/*
 * Compares a float with a constant. BPF has no floats, but their bits order as the numbers do, so
 * each comparison is a test for a range of integers. NaN lies outside every such range.
 */
#include <locale.h>
#include <math.h>

#include "bpf/abi/alu.h"
#include "resolve/expr/evaluate.h"

static const struct node *fraction_in(const struct node *node, bool *is_negative)
{
	while ((node->kind == NODE_GROUP && !node->suffix) ||
	       (node->kind == NODE_UNARY && node->operation == OPERATION_NEGATE)) {
		*is_negative ^= node->kind == NODE_UNARY;
		node = node->left;
	}
	return node->kind == NODE_FLOAT ? node : NULL;
}

static bool is_float(struct arena *arena, const struct result *result)
{
	if (result->field)
		return result->field->display.kind == DISPLAY_NUMBER &&
		       result->field->display.style == STYLE_FLOAT;
	return type_is(through_reference(arena, result).value.type, TYPE_FLOAT);
}

/* The constant is rounded to the float's own width, so that it equals what bprobe prints. */
static uint64_t order_of(double value, unsigned bits)
{
	float single = (float)value;
	uint64_t pattern = 0;

	memcpy(&pattern, bits == 32 ? (void *)&single : (void *)&value, bits / 8);
	return alu_result(ALU_FLOAT_ORDER, pattern, bits);
}

static const struct expr *float_bits(struct arena *arena, const struct fetch *fetch)
{
	const struct expr *bits;

	if (fetch->kind == FETCH_NUMBER || fetch->time == FETCH_AT_MARK)
		return fetched_number(arena, fetch);
	bits = expr_load(arena, fetch->expr, fetch->size, fetch->space);
	return fetch->time == FETCH_AT_ENTRY ? expr_at_entry(arena, bits) : bits;
}

/* `side` is that of the float. For !=, the test is that of ==. */
static FALLIBLE test_range(struct evaluation *evaluation, const struct node *node, int side,
			   const struct result *operand, double constant, const struct expr **test)
{
	struct span span = side ? node->right->span : node->left->span;
	bool is_strict = IS_ONE_OF(node->operation, OPERATION_LESS, OPERATION_GREATER);
	struct field field = {0};
	uint64_t first, last, infinity;

	TRY(capture(evaluation, operand, NULL, span, &field));
	if (field.display.bits != 32 && field.display.bits != 64)
		return error_at(span, "only a float or a double can be compared");
	first = last = order_of(constant, field.display.bits);
	infinity = order_of(INFINITY, field.display.bits);
	if (magnitude(first) == infinity)
		return error_at(node->span, "this constant is too large for a float of %u bits",
				(unsigned)field.display.bits);
	if (is_ordering(node->operation) &&
	    IS_ONE_OF(node->operation, OPERATION_LESS, OPERATION_LESS_EQUAL) != side) {
		first = -infinity;
		last -= is_strict;
	} else if (is_ordering(node->operation)) {
		first += is_strict;
		last = infinity;
	}
	*test = expr_within(evaluation->arena,
			    expr_alu_constant(evaluation->arena, ALU_FLOAT_ORDER,
					      float_bits(evaluation->arena, field.fetches.items),
					      field.display.bits),
			    first, last - first + 1);
	return NULL;
}

static bool is_comparison(const struct node *node)
{
	return is_equality(node->operation) || is_ordering(node->operation);
}

static double value_of_fraction(const char *digits)
{
	/* A program that links the library can have a locale with a decimal comma. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	double value = strtod_l(digits, NULL, plain);

	freelocale(plain);
	return value;
}

struct bprobe_error *compare_with_fraction(struct evaluation *evaluation, const struct node *node,
					   const struct expr **test)
{
	for (int side = 0; side < 2 && is_comparison(node); side++) {
		const struct node *other = side ? node->right : node->left;
		bool is_negative = false;
		const struct node *fraction =
			fraction_in(side ? node->left : node->right, &is_negative);
		struct result operand;

		if (!fraction)
			continue;
		TRY(evaluate_expression(evaluation, other, &operand));
		if (!is_float(evaluation->arena, &operand))
			return error_hint(error_at(fraction->span,
						   "a fraction can only be compared with a float"),
					  "compare with a whole number, or give the other side the "
					  "type f32 or f64");
		return test_range(evaluation, node, side, &operand,
				  (is_negative ? -1 : 1) * value_of_fraction(fraction->name), test);
	}
	return NULL;
}

struct bprobe_error *compare_float(struct evaluation *evaluation, const struct node *node,
				   const struct result *left, const struct result *right,
				   const struct expr **test)
{
	int side = is_float(evaluation->arena, right);
	struct number constant;

	if (!is_comparison(node) || side == is_float(evaluation->arena, left))
		return NULL;
	TRY(result_number(evaluation, side ? left : right,
			  side ? node->left->span : node->right->span, &constant));
	if (constant.expr->kind != EXPR_CONSTANT)
		return NULL;
	return test_range(evaluation, node, side, side ? right : left,
			  type_plain(constant.type)->is_signed
				  ? (double)(int64_t)constant.expr->number
				  : (double)constant.expr->number,
			  test);
}
