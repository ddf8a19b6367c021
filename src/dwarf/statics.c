#include "dwarf/statics.h"

#include "arch/flow.h"
#include "base/text.h"
#include "dwarf/debug.h"
#include "elf/cfi.h"
#include "elf/symtab.h"

symbol_refs variables_named(struct arena *arena, struct binary *binary, const char *name)
{
	symbol_refs found = {0};

	vec_each(symbol, binary_symbols(binary))
		if (symbol->kind == SYMBOL_DATA && same(symbol->name, name) &&
		    (!found.count || found.items[found.count - 1]->address != symbol->address))
			vec_push(arena, &found, symbol);
	return found;
}

/* The symbol table groups the local symbols by object file. */
static const struct symbol *by_object_file(struct binary *binary, uint64_t address,
					   const symbol_refs *candidates)
{
	const struct symbol *function = function_symbol_at(binary_symbols(binary), address);

	vec_each(each, candidates)
		if (function && function->object_file &&
		    (*each)->object_file == function->object_file)
			return *each;
	return NULL;
}

/* An object file can refer to only one symbol of a name. */
static const struct symbol *by_code(struct binary *binary, uint64_t address,
				    const symbol_refs *candidates)
{
	const struct symbol *found = NULL;
	struct instruction each;
	struct extent function;

	if (!binary_function_extent(binary, address, &function))
		return NULL;
	for (uint64_t at = function.start;
	     at < function.end && decode_instruction(binary_code(binary, at), at, &each);
	     at += each.length) {
		vec_each(candidate, candidates) {
			/* An address that is only taken can be the end of the array before it. */
			if (each.mentions != (*candidate)->address || !(each.loads || each.stores))
				continue;
			if (found && found != *candidate)
				return NULL;
			found = *candidate;
		}
	}
	return found;
}

static const struct symbol *by_debug_information(struct binary *binary, uint64_t address,
						 const symbol_refs *candidates)
{
	if (binary_debug(binary))
		vec_each(each, candidates)
			if (debug_unit_knows(binary->cache.debug, address, *each))
				return *each;
	return NULL;
}

const struct symbol *variable_seen_from(struct binary *binary, uint64_t address,
					const symbol_refs *candidates)
{
	return by_object_file(binary, address, candidates)
		       ?: by_code(binary, address, candidates)
		       ?: by_debug_information(binary, address, candidates);
}
