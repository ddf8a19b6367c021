#include "resolve/fields/aggregation.h"

#include "base/limits.h"
#include "base/text.h"
#include "bpf/abi/buckets.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/fields.h"

static FALLIBLE constant_bound(struct evaluation *evaluation, const struct node *node,
			       uint64_t *bound)
{
	struct number number;

	TRY(evaluate_number(evaluation, node, &number));
	if (number.expr->kind != EXPR_CONSTANT)
		return error_at(node->span, "a bound of lhist() is a constant");
	*bound = number.expr->number;
	return NULL;
}

static FALLIBLE set_bounds(struct evaluation *evaluation, const struct aggregate_syntax *syntax,
			   struct accumulator *accumulator)
{
	uint64_t low, high, step, count;

	TRY(constant_bound(evaluation, syntax->low, &low));
	TRY(constant_bound(evaluation, syntax->high, &high));
	TRY(constant_bound(evaluation, syntax->step, &step));
	if (!accumulator->is_signed && syntax->low->kind == NODE_UNARY && low)
		return error_hint(
			error_at(syntax->low->span, "the value is unsigned, so never negative"),
			"give it a signed type, as in (FETCH:s32)");
	if (ordered(low, accumulator->is_signed) >= ordered(high, accumulator->is_signed))
		return error_at(syntax->high->span, "the maximum must be above the minimum");
	if ((int64_t)step <= 0)
		return error_at(syntax->step->span, "the step must be positive");
	count = (high - low - 1) / step + 1;
	if (count > LINEAR_BUCKET_MAX)
		return error_hint(
			error_at(syntax->span, "lhist() can have %d buckets", LINEAR_BUCKET_MAX),
			"take a larger step, or hist()");
	*accumulator = (struct accumulator){.kind = accumulator->kind,
					    .is_signed = accumulator->is_signed,
					    .step_count = count,
					    .low = low,
					    .high = high,
					    .step = step};
	return NULL;
}

static size_t share_accumulator(struct evaluation *evaluation, struct action_ir *action,
				struct accumulator accumulator,
				const struct aggregate_syntax *syntax, const struct expr *value)
{
	struct aggregation *aggregation = action->aggregation;
	expr_vec *values = &action->accumulator_values;

	/* Never share a missing or constant value's accumulator: it can differ at other sites. */
	for (size_t index = 0; index < values->count && syntax->kind != AGGREGATE_LHIST; index++)
		if (aggregation->accumulators.items[index].kind == accumulator.kind &&
		    aggregation->accumulators.items[index].is_signed == accumulator.is_signed &&
		    value && !IS_ONE_OF(value->kind, EXPR_CONSTANT, EXPR_UNAVAILABLE) &&
		    expr_equal(values->items[index], value))
			return index;
	vec_push(evaluation->arena, &aggregation->accumulators, accumulator);
	vec_push(evaluation->arena, values, value);
	return values->count - 1;
}

static enum accumulator_kind accumulator_kind_of(enum aggregate_kind kind)
{
	static const enum accumulator_kind kinds[] = {
		[AGGREGATE_COUNT_HITS] = ACCUMULATOR_COUNT,
		[AGGREGATE_SUM] = ACCUMULATOR_SUM,
		[AGGREGATE_MIN] = ACCUMULATOR_MIN,
		[AGGREGATE_MAX] = ACCUMULATOR_MAX,
		[AGGREGATE_AVG] = ACCUMULATOR_SUM,
		[AGGREGATE_HIST] = ACCUMULATOR_POWERS,
		[AGGREGATE_LHIST] = ACCUMULATOR_LINEAR,
		[AGGREGATE_PERCENTILE] = ACCUMULATOR_SKETCH,
	};

	return kinds[kind];
}

/* Return values are often negative. Arguments worth summing, such as sizes, seldom are. */
static bool is_result(const struct site *site, const struct expr *expr)
{
	return site->is_return && expr->kind == EXPR_CONTEXT && expr->number == REGISTER_RESULT;
}

static FALLIBLE resolve_aggregate(struct evaluation *evaluation,
				  const struct aggregate_syntax *syntax, struct action_ir *action,
				  struct aggregate *aggregate)
{
	struct accumulator accumulator = {.kind = accumulator_kind_of(syntax->kind)};
	struct number number = {0};
	struct result result = {0};

	if (syntax->value) {
		TRY(evaluate_expression(evaluation, syntax->value, &result));
		TRY(result_number(evaluation, &result, syntax->value->span, &number));
		accumulator.is_signed =
			type_plain(number.type)->is_signed || type_size(number.type) < WORD_SIZE;
		if (result.is_untyped && is_result(evaluation->site, number.expr))
			warn_of_unknown_sign(evaluation, syntax->value);
	}
	if (syntax->kind == AGGREGATE_LHIST)
		TRY(set_bounds(evaluation, syntax, &accumulator));
	*aggregate = (struct aggregate){
		.name = syntax->name,
		.kind = syntax->kind,
		.percentile = syntax->percentile,
		.is_time = result.is_time,
		.is_size = is_size(&result),
		.asks_for_unit = result.field && result.field->display.style == STYLE_SIZE,
		.accumulator =
			share_accumulator(evaluation, action, accumulator, syntax, number.expr)};
	return NULL;
}

static FALLIBLE check_names(const struct aggregation_syntax *syntax)
{
	vec_each(aggregate, &syntax->aggregates) {
		if (aggregate - syntax->aggregates.items == AGGREGATE_COUNT)
			return error_at(aggregate->span, "a spec can have %d aggregates",
					AGGREGATE_COUNT);
		for (const struct aggregate_syntax *earlier = syntax->aggregates.items;
		     earlier < aggregate; earlier++)
			if (same(earlier->name, aggregate->name))
				return error_hint(error_at(aggregate->span,
							   "two aggregates are named '%s'",
							   aggregate->name),
						  "name this one: NAME=%s(...)", aggregate->name);
	}
	return NULL;
}

struct bprobe_error *resolve_aggregation(struct evaluation *evaluation,
					 const struct aggregation_syntax *syntax,
					 struct action_ir *action)
{
	struct aggregation *aggregation = action->aggregation =
		NEW_ARRAY(evaluation->arena, struct aggregation, 1);
	size_t count = syntax->aggregates.count;

	TRY(check_names(syntax));
	*aggregation = (struct aggregation){
		.aggregates = {.items = NEW_ARRAY(evaluation->arena, struct aggregate, count),
			       .count = count,
			       .capacity = count}};
	/* Accumulators with buckets go first: BPF makes their room before it adds anything. */
	for (int with_buckets = 1; with_buckets >= 0; with_buckets--)
		for (size_t index = 0; index < count; index++)
			if (has_buckets(accumulator_kind_of(
				    syntax->aggregates.items[index].kind)) == with_buckets)
				TRY(resolve_aggregate(evaluation, &syntax->aggregates.items[index],
						      action,
						      &aggregation->aggregates.items[index]));
	evaluation->in_expression = true;
	TRY(resolve_fields(evaluation, &syntax->keys, FORM_SHORT, &action->fields));
	aggregation->can_spill = (unwinds_stack(&action->fields) || is_sampled(evaluation->site)) &&
				 !evaluation->resolver->mode.outlives_process;
	return NULL;
}
