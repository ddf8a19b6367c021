/* A kernel module's file, which can be compressed and has no addresses until it is given some. */
#include "elf/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/file.h"
#include "base/text.h"
#include "elf/compression.h"

#define UNPACKED_SIZE_MAX (2ull << 30)
#define CHUNK_SIZE (1 << 17)

static void end_stream(ZSTD_DStream **stream)
{
	ZSTD_freeDStream(*stream);
}

/*
 * Unpacks a module, since the installed libdw may know only xz and gzip. Gives a descriptor, or -1.
 */
static int unpack_zstd(int fd)
{
	GUARD(end_stream) ZSTD_DStream *stream = ZSTD_createDStream();
	AUTO_CLOSE int unpacked = memfd_create("module", MFD_CLOEXEC);
	AUTO_ARENA struct arena arena = {0};
	ZSTD_outBuffer out = {.dst = arena_alloc(&arena, CHUNK_SIZE), .size = CHUNK_SIZE};
	ZSTD_inBuffer in = {0};
	uint64_t total = 0;

	in.src = read_descriptor(&arena, fd, &in.size);
	while (in.src && total < UNPACKED_SIZE_MAX) {
		out.pos = 0;
		if (ZSTD_isError(ZSTD_decompressStream(stream, &out, &in)) ||
		    write_fully(unpacked, out.dst, out.pos) < 0)
			break;
		if (in.pos == in.size && out.pos < out.size)
			return take_descriptor(&unpacked);
		total += out.pos;
	}
	return -1;
}

static bool starts_with_magic(int fd, const char *magic)
{
	char start[4];

	return pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       !memcmp(start, magic, sizeof(start));
}

static int no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
		(void)found;
	return -1;
}

static void end_session(void *session)
{
	dwfl_end(session);
}

const char *binary_module_info(const struct binary *binary, const char *key)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(binary_section(binary, ".modinfo", &header), NULL);
	const char *at = data ? data->d_buf : NULL, *end = at ? at + data->d_size : NULL;

	for (; at && at < end; at += strnlen(at, end - at) + 1) {
		const char *entry = arena_strndup(binary->arena, at, strnlen(at, end - at));

		if (starts_with(entry, key) && entry[strlen(key)] == '=')
			return entry + strlen(key) + 1;
	}
	return NULL;
}

static const char *name_from_path(const struct binary *binary)
{
	char *name = arena_strdup(binary->arena, file_name_of(binary->path));

	name[strcspn(name, ".")] = '\0';
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static void take_sections_for_segments(struct binary *binary)
{
	size_t size = 0;
	GElf_Shdr header;

	elf_rawfile(binary->elf, &size);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    header.sh_type != SHT_NOBITS && header.sh_offset <= size &&
		    header.sh_size <= size - header.sh_offset)
			vec_push(binary->arena, &binary->segments,
				 {.p_type = PT_LOAD,
				  .p_flags = header.sh_flags & SHF_EXECINSTR ? PF_X : 0,
				  .p_offset = header.sh_offset,
				  .p_vaddr = header.sh_addr,
				  .p_filesz = header.sh_size,
				  .p_memsz = header.sh_size});
}

static int open_unpacked(const struct binary *binary)
{
	return starts_with_magic(binary->fd, "\x28\xb5\x2f\xfd")
		       ? unpack_zstd(binary->fd)
		       : fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
}

static int open_with_plain_sections(const struct binary *binary)
{
	AUTO_CLOSE int fd = open_unpacked(binary);
	Elf *elf = dwelf_elf_begin(fd);
	int copy = decompressed_copy(elf);

	elf_end(elf);
	return copy;
}

/* Takes the descriptor, and gives NULL on failure. */
static Elf *relocate(struct binary *binary, int fd, Dwfl_Module **module)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = no_other_file,
						 .section_address = dwfl_offline_section_address};
	Dwfl *session = dwfl_begin(&callbacks);

	*module = fd < 0 ? NULL : dwfl_report_offline(session, "", binary->path, fd);
	arena_defer(binary->arena, end_session, session);
	dwfl_report_end(session, NULL, NULL);
	return dwfl_module_getelf(*module, &(Dwarf_Addr){0});
}

void binary_read_as_module(struct binary *binary)
{
	Dwfl_Module *module;
	Elf *elf = relocate(binary, open_unpacked(binary), &module);
	int copy = has_zstd_sections(elf) ? open_with_plain_sections(binary) : -1;

	/* libdwfl stops relocating at a section that it cannot read. */
	if (copy >= 0)
		elf = relocate(binary, copy, &module);
	if (!elf || !gelf_getehdr(elf, &binary->header) || binary->header.e_type != ET_REL)
		return;
	binary->elf = elf;
	binary->kernel.relocated = module;
	binary->is_kernel = true;
	binary->kernel.module = binary_module_info(binary, "name") ?: name_from_path(binary);
	take_sections_for_segments(binary);
}
