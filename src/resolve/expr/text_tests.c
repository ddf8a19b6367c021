/* ==, != and ~ on text. */
#include "resolve/expr/evaluate.h"

#include "base/limits.h"
#include "base/text.h"
#include "resolve/fields/sockets.h"

/* A text field, or one arm of it. */
struct text {
	const struct field *field;
	const struct display_type *display;
};

struct bprobe_error *text_field(struct evaluation *evaluation, const struct result *result,
				struct span span, const struct field **field)
{
	struct field *captured = NEW_ARRAY(evaluation->arena, struct field, 1);

	*field = result->field ?: captured;
	if (!result->field)
		TRY(capture(evaluation, result,
			    &(struct suffix){.style = STYLE_STRING, .span = span}, span, captured));
	if (!(*field)->display.literal && !shows_text(&(*field)->display))
		return error_at(span, "this is %s, not text", (*field)->type_name);
	return NULL;
}

static const struct fetch *fetch_of(struct text text)
{
	return &text.field->fetches.items[text.display->fetch];
}

/* `symstr == "name+0x10/0x80"` and `symstr ~ "name*"` become tests of the address. */
static FALLIBLE test_symbol(struct evaluation *evaluation, const struct node *node,
			    const struct result *left, const char *pattern,
			    const struct expr **test)
{
	struct arena *arena = evaluation->arena;
	struct kernel *kernel = &evaluation->resolver->kernel;
	const char *plus = strchr(pattern, '+');
	const char *name = plus ? arena_strndup(arena, pattern, plus - pattern) : pattern;
	bool is_one_address = plus && starts_with(plus, "+0x") && strchr(plus, '/');
	struct number address;
	size_t matches = 0;

	if (reads_program(evaluation->site))
		return error_hint(
			error_at(node->span, "a program's symbols are only named afterwards"),
			"test FIELD.function == NAME");
	TRY(result_number(evaluation, left, node->left->span, &address));
	TRY(kernel_load_symbols(kernel));
	*test = expr_constant(arena, 0);
	vec_each(symbol, &kernel->symbols) {
		uint64_t offset = is_one_address ? strtoull(plus + 1, NULL, 16) : 0;

		if (!glob_matches(name, symbol->name) || (!plus && !ends_with(name, "*")))
			continue;
		if (++matches > SPECIALISED_INSN_COUNT)
			return error_at(node->right->span, "this matches more than %d symbols",
					SPECIALISED_INSN_COUNT);
		*test = expr_alu(arena, ALU_EITHER, *test,
				 expr_alu_constant(arena, ALU_LESS,
						   expr_offset(arena, address.expr,
							       -symbol->address - offset),
						   is_one_address ? 1 : symbol->size));
	}
	return NULL;
}

static const char *without_wildcards(struct arena *arena, const char *text)
{
	AUTO_BUFFER struct buffer pattern = {0};

	for (; *text; text++) {
		if (strchr("*?[\\", *text))
			put_char(&pattern, '\\');
		put_char(&pattern, *text);
	}
	return buffer_to_arena(&pattern, arena);
}

static FALLIBLE test_text(struct arena *arena, const struct node *node, struct text subject,
			  struct text model, const struct expr **test);

static FALLIBLE test_arms(struct arena *arena, const struct node *node, struct text choice,
			  struct text other, const struct expr **test)
{
	const struct expr *arms[2];

	for (int arm = 0; arm < 2; arm++)
		TRY(test_text(arena, node,
			      (struct text){.field = choice.field,
					    .display = &choice.display->children[arm]},
			      other, &arms[arm]));
	*test = expr_choice(arena, fetched_number(arena, fetch_of(choice)), arms[0], arms[1]);
	return NULL;
}

static FALLIBLE test_text(struct arena *arena, const struct node *node, struct text subject,
			  struct text model, const struct expr **test)
{
	bool is_match = node->operation == OPERATION_MATCH;
	const char *literal = model.display->literal, *pattern;

	if (subject.display->kind == DISPLAY_CHOICE)
		return test_arms(arena, node, subject, model, test);
	if ((!literal && !shows_text(model.display)) ||
	    (!subject.display->literal && !shows_text(subject.display)))
		return error_at(node->span, "one arm of this is not text");
	if (!literal && (subject.display->literal || model.display->kind == DISPLAY_CHOICE))
		return test_text(arena, node, model, subject, test);
	if (!literal) {
		*test = NEW(arena, struct expr, .kind = EXPR_SAME_TEXT, .fetch = fetch_of(subject),
			    .other = fetch_of(model));
		return NULL;
	}
	if (strlen(literal) > PATTERN_TOKEN_MAX)
		return error_at(node->span, "text in a test can be %d bytes long",
				PATTERN_TOKEN_MAX);
	pattern = is_match ? literal : without_wildcards(arena, literal);
	if (subject.display->literal)
		*test = expr_constant(arena,
				      is_match ? glob_matches(pattern, subject.display->literal)
					       : same(literal, subject.display->literal));
	else
		*test = NEW(arena, struct expr, .kind = EXPR_MATCH, .name = pattern,
			    .fetch = fetch_of(subject));
	return NULL;
}

struct bprobe_error *compare_text(struct evaluation *evaluation, const struct node *node,
				  const struct result *left, const struct result *right,
				  const struct expr **test)
{
	const struct field *subject, *model;
	const char *literal;

	TRY(text_field(evaluation, right, node->right->span, &model));
	literal = model->display.literal;
	if (node->operation == OPERATION_MATCH && !literal)
		return error_at(node->right->span, "a glob is a quoted string");
	if (literal && left->field && left->field->display.style == STYLE_SYMBOL_STRING)
		return test_symbol(evaluation, node, left, literal, test);
	if (literal && left->field && left->field->display.style == STYLE_CALLER)
		return test_caller(evaluation, node, left, literal, test);
	if (literal && left->field && left->field->display.kind == DISPLAY_SOCKADDR)
		return test_sockaddr(evaluation->arena, node, left->field, literal, test);
	TRY(text_field(evaluation, left, node->left->span, &subject));
	if (subject->fetches.count * model->fetches.count > FIELD_COUNT_MAX)
		return error_at(node->span, "this compares too many pairs of texts");
	return test_text(evaluation->arena, node,
			 (struct text){.field = subject, .display = &subject->display},
			 (struct text){.field = model, .display = &model->display}, test);
}
