#include "elf/go_code.h"

#include "base/text.h"
#include "elf/pclntab.h"
#include "elf/symtab.h"

/* Every Go symbol has its package and a dot in front. In C, only compilers' suffixes have dots. */
static const char *go_name_at(struct binary *binary, uint64_t address)
{
	const struct symbol *symbol =
		binary_is_go(binary) ? function_symbol_at(binary_symbols(binary), address) : NULL;

	return symbol && memchr(symbol->name, '.', symbol_source_length(symbol->name)) &&
			       !symbol_is_cold(symbol->name)
		       ? symbol->name
		       : NULL;
}

bool is_go_code(struct binary *binary, uint64_t address)
{
	return go_name_at(binary, address);
}

bool has_go_registers(struct binary *binary, uint64_t address)
{
	const char *name = go_name_at(binary, address);

	return name && !ends_with(name, ".abi0") &&
	       (has_pclntab(binary) || binary_has_symbol(binary, "runtime.morestack.abi0"));
}
