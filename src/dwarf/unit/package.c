#include "dwarf/unit/package.h"

#include <sys/mman.h>

#include "dwarf/reader.h"
#include "elf/compression.h"
#include "elf/debug_files.h"

#define SECTION_ID_COUNT 9
#define STRING_OFFSETS_ID 6
/* DWARF 5 puts a length and a version before a unit's string offsets. */
#define STRING_OFFSETS_HEADER 8

/* By the identifiers of an index's columns. Those of macros are left out. */
static const char *const gnu_sections[SECTION_ID_COUNT] = {
	[1] = "info", [3] = "abbrev", [4] = "line", [5] = "loc", [6] = "str_offsets"};
static const char *const standard_sections[SECTION_ID_COUNT] = {
	[1] = "info",	  [3] = "abbrev",      [4] = "line",
	[5] = "loclists", [6] = "str_offsets", [8] = "rnglists"};

struct index_header {
	uint32_t version, columns, units, slots;
};

struct package {
	struct binary *file;
	struct index_header header;
	const uint8_t *ids, *rows, *columns, *offsets, *sizes;
};

struct section {
	const char *name;
	struct bytes contents;
};

typedef VEC(struct section) section_vec;

static uint32_t word_at(const uint8_t *table, size_t index)
{
	uint32_t word;

	memcpy(&word, table + index * sizeof(word), sizeof(word));
	return word;
}

/* Reads the section itself: libdw takes a file with an index for one without .dwo sections. */
static struct bytes package_section(const struct package *package, const char *name,
				    const char *suffix)
{
	AUTO_ARENA struct arena arena = {0};
	GElf_Shdr header;
	Elf_Scn *section = binary_section(
		package->file, arena_printf(&arena, ".debug_%s%s", name, suffix), &header);
	const Elf_Data *data;

	if (!section || (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
		return (struct bytes){0};
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? (struct bytes){.start = data->d_buf, .size = data->d_size}
				   : (struct bytes){0};
}

static bool read_index(struct package *package, const char *name)
{
	struct bytes index = package_section(package, name, "");
	struct index_header *header = &package->header;
	uint64_t row_size;

	if (index.size < sizeof(*header))
		return false;
	memcpy(header, index.start, sizeof(*header));
	row_size = header->columns * sizeof(uint32_t);
	if ((header->version != 2 && header->version != 5) || header->columns > SECTION_ID_COUNT ||
	    sizeof(*header) + header->slots * (sizeof(uint64_t) + sizeof(uint32_t)) +
			    row_size * (1 + 2 * (uint64_t)header->units) >
		    index.size)
		return false;
	package->ids = index.start + sizeof(*header);
	package->rows = package->ids + header->slots * sizeof(uint64_t);
	package->columns = package->rows + header->slots * sizeof(uint32_t);
	package->offsets = package->columns + row_size;
	package->sizes = package->offsets + row_size * header->units;
	return true;
}

/* Rows count from 1. Gives 0 for a unit that the package lacks. */
static uint32_t row_of(const struct package *package, uint64_t id)
{
	uint32_t mask = package->header.slots - 1, slot = id & mask;

	for (uint32_t tries = 0; tries < package->header.slots; tries++) {
		uint32_t row = word_at(package->rows, slot);

		if (!row || !memcmp(package->ids + slot * sizeof(id), &id, sizeof(id)))
			return row <= package->header.units ? row : 0;
		slot = (slot + ((id >> 32 & mask) | 1)) & mask;
	}
	return 0;
}

/* The strings of a package are shared and can be huge, so each unit gets only those it names. */
static struct bytes own_strings(struct arena *arena, const struct package *package,
				struct bytes *offsets)
{
	struct bytes all = package_section(package, "str", ".dwo");
	uint8_t *renumbered = arena_copy(arena, offsets->start, offsets->size);
	AUTO_BUFFER struct buffer own = {0};

	put_char(&own, '\0');
	for (size_t at = package->header.version == 5 ? STRING_OFFSETS_HEADER : 0;
	     at + sizeof(uint32_t) <= offsets->size; at += sizeof(uint32_t)) {
		uint32_t old = word_at(renumbered + at, 0), new = own.length;

		if (old < all.size)
			put_bytes(&own, all.start + old,
				  strnlen((const char *)all.start + old, all.size - old));
		put_char(&own, '\0');
		memcpy(renumbered + at, &new, sizeof(new));
	}
	offsets->start = renumbered;
	return (struct bytes){.start = arena_copy(arena, own.bytes, own.length),
			      .size = own.length};
}

/* Empty if the index points outside the package. */
static section_vec sections_of(struct arena *arena, const struct package *package, uint32_t row)
{
	const char *const *names = package->header.version == 5 ? standard_sections : gnu_sections;
	section_vec sections = {0};

	for (size_t column = 0; column < package->header.columns; column++) {
		size_t cell = (size_t)(row - 1) * package->header.columns + column;
		uint64_t offset = word_at(package->offsets, cell);
		uint32_t id = word_at(package->columns, column);
		struct bytes whole, part = {.size = word_at(package->sizes, cell)};

		if (id >= SECTION_ID_COUNT || !names[id] || !part.size)
			continue;
		whole = package_section(package, names[id], ".dwo");
		if (offset + part.size > whole.size)
			return (section_vec){0};
		part.start = whole.start + offset;
		if (id == STRING_OFFSETS_ID)
			vec_push(arena, &sections,
				 {.name = "str", .contents = own_strings(arena, package, &part)});
		vec_push(arena, &sections, {.name = names[id], .contents = part});
	}
	return sections;
}

static bool add_section(Elf *elf, size_t name, Elf64_Word type, struct bytes contents)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = elf_newdata(section);

	if (!data)
		return false;
	*data = (Elf_Data){.d_buf = (void *)contents.start,
			   .d_size = contents.size,
			   .d_align = 1,
			   .d_version = EV_CURRENT};
	return gelf_update_shdr(section, &(GElf_Shdr){.sh_name = name, .sh_type = type});
}

static bool write_dwo(int fd, const section_vec *sections)
{
	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	Elf64_Ehdr *header = elf64_newehdr(elf);
	AUTO_BUFFER struct buffer names = {0};
	bool is_written = header;

	put_char(&names, '\0');
	vec_each(section, sections) {
		is_written &= add_section(elf, names.length, SHT_PROGBITS, section->contents);
		put_format(&names, ".debug_%s.dwo", section->name);
		put_char(&names, '\0');
	}
	if (is_written) {
		header->e_type = ET_REL;
		header->e_machine = ARCH_ELF_MACHINE;
		header->e_shstrndx = sections->count + 1;
		is_written = add_section(elf, 0, SHT_STRTAB,
					 (struct bytes){.start = (uint8_t *)names.bytes,
							.size = names.length}) &&
			     elf_update(elf, ELF_C_WRITE) > 0;
	}
	elf_end(elf);
	return is_written;
}

static FALLIBLE open_package(struct binary *file, struct package *package)
{
	TRY(decompress_zstd(&file));
	package->file = file;
	/* A type unit needs string offsets of its own, and a .dwo file has room for one table. */
	if (read_index(package, "tu_index") && package->header.units)
		return error_input("%s has type units (-fdebug-types-section), and only elfutils "
				   "0.191 or later reads those from a package",
				   file->path);
	if (!read_index(package, "cu_index"))
		return error_input("%s is damaged: it has no index of its units", file->path);
	return NULL;
}

static void look_for_package(struct debug *debug)
{
	struct binary *file = search_package(debug->binary);
	struct package *package = NEW(debug->arena, struct package, .file = 0);
	AUTO_ERROR struct bprobe_error *error = file ? open_package(file, package) : NULL;

	debug->has_sought_package = true;
	if (file && !error)
		debug->package = package;
	if (debug->package)
		vec_push(debug->arena, &debug->binary->debug_files, file);
	if (file)
		debug->package_fault =
			error ? arena_strdup(debug->arena, error->message)
			      : arena_printf(debug->arena, "%s is from another build", file->path);
}

int packaged_unit(struct debug *debug, uint64_t id)
{
	AUTO_ARENA struct arena arena = {0};
	section_vec sections;
	AUTO_CLOSE int fd = -1;
	uint32_t row;

	if (!debug->has_sought_package)
		look_for_package(debug);
	if (!debug->package || !(row = row_of(debug->package, id)))
		return -1;
	sections = sections_of(&arena, debug->package, row);
	fd = memfd_create("dwo", MFD_CLOEXEC);
	return sections.count && write_dwo(fd, &sections) ? take_descriptor(&fd) : -1;
}
