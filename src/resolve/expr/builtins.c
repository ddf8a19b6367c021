/* $pid, $retval, $latency and the other names that start with a dollar. */
#include <sys/param.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "elf/cfi.h"
#include "elf/go_rules.h"
#include "ir/shorthand.h"
#include "lang/languages.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/declared.h"

#define STACK_DEPTH_USUAL 127

typedef struct bprobe_error *builtin_function(struct evaluation *evaluation, struct span span,
					      struct result *result);

static struct field *shown_as(struct evaluation *evaluation, const char *type_name,
			      struct display_type display, struct result *result)
{
	struct field *field =
		NEW(evaluation->arena, struct field, .type_name = type_name, .display = display);

	*result = (struct result){.field = field};
	return field;
}

static FALLIBLE comm(struct evaluation *evaluation, struct span span, struct result *result)
{
	(void)span;
	add_fetch(evaluation->arena,
		  shown_as(evaluation, "string",
			   (struct display_type){.kind = DISPLAY_TEXT,
						 .style = STYLE_STRING,
						 .bits = (uint64_t)COMM_SIZE * 8},
			   result),
		  (struct fetch){.kind = FETCH_COMM, .size = COMM_SIZE});
	return NULL;
}

/* The site's number stands for the name, so that every match of a glob can run the same plan. */
static FALLIBLE func(struct evaluation *evaluation, struct span span, struct result *result)
{
	struct display_type display = {.kind = DISPLAY_NUMBER,
				       .style = STYLE_FUNCTION,
				       .literal = evaluation->site->function,
				       .bits = 64};

	(void)span;
	if (is_sampled(evaluation->site)) {
		*result = sampled_function(evaluation);
		return NULL;
	}
	add_fetch(evaluation->arena, shown_as(evaluation, "string", display, result),
		  (struct fetch){.kind = FETCH_NUMBER,
				 .expr = expr_builtin(evaluation->arena, BUILTIN_SITE)});
	return NULL;
}

static uint64_t stack_depth(const struct resolver *resolver, uint64_t spare)
{
	long limit = read_number("/proc/sys/kernel/perf_event_max_stack");
	uint64_t depth = limit > 0 ? MIN(limit, STACK_DEPTH_MAX) : STACK_DEPTH_USUAL;

	return resolver->depth ? MIN(depth, resolver->depth + spare) : depth;
}

static FALLIBLE kstack(struct evaluation *evaluation, struct span span, struct result *result)
{
	if (is_user_site(evaluation->site))
		return error_hint(error_at(span, "a probe in user space has no kernel stack"),
				  "did you mean '$ustack'?");
	add_fetch(
		evaluation->arena,
		shown_as(evaluation, "stack", (struct display_type){.kind = DISPLAY_STACK}, result),
		(struct fetch){.kind = FETCH_KERNEL_STACK,
			       .size = stack_depth(evaluation->resolver, OWN_FRAMES_MAX)});
	return NULL;
}

static FALLIBLE ustack(struct evaluation *evaluation, struct span span, struct result *result)
{
	struct field *field =
		shown_as(evaluation, "stack", (struct display_type){.kind = DISPLAY_STACK}, result);
	const struct site *site = evaluation->site;
	const struct language_runtime *runtime =
		is_user_site(site) ? runtime_at(site->target.binary, site->target.address) : NULL;
	const struct resolver *resolver = evaluation->resolver;
	struct fetch fetch = {.kind = FETCH_UNWOUND_STACK,
			      .size = resolver->depth ?: STACK_DEPTH_MAX};
	uint64_t offset = 0;

	(void)span;
	if (resolver->trusts_frame_pointers || (runtime && runtime->has_frame_pointers &&
						!has_stale_frame_pointers(site->target.binary)))
		fetch = (struct fetch){.kind = FETCH_USER_STACK, .size = stack_depth(resolver, 0)};
	if (resolver->stored_stack)
		fetch = (struct fetch){.kind = resolver->stored_stack->kind,
				       .size = resolver->stored_stack->size};
	/* A pinned set needs no room for a copy. */
	if (fetch.kind == FETCH_UNWOUND_STACK && resolver->mode.outlives_process)
		fetch.length_max = (fetch.size + 1) * WORD_SIZE;
	/* Where the function has no frame of its own, the frame pointer leads past its caller. */
	if (is_user_site(site) && !site->is_return &&
	    (binary_return_place(site->target.binary, site->target.address, &offset) ||
	     site->target.at_entry))
		fetch.expr = expr_constant(evaluation->arena, offset);
	add_fetch(evaluation->arena, field, fetch);
	add_exec_id_fetch(evaluation->arena, field);
	return NULL;
}

static FALLIBLE stack(struct evaluation *evaluation, struct span span, struct result *result)
{
	(void)span;
	*result = result_of_number(expr_register(evaluation->arena, REGISTER_SP), NULL);
	return NULL;
}

static FALLIBLE current(struct evaluation *evaluation, struct span span, struct result *result)
{
	struct btf_types *types;

	(void)span;
	TRY(kernel_types(&evaluation->resolver->kernel, NULL, &types));
	*result = result_of_number(
		expr_builtin(evaluation->arena, BUILTIN_TASK),
		type_pointer_to(evaluation->arena,
				btf_types_named(types, TYPE_STRUCT, "task_struct") ?: &type_void));
	if (reads_program(evaluation->site))
		result->pointee_space = SPACE_KERNEL;
	return NULL;
}

static FALLIBLE retval(struct evaluation *evaluation, struct span span, struct result *result)
{
	return evaluate_result(evaluation, span, 1, result);
}

static FALLIBLE latency(struct evaluation *evaluation, struct span span, struct result *result)
{
	const struct site *site = evaluation->site;
	const struct clause_ir *since = first_since(&site->ir);

	if (site->is_return || since) {
		*result = time_since(evaluation->arena, since ? since->saved : SAVED_AT_ENTRY);
		return NULL;
	}
	vec_each(clause, &site->ir.clauses)
		if (clause->mark)
			return error_hint(error_at(span, "there is no start to measure from"),
					  "did you mean 'age(%s)'?", clause->mark->name);
	return error_hint(error_at(span, "there is no start to measure from"),
			  "use a return probe (r:), or `since` a mark");
}

/* The hit comes before the store, so the new value is in the register that the instruction names.
 */
static struct value value_after_access(struct arena *arena, struct value watched)
{
	uint64_t size = type_size(watched.type);
	const struct expr *word = BYTES_AT(expr_register(arena, REGISTER_IP), 4),
			  *number = MASKED(word, STORED_REGISTER_MASK);
	/* A perf event's context starts with a pointer to the registers. */
	const struct expr *registers = expr_load(
		arena, expr_builtin(arena, BUILTIN_CONTEXT_ADDRESS), WORD_SIZE, SPACE_KERNEL);
	const struct expr *stored =
		TIMES(UNEQUAL(number, STORED_REGISTER_MASK),
		      expr_load(arena, PLUS(registers, TIMES(number, WORD_SIZE)), WORD_SIZE,
				SPACE_KERNEL));
	const struct expr *base = expr_load(
		arena,
		PLUS(registers, TIMES(MASKED(COMPUTED(ALU_SHIFT_RIGHT, word, BASE_REGISTER_SHIFT),
					     STORED_REGISTER_MASK),
				      WORD_SIZE)),
		WORD_SIZE, SPACE_KERNEL);
	const struct expr *stores = OPERAND(0), *loads = stores;
	struct access_form form;

	for (size_t index = 0; access_form(size, index, &form); index++) {
		const struct expr **test = form.stores ? &stores : &loads;

		*test = COMPUTED(ALU_OR, *test, EQUAL(MASKED(word, form.mask), form.bits));
	}
	/* A store of the right size that is not aligned only overlaps the variable. */
	return value_in_expr(watched.type,
			     CHOSEN(BOTH(stores, EQUAL(MASKED(base, size - 1), 0)), stored,
				    PROVIDED(loads, BYTES_AT(watched.expr, size),
					     "the instruction does not show what it stores")));
}

static FALLIBLE watched_value(struct evaluation *evaluation, struct span span,
			      struct result *result)
{
	const struct site_target *target = &evaluation->site->target;

	if (!target->sampling.watched)
		return error_hint(error_at(span, "only a watchpoint has a $value"),
				  "start the spec with watch:");
	*result = result_of(value_in_memory(
		target->sampling.watched, expr_address(evaluation->arena, target->address, NULL)));
	if (WATCHES_BEFORE_ACCESS)
		result->value = value_after_access(evaluation->arena, result->value);
	return NULL;
}

static FALLIBLE several(struct evaluation *evaluation, struct span span, struct result *result)
{
	(void)evaluation, (void)result;
	return error_at(span,
			"this stands for several fields, so it takes no name, type or operator");
}

static const struct {
	const char *name;
	builtin_function *function;
	enum builtin number; /* where there is no function */
} builtins[] = {
	{.name = "$comm", .function = comm},
	{.name = "$func", .function = func},
	{.name = "$kstack", .function = kstack},
	{.name = "$ustack", .function = ustack},
	{.name = "$stack", .function = stack},
	{.name = "$current", .function = current},
	{.name = "$retval", .function = retval},
	{.name = "$failed", .function = evaluate_failed},
	{.name = "$err", .function = evaluate_error},
	{.name = "$errno", .function = evaluate_errno},
	{.name = "$goid", .function = evaluate_goid},
	{.name = "$latency", .function = latency},
	{.name = "$value", .function = watched_value},
	{.name = "$arg*", .function = several},
	{.name = "$params", .function = several},
	{.name = "$vars", .function = several},
	{.name = "$caller", .function = evaluate_caller},
	{.name = "$pid", .number = BUILTIN_PID},
	{.name = "$tid", .number = BUILTIN_TID},
	{.name = "$ppid", .number = BUILTIN_PPID},
	{.name = "$uid", .number = BUILTIN_UID},
	{.name = "$cpu", .number = BUILTIN_CPU},
	{.name = "$cgroup", .number = BUILTIN_CGROUP},
};

struct bprobe_error *evaluate_builtin(struct evaluation *evaluation, const struct node *node,
				      struct result *result)
{
	struct suggestion suggestion = {.typed =
						arena_printf(evaluation->arena, "$%s", node->name)};
	struct bprobe_error *error;

	suggest_consider(&suggestion, "$arg1");
	for (size_t index = 0; index < COUNT_OF(builtins); index++) {
		suggest_consider(&suggestion, builtins[index].name);
		if (!same(builtins[index].name, suggestion.typed))
			continue;
		if (builtins[index].function)
			return builtins[index].function(evaluation, node->span, result);
		*result = result_of_number(expr_builtin(evaluation->arena, builtins[index].number),
					   type_integer(WORD_SIZE, false));
		return NULL;
	}
	if (same(node->name, "ret") || same(node->name, "return"))
		suggestion.best = "$retval";
	error = error_at(node->span, "there is no %s", suggestion.typed);
	return hint_at_builtin(evaluation, node,
			       suggestion.best ? offer_fetch(evaluation, suggestion.best, error)
					       : error);
}
