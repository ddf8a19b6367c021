/* TEST ? VALUE : OTHER, for numbers and for what is only shown, such as text. Only the chosen arm
 * is read. */
#include "base/text.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/declared.h"

struct choice {
	const struct expr *test;
	struct result arms[2];
	struct span spans[2];
};

static const struct type *common_type(const struct number *first, const struct number *second)
{
	bool is_unsigned = false;

	if (type_plain(first->type) == type_plain(second->type) ||
	    (type_is(first->type, TYPE_POINTER) &&
	     (type_is(second->type, TYPE_POINTER) || second->expr->kind == EXPR_CONSTANT)))
		return first->type;
	if (type_is(second->type, TYPE_POINTER) && first->expr->kind == EXPR_CONSTANT)
		return second->type;
	for (const struct number *each = first; each; each = each == first ? second : NULL)
		is_unsigned |=
			type_size(each->type) >= WORD_SIZE && !type_plain(each->type)->is_signed;
	return type_integer(WORD_SIZE, !is_unsigned);
}

static FALLIBLE choose_number(struct evaluation *evaluation, const struct choice *choice,
			      struct result *result)
{
	const struct result *arms = choice->arms;
	struct number numbers[2];

	for (int arm = 0; arm < 2; arm++)
		TRY(result_number(evaluation, &arms[arm], choice->spans[arm], &numbers[arm]));
	if (type_is(numbers[0].type, TYPE_POINTER) && type_is(numbers[1].type, TYPE_POINTER) &&
	    (arms[0].pointee_space != arms[1].pointee_space ||
	     !same(type_text(evaluation->arena, type_plain(type_plain(numbers[0].type)->target)),
		   type_text(evaluation->arena, type_plain(type_plain(numbers[1].type)->target)))))
		return error_hint(
			error_at(choice->spans[1], "the two arms point to different things"),
			"cast one of them");
	*result = result_of_number(
		expr_choice(evaluation->arena, choice->test, numbers[0].expr, numbers[1].expr),
		common_type(&numbers[0], &numbers[1]));
	result->pointee_space = arms[!type_is(numbers[0].type, TYPE_POINTER)].pointee_space;
	result->is_untyped = arms[0].is_untyped || arms[1].is_untyped;
	result->is_time = arms[0].is_time || arms[1].is_time;
	result->is_size = is_size(&arms[0]) || is_size(&arms[1]);
	return NULL;
}

static struct display_type shifted(struct arena *arena, struct display_type display, size_t fetches)
{
	display.fetch += fetches;
	if (display.kind == DISPLAY_CHOICE) {
		struct display_type arms[] = {shifted(arena, display.children[0], fetches),
					      shifted(arena, display.children[1], fetches)};

		display.children = arena_copy(arena, arms, sizeof(arms));
	}
	return display;
}

static const struct expr *only_in_arm(struct arena *arena, const struct choice *choice, int arm,
				      const struct expr *expr)
{
	if (!expr)
		return NULL;
	return expr_choice(arena, choice->test, arm ? expr_absent(arena) : expr,
			   arm ? expr : expr_absent(arena));
}

static bool is_number(struct evaluation *evaluation, const struct result *result)
{
	return !is_text(result) && !result->keeps_pointer &&
	       succeeded(result_number(evaluation, result, (struct span){0}, &(struct number){0}));
}

/* Beside text, a pointer to characters is text too. */
static FALLIBLE capture_arm(struct evaluation *evaluation, const struct result *arm,
			    struct span span, const struct field **field)
{
	struct field *captured = NEW_ARRAY(evaluation->arena, struct field, 1);

	if (is_text(arm) || (!arm->field && type_is(arm->value.type, TYPE_POINTER) &&
			     type_plain(type_plain(arm->value.type)->target)->is_character))
		return text_field(evaluation, arm, span, field);
	*field = captured;
	TRY(capture(evaluation, arm, NULL, span, captured));
	return can_be_arm(&captured->display)
		       ? NULL
		       : error_at(span, "an arm of ?: cannot be %s", captured->type_name);
}

static FALLIBLE add_arm(struct evaluation *evaluation, const struct choice *choice, int arm,
			struct field *whole, struct display_type *display)
{
	struct arena *arena = evaluation->arena;
	const struct field *field;

	TRY(capture_arm(evaluation, &choice->arms[arm], choice->spans[arm], &field));
	if (field->display.literal) {
		*display = (struct display_type){.kind = DISPLAY_LITERAL,
						 .style = STYLE_STRING,
						 .literal = field->display.literal};
		return NULL;
	}
	*display = shifted(arena, field->display, whole->fetches.count);
	vec_each(each, &field->fetches) {
		struct fetch fetch = *each;

		if (fetch.time == FETCH_NOW) {
			fetch.expr = only_in_arm(arena, choice, arm, fetch.expr);
			fetch.length = only_in_arm(arena, choice, arm, fetch.length);
		}
		add_fetch(arena, whole, fetch);
	}
	return NULL;
}

static FALLIBLE choose_shown(struct evaluation *evaluation, const struct choice *choice,
			     struct result *result)
{
	struct arena *arena = evaluation->arena;
	struct display_type *arms = NEW_ARRAY(arena, struct display_type, 2);
	struct field *field = NEW(arena, struct field, .type_name = "string",
				  .display = {.kind = DISPLAY_CHOICE,
					      .style = STYLE_STRING,
					      .bits = 64,
					      .count = 2,
					      .children = arms});

	/* As a key, all true values are one. */
	add_fetch(arena, field,
		  (struct fetch){.kind = FETCH_NUMBER,
				 .expr = expr_alu_constant(arena, ALU_NOT_EQUAL, choice->test, 0)});
	for (int arm = 0; arm < 2; arm++)
		TRY(add_arm(evaluation, choice, arm, field, &arms[arm]));
	*result = (struct result){.field = field};
	return NULL;
}

struct bprobe_error *evaluate_conditional(struct evaluation *evaluation, const struct node *node,
					  struct result *result)
{
	struct choice *choice = NEW(evaluation->arena, struct choice,
				    .spans = {node->right->left->span, node->right->right->span});
	struct number test;

	TRY(evaluate_number(evaluation, node->left, &test));
	choice->test = test.expr;
	TRY(evaluate_expression(evaluation, node->right->left, &choice->arms[0]));
	TRY(evaluate_expression(evaluation, node->right->right, &choice->arms[1]));
	return (is_number(evaluation, &choice->arms[0]) && is_number(evaluation, &choice->arms[1])
			? choose_number
			: choose_shown)(evaluation, choice, result);
}
