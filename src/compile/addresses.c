/* The address of a symbol, which differs from process to process and from load to load. */
#include "compile/emitter.h"

#include "base/text.h"
#include "kernel/module_names.h"

static bool has_twin(const struct kernel *kernel, const struct symbol *symbol)
{
	vec_each(other, &kernel->symbols)
		if (other->owner && other->address != symbol->address &&
		    same(other->name, symbol->name) && same(other->owner, symbol->owner))
			return true;
	return false;
}

/* In a module that is yet to come, its own symbol wins over the kernel's of that name. */
static bool find_in_module(const struct emitter *emitter, const struct term *term,
			   struct wanted_symbol *wanted)
{
	struct kernel *kernel = emitter->compiled->kernel;
	const struct symbol *symbol =
		kernel && term->name ? kernel_symbol_at(kernel, term->number) : NULL;
	const char *owner = symbol ? symbol->owner : NULL;

	if (emitter->site->is_deferred && term->name) {
		*wanted = (struct wanted_symbol){.module = emitter->site->module,
						 .name = term->name,
						 .address = owner ? 0 : term->number,
						 .fallback = owner ? 0 : term->number};
		return true;
	}
	*wanted = (struct wanted_symbol){
		.module = owner, .name = term->name, .address = term->number};
	return owner && symbol->address == term->number && !has_twin(kernel, symbol);
}

void emit_symbol_address(struct emitter *emitter, const struct term *term, unsigned slot)
{
	struct wanted_symbol wanted;

	if (emitter->site->kind == SITE_USER) {
		emit_user_address(emitter, term->number, slot);
	} else if (find_in_module(emitter, term, &wanted)) {
		vec_push(emitter->arena, &emitter->compiled->module_symbols, wanted);
		emit_op(emitter,
			(struct op){.code = OP_MODULE_SYMBOL,
				    .slot = slot,
				    .operand = module_symbol_key(wanted.module, wanted.name)});
	} else {
		emit_op(emitter, (struct op){.code = term->number ? OP_CONSTANT : OP_UNAVAILABLE,
					     .slot = slot,
					     .operand = term->number});
	}
}
