/* What a function returns, and whether that is a failure. */
#include "base/text.h"
#include "elf/symtab.h"
#include "ir/shorthand.h"
#include "resolve/expr/evaluate.h"
#include "resolve/values/dynamic.h"

#define ERROR_POINTER_MIN ((uint64_t)-4095)

static FALLIBLE require_return(const struct site *site, struct span span)
{
	return site->is_return ? NULL
			       : error_hint(error_at(span, "only a return probe has a result"),
					    "start the spec with r:");
}

static FALLIBLE list_go_results(struct evaluation *evaluation, struct span span,
				variable_vec *results)
{
	const struct site *site = evaluation->site;
	const struct point *point;

	TRY(require_return(site, span));
	if (!site->placement.in_goroutine)
		return error_hint(error_at(span, "%s is no Go function", site->function),
				  "its result is $retval");
	point = site_point(evaluation->resolver, site);
	if (!point)
		return error_hint(
			error_at(span, "without debug information, the results of %s are not known",
				 site->function),
			"$retval is its first word, and the others are in registers");
	*results = point_go_results(point);
	return NULL;
}

struct bprobe_error *evaluate_result(struct evaluation *evaluation, struct span span,
				     uint64_t number, struct result *result)
{
	const struct site *site = evaluation->site;
	variable_vec results;
	bool is_inferred;

	if (!number)
		return error_hint(error_at(span, "results are counted from 1"),
				  "did you mean '$retval'?");
	if (number > 1) {
		TRY(list_go_results(evaluation, span, &results));
		if (number > results.count)
			return error_at(span, "%s has %zu result%s", site->function, results.count,
					plural(results.count));
		*result = result_inside(results.items[number - 1].value);
		return NULL;
	}
	if (site->target.tracepoint && starts_with(site->target.tracepoint->name, "sys_exit"))
		return evaluate_name(evaluation,
				     &(struct node){.kind = NODE_NAME, .span = span, .name = "ret"},
				     result);
	TRY(require_return(site, span));
	*result = result_of(site_result(evaluation->resolver, site, &is_inferred));
	result->shows_contents = is_inferred;
	if (type_is(result->value.type, TYPE_VOID))
		return error_at(span, "%s returns nothing", site->function);
	return NULL;
}

static const struct value *last_error(const variable_vec *results)
{
	const struct value *found = NULL;

	vec_each(each, results)
		if (type_is_named(each->value.type, "error"))
			found = &each->value;
	return found;
}

struct bprobe_error *evaluate_error(struct evaluation *evaluation, struct span span,
				    struct result *result)
{
	variable_vec results;

	TRY(list_go_results(evaluation, span, &results));
	if (!last_error(&results))
		return error_at(span, "%s returns no error", evaluation->site->function);
	*result = result_inside(*last_error(&results));
	return NULL;
}

static const struct expr *is_error_code(struct arena *arena, const struct expr *expr)
{
	return expr_alu_constant(arena, ALU_GREATER, expr, ERROR_POINTER_MIN - 1);
}

/* A pointer to a type that has the method Error. */
static bool is_error_pointer(struct evaluation *evaluation, const struct type *type)
{
	const char *name = type_is(type, TYPE_POINTER) ? type_plain(type)->target->name : NULL;
	const char *dot = name ? strrchr(name, '.') : NULL;

	return dot && binary_has_symbol(evaluation->site->target.binary,
					arena_printf(evaluation->arena, "%.*s.(*%s).Error",
						     (int)(dot - name), name, dot + 1));
}

/* Leaves `test` NULL for a function that returns neither a Go error nor a Result. */
static FALLIBLE test_for_error(struct evaluation *evaluation, struct span span,
			       struct result *result, const struct expr **test)
{
	struct arena *arena = evaluation->arena;
	struct dynamic_value dynamic;
	variable_vec results = {0};
	struct view view;

	if (evaluation->site->placement.in_goroutine)
		TRY(list_go_results(evaluation, span, &results));
	if (last_error(&results) &&
	    dynamic_of(context_of(evaluation), last_error(&results), &dynamic)) {
		*test = UNEQUAL(dynamic.descriptor, 0);
		return NULL;
	}
	if (results.count && is_error_pointer(evaluation, vec_end(&results)[-1].value.type)) {
		*test = UNEQUAL(value_number(arena, &vec_end(&results)[-1].value), 0);
		return NULL;
	}
	TRY(evaluate_result(evaluation, span, 1, result));
	if (!type_has_variants(result->value.type) || !view_of(arena, &result->value, &view))
		return NULL;
	vec_each(alternative, &view.alternatives)
		if (same(alternative->name, "Err"))
			*test = view_holds(&view, alternative);
	if (!*test && starts_with(type_plain(result->value.type)->name, "Result<"))
		*test = OPERAND(0);
	return *test ? NULL
		     : error_hint(error_at(span, "%s returns %s, which has no Err",
					   evaluation->site->function,
					   type_text(arena, result->value.type)),
				  "test for a variant, as in '$retval is %s'",
				  view.alternatives.items->name);
}

struct bprobe_error *evaluate_failed(struct evaluation *evaluation, struct span span,
				     struct result *result)
{
	struct arena *arena = evaluation->arena;
	const struct expr *test = NULL;
	struct number number;

	TRY(test_for_error(evaluation, span, result, &test));
	if (!test) {
		TRY(result_number(evaluation, result, span, &number));
		test = type_plain(number.type)->is_signed
			       ? COMPUTED(ALU_LESS_SIGNED, number.expr, 0)
			       : is_error_code(arena, number.expr);
		/* Without a type, the result may as well be an int, which leaves the upper half
		 * clear. */
		if (result->is_untyped)
			test = EITHER(test, is_error_code(arena, COMPUTED(ALU_XOR, number.expr,
									  ~(uint64_t)UINT32_MAX)));
	}
	*result = result_of_number(test, type_integer(WORD_SIZE, true));
	return NULL;
}
