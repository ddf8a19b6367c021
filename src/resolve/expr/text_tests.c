/* ==, != and ~ on text. */
#include "resolve/expr/evaluate.h"

#include "base/text.h"

struct text {
	const char *literal; /* where it is known beforehand */
	const struct fetch *fetch;
};

static FALLIBLE as_text(struct evaluation *evaluation, const struct result *result,
			struct span span, struct text *text)
{
	struct field *captured = NEW_ARRAY(evaluation->arena, struct field, 1);
	const struct field *field = result->field;

	if (!field) {
		TRY(capture(evaluation, result,
			    &(struct suffix){.style = STYLE_STRING, .span = span}, span, captured));
		field = captured;
	}
	if (!field->display.literal && field->display.kind != DISPLAY_TEXT)
		return error_at(span, "this is %s, not text", field->type_name);
	*text = (struct text){.literal = field->display.literal, .fetch = field->fetches.items};
	return NULL;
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

	if (is_user_site(evaluation->site))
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

struct bprobe_error *compare_text(struct evaluation *evaluation, const struct node *node,
				  const struct result *left, const struct result *right,
				  const struct expr **test)
{
	struct arena *arena = evaluation->arena;
	bool is_match = node->operation == OPERATION_MATCH;
	struct text subject, model;
	const char *pattern;

	TRY(as_text(evaluation, right, node->right->span, &model));
	if (is_match && !model.literal)
		return error_at(node->right->span, "a glob is a quoted string");
	if (model.literal && left->field && left->field->display.style == STYLE_SYMBOL_STRING)
		return test_symbol(evaluation, node, left, model.literal, test);
	TRY(as_text(evaluation, left, node->left->span, &subject));
	if (!subject.literal && !model.literal) {
		*test = NEW(arena, struct expr, .kind = EXPR_SAME_TEXT, .fetch = subject.fetch,
			    .other = model.fetch);
		return NULL;
	}
	if (!model.literal) {
		model.literal = subject.literal;
		subject = (struct text){.fetch = model.fetch};
	}
	if (strlen(model.literal) > PATTERN_TOKEN_MAX)
		return error_at(node->span, "text in a test can be %d bytes long",
				PATTERN_TOKEN_MAX);
	pattern = is_match ? model.literal : without_wildcards(arena, model.literal);
	if (subject.literal)
		*test = expr_constant(arena, is_match ? glob_matches(pattern, subject.literal)
						      : same(model.literal, subject.literal));
	else
		*test = NEW(arena, struct expr, .kind = EXPR_MATCH, .name = pattern,
			    .fetch = subject.fetch);
	return NULL;
}
