/* A program, a library, a vmlinux or a kernel module, on disk. */
#pragma once

#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "base/error.h"
#include "base/table.h"
#include "elf/contents.h"
#include "elf/symbol.h"
#include "ir/expr.h"

/* Where the user says that debug files and sources are. */
struct search_paths {
	string_vec debug_directories, source_directories;
};

struct extent {
	uint64_t start, end;
};

static inline bool extent_holds(struct extent extent, uint64_t address)
{
	return address >= extent.start && address < extent.end;
}

struct build_id {
	const uint8_t *bytes;
	size_t size;
};

/* A part of the kernel or of a module, and where it runs. */
struct running_part {
	uint64_t linked, size, running;
};

/* What has been read from a file so far. Each member belongs to the source file beside it. */
struct binary_cache {
	symbol_vec symbols, *exports; /* symtab.c */
	symbol_vec thread_symbols;
	bool has_symbols;
	bool is_go, knows_is_go; /* pclntab.c */
	uint64_t go_text;	 /* where Go's table of functions counts from */
	struct usdt_notes *usdt; /* usdt.c */
	struct fde_index *fdes;	 /* cfi.c */
	Dwarf_CFI *frames;
	struct table unwind_rules;
	struct table go_rules;		   /* go_rules.c */
	struct got *got;		   /* got.c */
	struct jumps *jumps;		   /* jumps.c */
	struct table disassemblies;	   /* disassembly.c */
	struct references *references;	   /* references.c */
	struct debug_search *debug_search; /* debug_files.c */
	struct debug *debug;		   /* dwarf/unit/open.c */
	bool lacks_debug;
	struct table sources; /* dwarf/line/source.c: a path to its lines */
};

/* For a vmlinux or a module. */
struct kernel_file {
	bool is_foreign;	/* it is not of the build that runs */
	const char *module;	/* the name of a module */
	Dwfl_Module *relocated; /* a module, with addresses that libdwfl made up */
	VEC(struct running_part) running_parts;
};

struct binary {
	struct arena *arena;
	const char *path;  /* as its process sees it */
	const char *root;  /* what to put before such a path to open it from here */
	bool in_container; /* that root is not ours, and nothing in the file may lead out of it */
	int fd;		   /* probes go on this very file, whatever happens to the path */
	struct stat status;
	/* A process that maps the original of this overlayfs copy, which was not found; or 0. */
	pid_t unreached_user;

	Elf *elf; /* NULL for a file that is not ELF */
	struct contents *contents;
	GElf_Ehdr header;
	VEC(GElf_Phdr) segments;
	GElf_Phdr thread_segment; /* all zero if it has no thread-local variables */
	uint64_t frame_index;	  /* the address of .eh_frame_hdr, or 0 */
	const char *interpreter;  /* the dynamic linker that it names, or NULL */

	const struct search_paths *paths;   /* may be NULL */
	VEC(struct binary *) debug_files;   /* those that have been opened for it */
	VEC(struct contents *) split_files; /* the .dwo files, which libdw opens */

	bool is_kernel;
	struct kernel_file kernel;
	struct binary_cache cache;
};

/* Takes the descriptor over. */
FALLIBLE binary_open(struct arena *arena, int fd, const char *path, struct binary **binary);
/* Copies the file and its debug files into memory, so that they can be read after a rewrite. */
void binary_keep(struct binary *binary);
/* False once the file or one of its debug files reads differently than when it was opened. */
bool binary_is_intact(const struct binary *binary);
bool binary_is_32_bit(const struct binary *binary);
/* An error unless it is a 64-bit file for this processor. */
FALLIBLE binary_require_native(const struct binary *binary);
/* The same, and unless it is an executable or a shared object. */
FALLIBLE binary_require_elf(const struct binary *binary);

Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header);
/* The section that is loaded at the address. */
bool binary_section_at(const struct binary *binary, uint64_t address, GElf_Shdr *header);
const char *binary_section_name(const struct binary *binary, const GElf_Shdr *header);

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);
/* A page that is mapped as code can start before its segment, in the end of another. */
bool binary_address_of_code_page(const struct binary *binary, uint64_t offset, uint64_t *address);
/* What the file holds for these addresses. */
bool binary_read(const struct binary *binary, uint64_t address, void *bytes, size_t size);
/* From the address to the end of its segment; empty unless that is executable. */
struct code binary_code(const struct binary *binary, uint64_t address);

/* The strings of the dynamic section's entries with this tag, such as DT_NEEDED. */
string_vec binary_dynamic_strings(const struct binary *binary, int64_t tag);
bool binary_is_library(const struct binary *binary);

/* Empty if the file has none. An empty build id equals nothing. */
struct build_id binary_build_id(const struct binary *binary);
bool build_id_equal(struct build_id left, struct build_id right);
const char *build_id_text(struct arena *arena, struct build_id id);

/* Leaves a file that is no module as it was. */
void binary_read_as_module(struct binary *binary);
/* An entry of a module's .modinfo, or NULL. */
const char *binary_module_info(const struct binary *binary, const char *key);
