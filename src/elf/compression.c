/*
 * libelf reads zstd only from 0.189 on, and only if it was built so. It gets a copy of the file in
 * memory, with the sections decompressed at its end.
 */
#include "elf/compression.h"

#include <sys/mman.h>
#include <zstd.h>

#include "base/file.h"

/* ELFCOMPRESS_ZSTD, which is newer than elf.h. */
#define COMPRESSED_BY_ZSTD 2
#define SECTION_ALIGNMENT 16
/* zstd cannot compress better than this, so a header that claims more is damaged. */
#define RATIO_MAX (1u << 15)

static bool is_zstd(Elf_Scn *section, GElf_Shdr *header, GElf_Chdr *compression)
{
	return gelf_getshdr(section, header) && header->sh_flags & SHF_COMPRESSED &&
	       gelf_getchdr(section, compression) && compression->ch_type == COMPRESSED_BY_ZSTD;
}

bool has_zstd_sections(Elf *elf)
{
	if (gelf_getclass(elf) != ELFCLASS64)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (is_zstd(section, &(GElf_Shdr){0}, &(GElf_Chdr){0}))
			return true;
	return false;
}

/* Appends the section's contents to the copy, and makes `header` describe them. */
static bool append_contents(int copy, Elf_Scn *section, GElf_Shdr *header,
			    const GElf_Chdr *compression)
{
	const Elf_Data *packed = elf_rawdata(section, NULL);
	off_t end = lseek(copy, 0, SEEK_END);
	size_t size = compression->ch_size;
	AUTO_FREE void *contents = NULL;

	if (!packed || packed->d_size < sizeof(Elf64_Chdr) || size / RATIO_MAX > packed->d_size ||
	    !(contents = malloc(size + 1)) ||
	    ZSTD_decompress(contents, size, (const char *)packed->d_buf + sizeof(Elf64_Chdr),
			    packed->d_size - sizeof(Elf64_Chdr)) != size)
		return false;
	header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	header->sh_offset = lseek(copy, -end & (SECTION_ALIGNMENT - 1), SEEK_END);
	header->sh_size = size;
	header->sh_addralign = 1;
	return !write_fully(copy, contents, size);
}

int decompressed_copy(Elf *elf)
{
	AUTO_CLOSE int copy = memfd_create("debug", MFD_CLOEXEC);
	size_t size = 0;
	const char *image = elf_rawfile(elf, &size);
	GElf_Chdr compression;
	GElf_Shdr header;
	GElf_Ehdr file;

	if (copy < 0 || !gelf_getehdr(elf, &file) || write_fully(copy, image, size))
		return -1;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (is_zstd(section, &header, &compression) &&
		    (!append_contents(copy, section, &header, &compression) ||
		     pwrite(copy, &header, sizeof(header),
			    (off_t)(file.e_shoff + elf_ndxscn(section) * sizeof(header))) < 0))
			return -1;
	return take_descriptor(&copy);
}

struct bprobe_error *decompress_zstd(struct binary **file)
{
	const struct binary *packed = *file;
	int copy;

	if (!has_zstd_sections(packed->elf))
		return NULL;
	copy = decompressed_copy(packed->elf);
	if (copy < 0)
		return error_input("the debug information in %s cannot be decompressed: it is "
				   "damaged, or memory is short",
				   packed->path);
	return binary_open(packed->arena, copy, packed->path, file);
}
