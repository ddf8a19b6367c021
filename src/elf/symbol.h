/* A table of symbols, of the kernel or of a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_IFUNC,
	SYMBOL_DATA
};

struct symbol {
	const char *name;
	const char *owner; /* a kernel symbol's module, or an ELF symbol's version; may be NULL */
	uint64_t address, size;
	uint32_t order; /* among aliases, the lowest names the address */
	enum symbol_kind kind;
	bool is_global;	      /* in a file; not known for the running kernel */
	bool is_exported;     /* other files can call it */
	bool is_old_version;  /* only programs that were linked long ago call it */
	uint32_t object_file; /* equal for the statics of one object file; 0 if unknown */
};

typedef VEC(struct symbol) symbol_vec;
typedef VEC(const struct symbol *) symbol_refs;

/* By address, then order. */
void symbols_sort(symbol_vec *symbols);
/* The sorted table's symbol that holds the address, or NULL. */
const struct symbol *symbol_at(const symbol_vec *symbols, uint64_t address);
/* The same, past any label that is no function. */
const struct symbol *function_symbol_at(const symbol_vec *symbols, uint64_t address);
/* A part that the compiler moved out of a function: it is jumped to, never called. */
bool symbol_is_cold(const char *name);
/* The length of its name in the source: 3 for foo.isra.0. */
size_t symbol_source_length(const char *name);
/* A copy whose parameters need not be where the source's prototype would put them. */
bool symbol_is_clone(const char *name);
/* The later half of a function, which the first half calls unless it returns early. */
bool symbol_is_part(const char *name);
bool symbol_may_drop_result(const char *name);
/* The bytes that the kernel keeps free before a function, which have a name too. */
bool symbol_is_padding(const char *name);
