#include "resolve/place/bindings.h"

#include "base/text.h"
#include "elf/symtab.h"
#include "process/ifunc.h"
#include "process/mapped_files.h"

static void add_definition(struct resolver *resolver, struct binary *binary,
			   const struct symbol *symbol, binding_vec *bindings)
{
	struct implementations found = {0};

	if (symbol->kind == SYMBOL_IFUNC)
		found = find_implementations(&resolver->files, binary, symbol);
	else
		vec_push(resolver->arena, &found.addresses, symbol->address);
	vec_each(address, &found.addresses)
		vec_push(resolver->arena, bindings, {.binary = binary, .address = *address});
}

static void add_definitions(struct resolver *resolver, struct binary *binary, const char *name,
			    binding_vec *bindings)
{
	vec_each(symbol, binary_exports(binary))
		if (symbol->kind != SYMBOL_DATA && *symbol->name == *name &&
		    same(symbol->name, name))
			add_definition(resolver, binary, symbol, bindings);
}

/* A resolver can have the name of a plain function too, and in a stripped file none at all. */
static void add_picks(struct resolver *resolver, struct binary *binary, uint64_t address,
		      binding_vec *bindings)
{
	struct symbol picker = {.name = "", .address = address, .kind = SYMBOL_IFUNC};

	vec_each(symbol, binary_exports(binary))
		if (symbol->address == address && symbol->kind == SYMBOL_IFUNC)
			picker = *symbol;
	add_definition(resolver, binary, &picker, bindings);
}

const binding_vec *find_bindings(struct resolver *resolver, struct binary *binary,
				 const struct got_entry *slot)
{
	binding_vec **known = (binding_vec **)table_slot(resolver->arena, &resolver->bindings,
							 (const void *)&slot, sizeof(void *));
	binding_vec *bindings = *known;

	if (bindings)
		return bindings;
	bindings = *known = NEW_ARRAY(resolver->arena, binding_vec, 1);
	if (slot->kind == GOT_IFUNC)
		add_picks(resolver, binary, slot->target, bindings);
	else
		vec_each(file, files_beside(&resolver->files, binary))
			add_definitions(resolver, *file, slot->name, bindings);
	return bindings;
}
