/* The functions that the dynamic linker can put into an entry of the GOT. */
#pragma once

#include "elf/got.h"
#include "resolve/resolver.h"

struct binding {
	struct binary *binary;
	uint64_t address;
};

typedef VEC(struct binding) binding_vec;

/* As far as the files that are known show; a process can have others. */
const binding_vec *find_bindings(struct resolver *resolver, struct binary *binary,
				 const struct got_entry *slot);
