#include "symbols/slots.h"

#include "arch/flow.h"
#include "symbols/call_frames.h"

struct slots {
	slot_vec all;
	struct table by_address;
};

static struct extent section_extent(const struct binary *binary, const char *name)
{
	GElf_Shdr header;

	return binary_section(binary, name, &header)
		       ? (struct extent){header.sh_addr, header.sh_addr + header.sh_size}
		       : (struct extent){0};
}

static void read_relocations(struct binary *binary, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Scn *table = elf_getscn(binary->elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	struct extent own = section_extent(binary, ".got");
	GElf_Shdr table_header = {0};
	GElf_Rela relocation;
	GElf_Sym symbol;

	gelf_getshdr(table, &table_header);
	for (int index = 0; relocations && gelf_getrela(relocations, index, &relocation); index++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		struct slot slot = {relocation.r_offset, SLOT_OWN, NULL, relocation.r_addend};

		if (type == ARCH_RELOCATION_INDIRECT) {
			slot.kind = SLOT_INDIRECT;
		} else if (type == ARCH_RELOCATION_GLOBAL || type == ARCH_RELOCATION_CALL) {
			slot.kind = type == ARCH_RELOCATION_CALL ? SLOT_CALL : SLOT_GLOBAL;
			if (!symbols ||
			    !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
				continue;
			slot.name =
				elf_strptr(binary->elf, table_header.sh_link, symbol.st_name) ?: "";
		} else if (type != ARCH_RELOCATION_RELATIVE || !extent_holds(own, slot.address)) {
			continue;
		}
		vec_push(binary->arena, &binary->slots->all, slot);
	}
}

const slot_vec *binary_slots(struct binary *binary)
{
	GElf_Shdr header;

	if (binary->slots)
		return &binary->slots->all;
	binary->slots = NEW_ARRAY(binary->arena, struct slots, 1);
	for (Elf_Scn *section = NULL;
	     !binary->is_kernel && (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			read_relocations(binary, section, &header);
	return &binary->slots->all;
}

const struct slot *binary_slot_at(struct binary *binary, uint64_t address)
{
	const slot_vec *all = binary_slots(binary);

	if (!binary->slots->by_address.entries)
		vec_each(slot, all)
			*table_slot(binary->arena, &binary->slots->by_address, &slot->address,
				    sizeof(slot->address)) = slot;
	return table_get(&binary->slots->by_address, &address, sizeof(address));
}

const struct slot *binary_slot_behind(struct binary *binary, uint64_t address)
{
	struct instruction first;

	if (decode_instruction(binary_code(binary, address), address, &first) && first.is_padding)
		address += first.length;
	if (!decode_instruction(binary_code(binary, address), address, &first) ||
	    !first.is_indirect || first.flow == FLOW_CALL)
		return NULL;
	return binary_slot_at(binary, first.mentions);
}

const struct slot *binary_slot_of(struct binary *binary, const struct instruction *transfer)
{
	return transfer->is_indirect ? binary_slot_at(binary, transfer->mentions)
				     : binary_slot_behind(binary, transfer->target);
}
