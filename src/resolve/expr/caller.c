/* $caller: the return address of the call that a hit is in, shown as the name of its function. */
#include "base/text.h"
#include "elf/cfi.h"
#include "elf/pclntab.h"
#include "elf/symtab.h"
#include "ir/shorthand.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/declared.h"

/* The stack's first frame is the probe's own. */
static const struct expr *second_frame(struct arena *arena, enum fetch_kind kind,
				       const struct expr *offset)
{
	return NEW(arena, struct expr, .kind = EXPR_FRAME, .number = 1,
		   .fetch = NEW(arena, struct fetch, .kind = kind, .size = 2, .expr = offset));
}

static const struct expr *user_return_address(struct arena *arena, const struct site *site)
{
	const struct unwind_rule *rule =
		binary_unwind_rule(site->target.binary, site->target.address);
	uint64_t offset = 0;

	if (binary_return_place(site->target.binary, site->target.address, &offset) ||
	    site->target.at_entry)
		return second_frame(arena, FETCH_USER_STACK, expr_constant(arena, offset));
	if (is_frame_pointer_rule(rule) && !rule->cfa.is_loaded)
		return second_frame(arena, FETCH_USER_STACK, NULL);
	return expr_unavailable(arena, "the unwind tables do not say where the return address is");
}

/*
 * With a link register, the kernel walks frame records, and so skips the caller of a function that
 * has none at that moment. The CFI says where this function's record is.
 */
static const struct expr *if_frame_is_own(struct evaluation *evaluation, const struct expr *unwound)
{
	const struct point *point = site_point(evaluation->resolver, evaluation->site);
	const struct expr *record = point ? point_frame_record(point) : NULL;
	struct arena *arena = evaluation->arena;

	if (!record)
		return expr_unavailable(arena, "nothing shows that the function has a frame here");
	return PROVIDED(EQUAL(expr_register(arena, REGISTER_FRAME_POINTER), record), unwound,
			"the function has not set its frame pointer yet");
}

/*
 * At an entry, a kernel that unwinds by frame pointers skips the caller. So this takes the word on
 * the stack, and asks the unwinder only if a tracer has replaced that.
 */
static const struct expr *kernel_return_address(struct evaluation *evaluation)
{
	static const char *const trampolines[] = {KERNEL_RETURN_TRAMPOLINES};
	struct arena *arena = evaluation->arena;
	const struct expr *unwound = second_frame(arena, FETCH_KERNEL_STACK, NULL);
	const struct expr *word = HAS_LINK_REGISTER
					  ? expr_register(arena, REGISTER_LINK)
					  : expr_load(arena, expr_register(arena, REGISTER_SP),
						      WORD_SIZE, SPACE_KERNEL),
			  *address = word;

	if (!evaluation->site->target.at_entry)
		return HAS_LINK_REGISTER ? if_frame_is_own(evaluation, unwound) : unwound;
	if (HAS_LINK_REGISTER)
		unwound = expr_unavailable(arena, "a return probe has replaced it");
	for (size_t index = 0; index < COUNT_OF(trampolines); index++) {
		const struct symbol *symbol =
			kernel_symbol_named(&evaluation->resolver->kernel, trampolines[index]);

		if (symbol)
			address = expr_choice(
				arena, expr_alu_constant(arena, ALU_EQUAL, word, symbol->address),
				unwound, address);
	}
	return address;
}

static const struct expr *return_address(struct evaluation *evaluation)
{
	const struct site *site = evaluation->site;
	const struct point *point = site->is_return ? NULL : site_point(evaluation->resolver, site);
	const struct expr *here = expr_register(evaluation->arena, REGISTER_IP);

	if (site->is_return)
		return here;
	/* An inlined copy was called by the function whose code it is in. */
	if (point && point->is_inlined && !(site->target.at_entry && !site->match.point))
		return expr_offset(evaluation->arena, here, is_user_site(site));
	if (!is_user_site(site))
		return kernel_return_address(evaluation);
	return expr_offset(evaluation->arena, user_return_address(evaluation->arena, site),
			   is_injected_by_go(site->target.symbol));
}

/* Shows the function that holds the byte before the address. */
static struct result function_before(struct evaluation *evaluation, const struct expr *address)
{
	struct arena *arena = evaluation->arena;
	struct field *field =
		NEW(arena, struct field, .type_name = "function",
		    .display = {.kind = DISPLAY_NUMBER, .style = STYLE_CALLER, .bits = 64});

	add_fetch(arena, field, (struct fetch){.kind = FETCH_NUMBER, .expr = address});
	if (!is_kernel_code(evaluation->site))
		add_exec_id_fetch(arena, field);
	return (struct result){.field = field};
}

struct bprobe_error *evaluate_caller(struct evaluation *evaluation, struct span span,
				     struct result *result)
{
	if (is_sampled(evaluation->site))
		return error_hint(
			error_at(span, "only the stack shows the caller of a sampled function"),
			"use $ustack or $kstack, with --depth 2");
	if (!is_instruction(evaluation->site))
		return error_hint(error_at(span, "a tracepoint is no call, so it has no caller"),
				  "did you mean '$kstack'?");
	*result = function_before(evaluation, return_address(evaluation));
	return NULL;
}

/* A sample fires before its instruction. On some processors, a watchpoint fires after. */
struct result sampled_function(struct evaluation *evaluation)
{
	return function_before(
		evaluation,
		expr_offset(evaluation->arena, expr_register(evaluation->arena, REGISTER_IP),
			    WATCHES_BEFORE_ACCESS || !evaluation->site->target.sampling.watched));
}

struct bprobe_error *test_caller(struct evaluation *evaluation, const struct node *node,
				 const struct result *caller, const char *name,
				 const struct expr **test)
{
	struct arena *arena = evaluation->arena;
	struct binary *binary = evaluation->site->target.binary;
	struct name_pattern pattern = name_pattern(arena, name, node->operation == OPERATION_MATCH);
	const struct expr *address = fetched_number(arena, caller->field->fetches.items);
	size_t matches = 0;

	/* A glob could also match in the other files of the process, whose places are not known. */
	if (binary && (pattern.is_glob || caller->field->fetches.items->time == FETCH_AT_MARK))
		return error_hint(
			error_at(node->span, "a program's callers are only named afterwards"),
			"== works for $caller and a function of the probed file");
	if (!binary)
		TRY(kernel_load_symbols(&evaluation->resolver->kernel));
	*test = expr_constant(arena, 0);
	vec_each(symbol, binary ? binary_symbols(binary) : &evaluation->resolver->kernel.symbols) {
		if (symbol->kind != SYMBOL_FUNCTION ||
		    !(pattern_matches_symbol(&pattern, symbol->name) ||
		      (starts_with(symbol->name, name) &&
		       symbol_source_length(symbol->name) == strlen(name))))
			continue;
		if (++matches > SPECIALISED_INSN_COUNT)
			return error_at(node->right->span, "this matches more than %d functions",
					SPECIALISED_INSN_COUNT);
		*test = expr_alu(
			arena, ALU_EITHER, *test,
			expr_within(arena,
				    expr_alu(arena, ALU_SUBTRACT, address,
					     expr_address(arena, symbol->address, symbol->name)),
				    1, symbol->size));
	}
	if (matches)
		return NULL;
	return error_hint(error_at(node->right->span, "%s has no function '%s'",
				   binary ? binary->path : "the kernel", name),
			  "a filter knows only those; `=> count() by $caller` shows all callers");
}
