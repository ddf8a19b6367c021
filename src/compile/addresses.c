/* The address of a symbol, which differs from process to process and from load to load. */
#include "compile/emitter.h"

#include <inttypes.h>

#include "base/text.h"
#include "kernel/module_names.h"

static bool has_twin(const struct kernel *kernel, const struct wanted_symbol *wanted)
{
	vec_each(other, &kernel->symbols)
		if (other->owner && other->address != wanted->address &&
		    same(other->name, wanted->name) && same(other->owner, wanted->module))
			return true;
	return false;
}

/* In a module that is yet to come, its own symbol wins over the kernel's of that name. */
static bool find_in_module(const struct emitter *emitter, const struct expr *expr,
			   struct wanted_symbol *wanted)
{
	struct kernel *kernel = emitter->compiled->kernel;
	const struct symbol *symbol =
		kernel && expr->name ? kernel_symbol_at(kernel, expr->number) : NULL;
	const char *owner = symbol ? symbol->owner : NULL;

	if (emitter->site->target.is_deferred && expr->name) {
		*wanted = (struct wanted_symbol){.module = emitter->site->target.module,
						 .name = expr->name,
						 .address = owner ? 0 : expr->number,
						 .fallback = owner ? 0 : expr->number};
		return true;
	}
	*wanted = (struct wanted_symbol){
		.module = owner, .name = expr->name, .address = expr->number};
	/* No later load has this name, so the address ends with the load that it is from. */
	if (owner && (symbol->address != expr->number || has_twin(kernel, wanted)))
		wanted->name =
			arena_printf(emitter->arena, "%s@%" PRIx64, expr->name, expr->number);
	return owner;
}

void emit_symbol_address(struct emitter *emitter, const struct expr *expr, unsigned vreg)
{
	struct wanted_symbol wanted;

	if (emitter->site->target.sampling.load_bias) {
		emit_expr(emitter,
			  expr_offset(emitter->arena, emitter->site->target.sampling.load_bias,
				      expr->number),
			  vreg);
	} else if (reads_program(emitter->site)) {
		emit_user_address(emitter, expr->number, vreg);
	} else if (find_in_module(emitter, expr, &wanted)) {
		vec_push(emitter->arena, &emitter->compiled->module_symbols, wanted);
		emit_insn(emitter,
			  (struct insn){.code = OP_MODULE_SYMBOL,
					.vreg = vreg,
					.operand = module_symbol_key(wanted.module, wanted.name)});
	} else {
		emit_insn(emitter,
			  (struct insn){.code = expr->number ? OP_CONSTANT : OP_UNAVAILABLE,
					.vreg = vreg,
					.operand = expr->number});
	}
}
