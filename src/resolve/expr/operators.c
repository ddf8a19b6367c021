/*
 * Arithmetic and tests. Everything is computed in 64 bits, and signed unless an operand is an
 * unsigned 64-bit value: so the difference of two u32 can be negative, and a product does not wrap.
 */
#include <arpa/inet.h>
#include <pwd.h>

#include "base/text.h"
#include "elf/symtab.h"
#include "lang/sequence.h"
#include "resolve/expr/evaluate.h"

struct pair {
	struct result results[2];
	struct number numbers[2];
};

static bool is_wide_unsigned(const struct number *number)
{
	return type_size(number->type) >= WORD_SIZE && !type_plain(number->type)->is_signed;
}

static bool is_negative_constant(const struct number *number)
{
	return number->expr->kind == EXPR_CONSTANT && !is_wide_unsigned(number) &&
	       (int64_t)number->expr->number < 0;
}

static const struct expr *is_false(struct arena *arena, const struct expr *expr)
{
	return expr_alu_constant(arena, ALU_EQUAL, expr, 0);
}

static struct result truth(const struct expr *test)
{
	return result_of_number(test, type_integer(WORD_SIZE, true));
}

static FALLIBLE evaluate_unary(struct evaluation *evaluation, const struct node *node,
			       struct result *result)
{
	struct arena *arena = evaluation->arena;
	struct result operand;
	struct number number;

	TRY(evaluate_expression(evaluation, node->left, &operand));
	TRY(result_number(evaluation, &operand, node->left->span, &number));
	if (node->operation == OPERATION_NOT) {
		*result = truth(is_false(arena, number.expr));
		return NULL;
	}
	*result = result_of_number(
		expr_alu_constant(arena,
				  node->operation == OPERATION_NEGATE ? ALU_MULTIPLY : ALU_XOR,
				  number.expr, UINT64_MAX),
		type_integer(WORD_SIZE,
			     node->operation == OPERATION_NEGATE || !is_wide_unsigned(&number)));
	result->is_time = operand.is_time;
	return NULL;
}

/* A register holds an int's -1 as 0xffffffff and a long's as all ones, and either is a guess. */
static FALLIBLE check_sign_is_known(const struct node *node, const struct pair *pair, int side)
{
	const struct number *other = &pair->numbers[!side];
	const struct node *untyped = side ? node->right : node->left;
	bool is_strict = node->operation == OPERATION_LESS || node->operation == OPERATION_GREATER;
	bool looks_down =
		node->operation == OPERATION_LESS || node->operation == OPERATION_LESS_EQUAL;
	bool asks_if_negative = is_ordering(node->operation) &&
				other->expr->kind == EXPR_CONSTANT && !other->expr->number &&
				(looks_down != side) == is_strict;

	if (!pair->results[side].is_untyped || !(asks_if_negative || is_negative_constant(other)))
		return NULL;
	return error_hint(error_at(untyped->span, "this has no type, so its sign is not known"),
			  "give it one: (FETCH:s32) for an int, (FETCH:s64) for a long");
}

void warn_of_unknown_sign(struct evaluation *evaluation, const struct node *node)
{
	struct resolver *resolver = evaluation->resolver;
	int length = (int)(node->span.end - node->span.start);
	const char *text = evaluation->spec->text + node->span.start;
	AUTO_ARENA struct arena scratch = {0};
	const char *key = arena_printf(&scratch, "%.*s\n%s", length, text, evaluation->spec->text);
	void **is_told = table_name_slot(resolver->arena, &resolver->doubted_signs, key);

	if (!*is_told)
		notify(resolver->notices,
		       "%.*s has no type at %s, so it counts as unsigned, and an int's -1 as "
		       "4294967295; write (%.*s:s32) for an int, or use :s64 or :u64",
		       length, text, evaluation->site->function, length, text);
	*is_told = resolver;
}

/* Whether a negative value would fall on the wrong side. Beside an address, a word is one too. */
static bool order_depends_on_sign(const struct node *node, const struct pair *pair, int side)
{
	const struct node *operand = side ? node->right : node->left;
	const struct number *other = &pair->numbers[!side];

	while (operand->kind == NODE_GROUP)
		operand = operand->left;
	if (!is_ordering(node->operation) || !pair->results[side].is_untyped ||
	    pair->numbers[side].expr->kind == EXPR_CONSTANT ||
	    (operand->kind == NODE_BINARY && operand->operation == OPERATION_BIT_AND))
		return false;
	return !type_is(other->type, TYPE_POINTER) &&
	       (other->expr->kind != EXPR_CONSTANT || other->expr->number <= INT32_MAX);
}

static FALLIBLE compare(struct evaluation *evaluation, const struct node *node, struct pair *pair,
			struct result *result)
{
	struct arena *arena = evaluation->arena;
	bool is_signed =
		!is_wide_unsigned(&pair->numbers[0]) && !is_wide_unsigned(&pair->numbers[1]);
	enum operation operation = node->operation;
	const struct expr *test;
	enum alu alu;

	for (int side = 0; side < 2; side++) {
		const struct type *type = pair->numbers[side].type;
		struct number *other = &pair->numbers[!side];

		TRY(check_sign_is_known(node, pair, side));
		if (order_depends_on_sign(node, pair, side))
			warn_of_unknown_sign(evaluation, side ? node->right : node->left);
		/* As in C, an unsigned int equals -1 when all of its bits are set. */
		if (is_equality(operation) && type_size(type) == 4 &&
		    !type_plain(type)->is_signed && is_negative_constant(other) &&
		    (int64_t)other->expr->number >= INT32_MIN)
			other->expr = expr_bits(arena, other->expr, 0, 32, false);
	}
	if (is_equality(operation))
		alu = operation == OPERATION_EQUAL ? ALU_EQUAL : ALU_NOT_EQUAL;
	else if (operation == OPERATION_LESS || operation == OPERATION_GREATER_EQUAL)
		alu = is_signed ? ALU_LESS_SIGNED : ALU_LESS;
	else
		alu = is_signed ? ALU_GREATER_SIGNED : ALU_GREATER;
	test = expr_alu(arena, alu, pair->numbers[0].expr, pair->numbers[1].expr);
	*result = truth(operation == OPERATION_LESS_EQUAL || operation == OPERATION_GREATER_EQUAL
				? is_false(arena, test)
				: test);
	return NULL;
}

static uint64_t pointee_size(const struct number *number)
{
	return type_is(number->type, TYPE_POINTER)
		       ? type_size(type_plain(number->type)->target) ?: 1
		       : 0;
}

static bool add_pointers(struct arena *arena, enum alu alu, const struct pair *pair,
			 struct result *result)
{
	const struct number *left = &pair->numbers[0], *right = &pair->numbers[1];
	const struct number *pointer = pointee_size(left) ? left : right;
	const struct number *steps = pointer == left ? right : left;

	if (!pointee_size(pointer) || (alu != ALU_ADD && (alu != ALU_SUBTRACT || pointer != left)))
		return false;
	if (pointee_size(steps))
		*result = truth(expr_alu_constant(arena, ALU_DIVIDE_SIGNED,
						  expr_alu(arena, alu, left->expr, right->expr),
						  pointee_size(pointer)));
	else
		*result = result_of_number(
			expr_alu(arena, alu, pointer->expr,
				 expr_alu_constant(arena, ALU_MULTIPLY, steps->expr,
						   pointee_size(pointer))),
			pointer->type);
	result->pointee_space = pair->results[pointer != left].pointee_space;
	return true;
}

static void calculate(struct arena *arena, enum operation operation, const struct pair *pair,
		      struct result *result)
{
	static const enum alu alus[] = {
		[OPERATION_OR_ELSE] = ALU_EITHER,
		[OPERATION_AND_ALSO] = ALU_BOTH,
		[OPERATION_BIT_OR] = ALU_OR,
		[OPERATION_BIT_XOR] = ALU_XOR,
		[OPERATION_BIT_AND] = ALU_AND,
		[OPERATION_SHIFT_LEFT] = ALU_SHIFT_LEFT,
		[OPERATION_SHIFT_RIGHT] = ALU_SHIFT_RIGHT,
		[OPERATION_ADD] = ALU_ADD,
		[OPERATION_SUBTRACT] = ALU_SUBTRACT,
		[OPERATION_MULTIPLY] = ALU_MULTIPLY,
		[OPERATION_DIVIDE] = ALU_DIVIDE,
		[OPERATION_REMAINDER] = ALU_REMAINDER,
	};
	enum alu alu = alus[operation];
	bool is_shift = alu == ALU_SHIFT_LEFT || alu == ALU_SHIFT_RIGHT;
	bool is_signed = IS_ONE_OF(operation, OPERATION_OR_ELSE, OPERATION_AND_ALSO) ||
			 (!is_wide_unsigned(&pair->numbers[0]) &&
			  (is_shift || !is_wide_unsigned(&pair->numbers[1])));

	if (add_pointers(arena, alu, pair, result))
		return;
	/* In enum alu, each signed operator follows its unsigned one. */
	if (is_signed && (alu == ALU_DIVIDE || alu == ALU_REMAINDER || alu == ALU_SHIFT_RIGHT))
		alu++;
	*result =
		result_of_number(expr_alu(arena, alu, pair->numbers[0].expr, pair->numbers[1].expr),
				 type_integer(WORD_SIZE, is_signed));
	result->is_untyped =
		!is_signed && (pair->results[0].is_untyped || pair->results[1].is_untyped);
	result->is_time = (alu == ALU_ADD || alu == ALU_SUBTRACT) &&
			  (pair->results[0].is_time || pair->results[1].is_time);
	result->is_size = (alu == ALU_ADD || alu == ALU_SUBTRACT) && is_size(&pair->results[0]) &&
			  is_size(&pair->results[1]);
}

/* ftrace's `cpu & CPUS{0-3,8}`. */
static FALLIBLE test_cpu_set(struct evaluation *evaluation, const struct node *node,
			     const struct expr **test)
{
	struct arena *arena = evaluation->arena;
	char *at = (char *)node->right->name;
	struct number cpu;

	TRY(evaluate_number(evaluation, node->left, &cpu));
	for (*test = expr_constant(arena, 0); *(at += strspn(at, ", "));) {
		uint64_t first = strtoull(at, &at, 10),
			 last = *at == '-' ? strtoull(at + 1, &at, 10) : first;

		if (last < first || *at == '-')
			return error_at(node->right->span, "a list of CPUs reads like 0-3,8");
		*test = expr_alu(arena, ALU_EITHER, *test,
				 expr_within(arena, cpu.expr, first, last - first + 1));
	}
	return NULL;
}

/* ftrace's `call_site.function == NAME`. */
static FALLIBLE test_function(struct evaluation *evaluation, const struct node *node,
			      const struct expr **test)
{
	const struct site *site = evaluation->site;
	const struct symbol *symbol;
	const struct expr *start = expr_constant(evaluation->arena, node->right->number);
	struct number address;

	TRY(evaluate_number(evaluation, node->left->left, &address));
	if (node->right->kind != NODE_NUMBER)
		TRY(error_locate(site_symbol_address(evaluation->resolver, site,
						     node->right->name ?: "", &start),
				 node->right->span));
	symbol = site->target.binary
			 ? symbol_at(binary_symbols(site->target.binary), start->number)
			 : kernel_symbol_at(&evaluation->resolver->kernel, start->number);
	if (!symbol)
		return error_at(node->right->span, "the extent of this function is not known");
	*test = expr_within(
		evaluation->arena,
		expr_alu(evaluation->arena, ALU_SUBTRACT, address.expr,
			 expr_address(evaluation->arena, symbol->address, symbol->name)),
		0, symbol->size);
	return NULL;
}

static bool asks_for_function(struct evaluation *evaluation, const struct node *node)
{
	struct result base;

	return node->kind == NODE_MEMBER && !node->through_pointer &&
	       same(node->name, "function") &&
	       succeeded(evaluate_expression(evaluation, node->left, &base)) &&
	       !type_is_composite(base.value.type);
}

bool is_text(const struct result *result)
{
	AUTO_ARENA struct arena scratch = {0};
	struct view view;

	if (result->field)
		return shows_text(&result->field->display) ||
		       result->field->display.style == STYLE_FUNCTION;
	return type_is_text_array(result->value.type) || type_is_string(result->value.type) ||
	       (type_is(result->value.type, TYPE_STRUCT) &&
		view_of(&scratch, &result->value, &view) && view.kind == VIEW_TEXT);
}

static const struct type *enum_of(struct arena *arena, const struct result *result)
{
	const struct type *type = result->field ? result->field->display.enumeration
						: through_reference(arena, result).value.type;

	return type_is(type, TYPE_ENUM) ? type : NULL;
}

static FALLIBLE evaluate_beside(struct evaluation *evaluation, const struct node *node,
				const struct result *other, struct result *result)
{
	struct bprobe_error *error;

	evaluation->enumeration =
		node->kind == NODE_NAME ? enum_of(evaluation->arena, other) : NULL;
	error = evaluate_expression(evaluation, node, result);
	evaluation->enumeration = NULL;
	return error;
}

/* The shell takes the quotes off `$comm == "bash"` if the spec is in double quotes too. */
static FALLIBLE offer_quotes(const struct evaluation *evaluation, const struct node *node,
			     const struct result *left, struct bprobe_error *error)
{
	const struct type *type = left->field ? NULL : left->value.type;
	const char *text = evaluation->spec->text + node->right->span.start;
	int length = (int)(node->right->span.end - node->right->span.start);

	if (!error || !(is_equality(node->operation) || node->operation == OPERATION_MATCH) ||
	    !(is_text(left) || (type_is(type, TYPE_POINTER) &&
				type_plain(type_plain(type)->target)->is_character)) ||
	    (int)strcspn(text, "$\"'(>") < length)
		return error;
	return error_hint(error, "text goes in quotes: did you mean '\"%.*s\"'?", length, text);
}

/* Several enums can have a constant of one name. The other operand's is meant. */
static FALLIBLE evaluate_both(struct evaluation *evaluation, const struct node *node,
			      struct result *left, struct result *right)
{
	AUTO_ERROR struct bprobe_error *error = evaluate_expression(evaluation, node->left, left);

	if (error && (node->left->kind != NODE_NAME ||
		      !succeeded(evaluate_expression(evaluation, node->right, right))))
		return take_error(&error);
	if (!error)
		TRY(offer_quotes(evaluation, node, left,
				 evaluate_beside(evaluation, node->right, left, right)));
	if (node->left->kind == NODE_NAME && enum_of(evaluation->arena, right))
		return evaluate_beside(evaluation, node->left, right, left);
	return take_error(&error);
}

/* A quoted literal beside a number can be a character, an address or an enum's constant. */
static void read_literal_as_number(struct evaluation *evaluation, struct result *literal,
				   const struct result *other)
{
	const char *text = literal->field ? literal->field->display.literal : NULL;
	const struct type *type =
		other->field ? other->field->display.enumeration : other->value.type;
	struct in_addr address;
	uint64_t number = UINT64_MAX;

	if (!text || literal->field->display.kind != DISPLAY_LITERAL || is_text(other))
		return;
	if (other->field && other->field->display.style == STYLE_IP4) {
		if (inet_pton(AF_INET, text, &address) == 1)
			number = address.s_addr;
	} else if (type_is(type, TYPE_ENUM)) {
		vec_each(constant, type_members(type))
			if (same(constant->name, text))
				number = constant->value;
	} else if (other->field && other->field->display.style == STYLE_USER) {
		const struct passwd *user = getpwnam(text);

		number = user ? user->pw_uid : number;
	} else if (strlen(text) == 1 &&
		   (other->field ? other->field->display.kind == DISPLAY_NUMBER &&
					   other->field->display.style != STYLE_CALLER
				 : type_is(type, TYPE_INTEGER))) {
		number = (uint8_t)text[0];
	}
	if (number != UINT64_MAX)
		*literal = truth(expr_constant(evaluation->arena, number));
}

static FALLIBLE evaluate_operands(struct evaluation *evaluation, const struct node *node,
				  struct pair *pair, const struct expr **test)
{
	struct result *left = &pair->results[0], *right = &pair->results[1];

	if (node->right->kind == NODE_CPU_SET &&
	    (is_equality(node->operation) || node->operation == OPERATION_BIT_AND))
		return test_cpu_set(evaluation, node, test);
	if (is_equality(node->operation) && asks_for_function(evaluation, node->left))
		return test_function(evaluation, node, test);
	TRY(compare_with_fraction(evaluation, node, test));
	if (!*test)
		TRY(compare_with_nothing(evaluation, node, test));
	if (*test)
		return NULL;
	TRY(evaluate_both(evaluation, node, left, right));
	TRY(compare_float(evaluation, node, left, right, test));
	if (*test)
		return NULL;
	if (node->operation != OPERATION_MATCH) {
		read_literal_as_number(evaluation, left, right);
		read_literal_as_number(evaluation, right, left);
	}
	if (node->operation == OPERATION_MATCH ||
	    (is_equality(node->operation) && (is_text(left) || is_text(right))))
		return compare_text(evaluation, node, left, right, test);
	TRY(result_number(evaluation, left, node->left->span, &pair->numbers[0]));
	return result_number(evaluation, right, node->right->span, &pair->numbers[1]);
}

struct bprobe_error *evaluate_operator(struct evaluation *evaluation, const struct node *node,
				       struct result *result)
{
	struct pair *pair;
	const struct expr *test = NULL;

	if (node->kind == NODE_UNARY)
		return evaluate_unary(evaluation, node, result);
	/*
	 * The pair is not on the stack: a long chain of operators recurses as deep as it is long.
	 */
	pair = NEW_ARRAY(evaluation->arena, struct pair, 1);
	TRY(evaluate_operands(evaluation, node, pair, &test));
	if (test) {
		*result = truth(node->operation == OPERATION_NOT_EQUAL
					? is_false(evaluation->arena, test)
					: test);
		return NULL;
	}
	if (is_equality(node->operation) || is_ordering(node->operation))
		return compare(evaluation, node, pair, result);
	if (IS_ONE_OF(node->operation, OPERATION_DIVIDE, OPERATION_REMAINDER) &&
	    pair->numbers[1].expr->kind == EXPR_CONSTANT && !pair->numbers[1].expr->number &&
	    node->right->kind == NODE_NUMBER)
		return error_at(node->right->span, "division by zero");
	calculate(evaluation->arena, node->operation, pair, result);
	return NULL;
}
