#include "dwarf/location/addresses.h"

#include "base/text.h"
#include "elf/binary.h"
#include "elf/got.h"
#include "elf/symtab.h"
#include "elf/tls.h"
#include "kernel/kernel.h"

bool binary_running_address(const struct binary *binary, uint64_t address, uint64_t *running)
{
	vec_each(placement, &binary->kernel.running_parts) {
		if (address - placement->linked < placement->size) {
			*running = address - placement->linked + placement->running;
			return true;
		}
	}
	return false;
}

bool binary_linked_address(const struct binary *binary, uint64_t running, uint64_t *address)
{
	vec_each(placement, &binary->kernel.running_parts) {
		if (running - placement->running < placement->size) {
			*address = running - placement->running + placement->linked;
			return true;
		}
	}
	return false;
}

const struct expr *binary_address_expr(struct binary *binary, uint64_t address)
{
	const struct symbol *symbol = symbol_at(binary_symbols(binary), address);
	uint64_t start = symbol ? symbol->address : address, running = start;
	struct arena *arena = binary->arena;

	if (!binary->is_kernel && !binary_section_at(binary, address, &(GElf_Shdr){0}))
		return expr_unavailable(arena, "dropped by the linker");
	/* The module is not loaded, so the symbol is looked up by name when it loads. */
	if (symbol && binary->kernel.module && !binary->kernel.is_foreign &&
	    !module_is_loaded(binary->kernel.module))
		return expr_offset(arena, expr_address(arena, 0, symbol->name), address - start);
	if (binary->is_kernel && !binary->kernel.is_foreign && !binary->kernel.running_parts.count)
		return expr_unavailable(
			arena, binary->kernel.module && !module_is_loaded(binary->kernel.module)
				       ? "in a module that is not loaded"
				       : "the kernel hides its addresses");
	/* The kernel's own per-CPU variables are at offsets that no placement moves. */
	if (!binary_running_address(binary, start, &running) && binary->kernel.module &&
	    !binary->kernel.is_foreign)
		return expr_unavailable(arena,
					"in a part of the module whose address is not known");
	return expr_offset(arena, expr_address(arena, running, symbol ? symbol->name : NULL),
			   address - start);
}

const struct expr *binary_global_address(struct binary *binary, const char *name)
{
	vec_each(slot, binary_got(binary))
		if (slot->kind == GOT_GLOBAL && same(slot->name, name))
			return expr_load(binary->arena,
					 expr_address(binary->arena, slot->address, NULL),
					 WORD_SIZE, SPACE_BY_ADDRESS);
	vec_each(symbol, binary_symbols(binary))
		if (symbol->is_global && symbol->kind == SYMBOL_DATA && same(symbol->name, name))
			return binary_address_expr(binary, symbol->address);
	vec_each(symbol, binary_thread_symbols(binary))
		if (symbol->is_global && same(symbol->name, name))
			return binary_tls_address(binary, symbol->address);
	return binary_bound_tls_address(binary, name);
}
