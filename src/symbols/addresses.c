/* Where a file's data is at run time, as a term that a probe can compute. */
#include "symbols/binary.h"

#include "base/text.h"
#include "symbols/kernel.h"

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

static bool find_slot_in(const struct binary *binary, Elf_Scn *section, const GElf_Shdr *header,
			 const char *name, uint64_t *slot)
{
	Elf_Scn *table = elf_getscn(binary->elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr table_header;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!relocations || !symbols || !gelf_getshdr(table, &table_header))
		return false;
	for (int index = 0; gelf_getrela(relocations, index, &relocation); index++) {
		*slot = relocation.r_offset;
		if (GELF_R_TYPE(relocation.r_info) == ARCH_RELOCATION_GLOBAL &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
		    same(elf_strptr(binary->elf, table_header.sh_link, symbol.st_name), name))
			return true;
	}
	return false;
}

/* Where the dynamic linker writes the address that it has bound the name to. */
static bool find_slot(const struct binary *binary, const char *name, uint64_t *slot)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     !binary->is_kernel && (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC &&
		    find_slot_in(binary, section, &header, name, slot))
			return true;
	return false;
}

const struct term *binary_global_address(struct binary *binary, const char *name)
{
	uint64_t slot;

	if (find_slot(binary, name, &slot))
		return term_load(binary->arena, term_address(binary->arena, slot, NULL), WORD_SIZE,
				 SPACE_BY_ADDRESS);
	vec_each(symbol, binary_symbols(binary))
		if (symbol->is_global && symbol->kind == SYMBOL_DATA && same(symbol->name, name))
			return binary_address_term(binary, symbol->address);
	return NULL;
}
