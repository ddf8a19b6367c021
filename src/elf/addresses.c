/* Where a file's data is at run time, as a term that a probe can compute. */
#include "elf/binary.h"

#include "base/text.h"
#include "elf/got.h"
#include "kernel/kernel.h"

bool binary_running_address(const struct binary *binary, uint64_t address, uint64_t *running)
{
	vec_each(placement, &binary->placements) {
		if (address - placement->linked < placement->size) {
			*running = address - placement->linked + placement->running;
			return true;
		}
	}
	return false;
}

bool binary_linked_address(const struct binary *binary, uint64_t running, uint64_t *address)
{
	vec_each(placement, &binary->placements) {
		if (running - placement->running < placement->size) {
			*address = running - placement->running + placement->linked;
			return true;
		}
	}
	return false;
}

const struct term *binary_address_term(struct binary *binary, uint64_t address)
{
	const struct symbol *symbol = symbol_at(binary_symbols(binary), address);
	uint64_t start = symbol ? symbol->address : address, running = start;
	struct arena *arena = binary->arena;

	if (!binary->is_kernel && !binary_section_at(binary, address, &(GElf_Shdr){0}))
		return term_unavailable(arena, "dropped by the linker");
	/* Its name is looked up when the module comes. */
	if (symbol && binary->module && !binary->is_foreign && !module_is_loaded(binary->module))
		return term_offset(arena, term_address(arena, 0, symbol->name), address - start);
	if (binary->is_kernel && !binary->is_foreign && !binary->placements.count)
		return term_unavailable(arena, binary->module && !module_is_loaded(binary->module)
						       ? "in a module that is not loaded"
						       : "the kernel hides its addresses");
	/* The kernel's own per-CPU variables are at offsets that no placement moves. */
	if (!binary_running_address(binary, start, &running) && binary->module &&
	    !binary->is_foreign)
		return term_unavailable(arena,
					"in a part of the module whose address is not known");
	return term_offset(arena, term_address(arena, running, symbol ? symbol->name : NULL),
			   address - start);
}

const struct term *binary_global_address(struct binary *binary, const char *name)
{
	vec_each(slot, binary_slots(binary))
		if (slot->kind == SLOT_GLOBAL && same(slot->name, name))
			return term_load(binary->arena,
					 term_address(binary->arena, slot->address, NULL),
					 WORD_SIZE, SPACE_BY_ADDRESS);
	vec_each(symbol, binary_symbols(binary))
		if (symbol->is_global && symbol->kind == SYMBOL_DATA && same(symbol->name, name))
			return binary_address_term(binary, symbol->address);
	return NULL;
}
