#include "elf/got.h"

#include "arch/flow.h"

/* A word that the dynamic linker sets to an address in the file itself. */
struct pointer {
	uint64_t address, target;
};

struct got {
	got_entry_vec all;
	tls_entry_vec tls;
	struct table by_address;
	VEC(struct pointer) pointers;
	bool has_sorted_pointers;
	struct table pointed_at; /* the names whose addresses are put into data */
};

static struct extent section_extent(const struct binary *binary, const char *name)
{
	GElf_Shdr header;

	return binary_section(binary, name, &header)
		       ? (struct extent){.start = header.sh_addr,
					 .end = header.sh_addr + header.sh_size}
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
		struct got_entry got_entry = {.address = relocation.r_offset,
					      .kind = GOT_OWN,
					      .name = NULL,
					      .target = relocation.r_addend};

		if (type == ARCH_RELOCATION_RELATIVE)
			vec_push(binary->arena, &binary->cache.got->pointers,
				 {.address = got_entry.address, .target = got_entry.target});
		if (symbols && GELF_R_SYM(relocation.r_info) &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			got_entry.name =
				elf_strptr(binary->elf, table_header.sh_link, symbol.st_name) ?: "";
		if (type == ARCH_RELOCATION_ABSOLUTE && got_entry.name)
			*table_name_slot(binary->arena, &binary->cache.got->pointed_at,
					 got_entry.name) = binary;
		if (IS_ONE_OF(type, ARCH_RELOCATION_TLS_OFFSET, ARCH_RELOCATION_TLS_DESCRIPTOR,
			      ARCH_RELOCATION_TLS_MODULE))
			vec_push(binary->arena, &binary->cache.got->tls,
				 {.address = got_entry.address,
				  .model = type == ARCH_RELOCATION_TLS_OFFSET	? TLS_BY_OFFSET
					   : type == ARCH_RELOCATION_TLS_MODULE ? TLS_BY_MODULE
										: TLS_BY_DESCRIPTOR,
				  .name = got_entry.name,
				  .addend = relocation.r_addend});
		if (type == ARCH_RELOCATION_IFUNC)
			got_entry.kind = GOT_IFUNC;
		else if (got_entry.name &&
			 (type == ARCH_RELOCATION_GLOBAL || type == ARCH_RELOCATION_CALL))
			got_entry.kind = type == ARCH_RELOCATION_CALL ? GOT_CALL : GOT_GLOBAL;
		else if (type != ARCH_RELOCATION_RELATIVE || !extent_holds(own, got_entry.address))
			continue;
		vec_push(binary->arena, &binary->cache.got->all, got_entry);
	}
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct pointer *)left)->address,
		       ((const struct pointer *)right)->address);
}

const got_entry_vec *binary_got(struct binary *binary)
{
	GElf_Shdr header;

	if (binary->cache.got)
		return &binary->cache.got->all;
	binary->cache.got = NEW_ARRAY(binary->arena, struct got, 1);
	for (Elf_Scn *section = NULL;
	     !binary->is_kernel && (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			read_relocations(binary, section, &header);
	return &binary->cache.got->all;
}

const tls_entry_vec *binary_tls_entries(struct binary *binary)
{
	binary_got(binary);
	return &binary->cache.got->tls;
}

uint64_t binary_pointer_at(struct binary *binary, uint64_t address)
{
	const struct pointer *pointer = NULL;
	struct got *got;
	uint64_t word = 0;

	if (!binary_read(binary, address, &word, sizeof(word)))
		return 0;
	binary_got(binary);
	got = binary->cache.got;
	if (!got->has_sorted_pointers)
		vec_sort(&got->pointers, by_address);
	got->has_sorted_pointers = true;
	if (got->pointers.count)
		pointer = bsearch(&(struct pointer){.address = address}, got->pointers.items,
				  got->pointers.count, sizeof(*pointer), by_address);
	/* Under a relocation, a linker may leave any word: Go's has the offset from a symbol there.
	 */
	return pointer ? pointer->target : word;
}

bool binary_points_at(struct binary *binary, const char *name)
{
	binary_got(binary);
	return table_get_name(&binary->cache.got->pointed_at, name);
}

const struct got_entry *binary_got_entry_at(struct binary *binary, uint64_t address)
{
	const got_entry_vec *all = binary_got(binary);

	if (!binary->cache.got->by_address.entries)
		vec_each(got_entry, all)
			*table_slot(binary->arena, &binary->cache.got->by_address,
				    &got_entry->address, sizeof(got_entry->address)) = got_entry;
	return table_get(&binary->cache.got->by_address, &address, sizeof(address));
}

const struct got_entry *binary_got_entry_behind(struct binary *binary, uint64_t address)
{
	uint64_t slot = stub_slot(binary_code(binary, address), address);

	return slot ? binary_got_entry_at(binary, slot) : NULL;
}

const struct got_entry *binary_got_entry_of(struct binary *binary,
					    const struct instruction *transfer)
{
	return transfer->is_indirect ? binary_got_entry_at(binary, transfer->mentions)
				     : binary_got_entry_behind(binary, transfer->target);
}
