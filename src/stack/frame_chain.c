/*
 * A function without a frame pointer makes the walk skip its caller, or end. BPF cannot tell, but
 * the function's unwind rule does.
 */
#include "stack/frame_chain.h"

#include "base/text.h"
#include "elf/pclntab.h"
#include "stack/file_frames.h"
#include "stack/locator.h"

/* Code without unwind rules, such as Go's and a JIT's, is assumed to have a frame pointer. */
static bool has_frame_pointer(const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_UNDESCRIBED || is_frame_pointer_rule(rule);
}

/* The C library has no frame pointers on most systems, and its start-up code is no loss. */
static bool is_first_function(const char *symbol)
{
	static const char *const globs[] = {"main",
					    "libc_start_*main",
					    "start_thread",
					    "runtime.goexit*",
					    "runtime.mstart*",
					    "runtime.rt0_go*",
					    NULL};

	return symbol && is_symbol_among(symbol, globs);
}

/* At a probe in a function, BPF reads the direct caller from the stack itself. */
static bool has_direct_caller(const struct item *item)
{
	const struct fetch *fetch = &item->field->fetches.items[item->display->fetch];
	const struct site *site = item->record->site;

	/* A pinned set does not store the expression. */
	return fetch->expr || (fetch->time == FETCH_NOW && is_user_site(site) && !site->is_return);
}

/* `callee` is the symbol of the frame before. The walk has then skipped this frame's caller. */
static bool was_interrupted_without_frame(struct locator *locator, struct stack stack, size_t index,
					  const char *callee)
{
	return is_injected_by_go(callee) &&
	       is_frameless(locate_address(locator, stack_address(stack, index) & ~FRAME_IS_EXACT));
}

bool end_at_go_start(struct symbolizer *symbolizer, const struct item *item, struct stack *stack)
{
	static const char *const starts[] = {"runtime.mstart", "runtime.mstart.abi0", NULL};
	struct locator locator = locator_for(symbolizer, item);
	const char *symbol = NULL;

	for (size_t index = 0; index < stack->depth; index++) {
		if (was_interrupted_without_frame(&locator, *stack, index, symbol)) {
			stack->depth = index + 1;
			return false;
		}
		symbol = frame_of_symbol(symbolizer,
					 locate_address(&locator, address_within(*stack, index)))
				 .symbol;
		if (symbol && is_symbol_among(symbol, starts))
			stack->depth = index + 1;
	}
	return is_first_function(symbol) && starts_with(symbol, "runtime.");
}

bool is_whole_chain(struct symbolizer *symbolizer, const struct item *item, struct stack stack)
{
	struct locator locator = locator_for(symbolizer, item);
	const char *symbol = NULL;

	for (size_t index = 0; index < stack.depth; index++) {
		uint64_t address = address_within(stack, index);
		const struct unwind_rule *rule = locate_rule(&locator, address);

		if (index + 1 == symbolizer->depth || rule->kind == UNWIND_OUTERMOST)
			return true;
		if (was_interrupted_without_frame(&locator, stack, index, symbol))
			return false;
		symbol = frame_of_symbol(symbolizer, locate_address(&locator, address)).symbol;
		if (is_first_function(symbol))
			return true;
		if (!has_frame_pointer(rule) && (index || !has_direct_caller(item)))
			return false;
	}
	/* A kernel thread has no user stack. */
	return !stack.depth;
}
