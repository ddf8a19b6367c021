/* A program or a library on disk. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "base/error.h"
#include "symbols/symbol.h"

struct binary {
	struct arena *arena;
	const char *path; /* as its process sees it */
	const char *root; /* what to put before such a path to open it from here */
	int fd;		  /* probes go on this very file, whatever happens to the path */
	struct stat status;
	Elf *elf; /* NULL for a file that is not ELF */
	GElf_Ehdr header;
	VEC(GElf_Phdr) segments;
	symbol_vec symbols;
	bool has_symbols;
	struct usdt_notes *usdt;
};

/* Takes the descriptor over. */
FALLIBLE binary_open(struct arena *arena, int fd, const char *path, struct binary **binary);
/* An error unless it is an executable or shared object for this processor. */
FALLIBLE binary_require_elf(const struct binary *binary);

/* Sorted. Read on first use. */
const symbol_vec *binary_symbols(struct binary *binary);
/* Adds the symbol tables of `elf`, which is the file itself or one with its debug information. */
void binary_add_symbols(struct binary *binary, Elf *elf);
Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header);

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);
/* From the address to the end of its segment; empty unless that is executable. */
struct code binary_code(const struct binary *binary, uint64_t address);

/* The strings of the dynamic section's entries with this tag, such as DT_NEEDED. */
string_vec binary_dynamic_strings(const struct binary *binary, int64_t tag);
bool binary_is_go(const struct binary *binary);
