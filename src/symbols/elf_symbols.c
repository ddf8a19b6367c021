/* The symbol tables of an ELF file. */
#include "symbols/binary.h"

#include <sys/param.h>

#define VERSION_INDEX_MASK 0x7fff

struct versions {
	Elf_Data *indexes;
	string_vec names; /* by index */
};

static void read_version_names(struct arena *arena, Elf *elf, Elf_Scn *section,
			       const GElf_Shdr *header, string_vec *names)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Verdef version;
	GElf_Verdaux first;

	for (size_t at = 0; data && at < data->d_size && gelf_getverdef(data, (int)at, &version) &&
			    gelf_getverdaux(data, (int)(at + version.vd_aux), &first);
	     at += version.vd_next) {
		while (names->count <= version.vd_ndx)
			vec_push(arena, names, NULL);
		if (!(version.vd_flags & VER_FLG_BASE))
			names->items[version.vd_ndx] =
				elf_strptr(elf, header->sh_link, first.vda_name);
		if (!version.vd_next)
			break;
	}
}

static struct versions read_versions(struct arena *arena, Elf *elf)
{
	struct versions versions = {0};
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_GNU_versym)
			versions.indexes = elf_getdata(section, NULL);
		else if (header.sh_type == SHT_GNU_verdef)
			read_version_names(arena, elf, section, &header, &versions.names);
	}
	return versions;
}

static const char *version_of(const struct versions *versions, int index)
{
	GElf_Versym version;

	if (!versions->indexes || !gelf_getversym(versions->indexes, index, &version))
		return NULL;
	version &= VERSION_INDEX_MASK;
	return version < versions->names.count ? versions->names.items[version] : NULL;
}

/* Of aliases, the one that people know: exported, and with the fewest underscores in front. */
static uint32_t alias_order(const GElf_Sym *entry, const char *name)
{
	return (GELF_ST_BIND(entry->st_info) == STB_LOCAL) << 24 |
	       MIN(strspn(name, "_"), 255) << 16 | MIN(strlen(name), 0xffff);
}

static void add_symbol(struct binary *binary, const GElf_Sym *entry, const char *name,
		       const char *version)
{
	int type = GELF_ST_TYPE(entry->st_info);
	const char *at = strchr(name, '@');

	if (!*name || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT && type != STT_NOTYPE))
		return;
	if (at) {
		version = at + strspn(at, "@");
		name = arena_strndup(binary->arena, name, at - name);
	}
	vec_push(binary->arena, &binary->symbols,
		 {name, version, entry->st_value, entry->st_size, alias_order(entry, name),
		  type == STT_FUNC	  ? SYMBOL_FUNCTION
		  : type == STT_GNU_IFUNC ? SYMBOL_INDIRECT_FUNCTION
					  : SYMBOL_DATA});
}

void binary_add_symbols(struct binary *binary, Elf *elf)
{
	struct versions versions = read_versions(binary->arena, elf);
	GElf_Shdr header;
	GElf_Sym entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		data = elf_getdata(section, NULL);
		for (int index = 1; data && gelf_getsym(data, index, &entry); index++)
			add_symbol(binary, &entry,
				   elf_strptr(elf, header.sh_link, entry.st_name) ?: "",
				   header.sh_type == SHT_DYNSYM ? version_of(&versions, index)
								: NULL);
	}
	symbols_sort(&binary->symbols);
}

const symbol_vec *binary_symbols(struct binary *binary)
{
	if (!binary->has_symbols && binary->elf)
		binary_add_symbols(binary, binary->elf);
	binary->has_symbols = true;
	return &binary->symbols;
}
