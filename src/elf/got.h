/* The words through which a file's code reaches what the dynamic linker binds. */
#pragma once

#include "arch/flow.h"
#include "elf/binary.h"

struct got_entry {
	uint64_t address;
	enum {
		GOT_GLOBAL, /* the address of `name` */
		GOT_CALL,   /* the same, for calls; perhaps only after the first */
		GOT_OWN,    /* the file's own address `target` */
		GOT_IFUNC,  /* what the IFUNC resolver at `target` picks */
	} kind;
	const char *name;
	uint64_t target;
};

typedef VEC(struct got_entry) got_entry_vec;

/* Where the dynamic linker says how to reach a thread-local variable, or the file's own block. */
struct tls_entry {
	uint64_t address;
	enum tls_model {
		TLS_BY_OFFSET,	   /* from the thread pointer */
		TLS_BY_DESCRIPTOR, /* a function and its argument */
		TLS_BY_MODULE,	   /* the number of a block, and an offset in it */
	} model;
	const char *name; /* NULL for the file's own block, at `addend` */
	uint64_t addend;
};

typedef VEC(struct tls_entry) tls_entry_vec;

/* Read on first use. */
const tls_entry_vec *binary_tls_entries(struct binary *binary);
const got_entry_vec *binary_got(struct binary *binary);
const struct got_entry *binary_got_entry_at(struct binary *binary, uint64_t address);
/* The GOT entry that the code at the address only jumps through, as a PLT entry does; or NULL. */
const struct got_entry *binary_got_entry_behind(struct binary *binary, uint64_t address);
/* The GOT entry that a call or a jump goes through, directly or by way of the PLT; or NULL. */
const struct got_entry *binary_got_entry_of(struct binary *binary,
					    const struct instruction *transfer);
/* The address that a word of the file holds. A relocation there overrides it. */
uint64_t binary_pointer_at(struct binary *binary, uint64_t address);
/* Whether the dynamic linker puts the symbol's address into the file's data. */
bool binary_points_at(struct binary *binary, const char *name);
