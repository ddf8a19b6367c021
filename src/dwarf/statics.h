/* Variables that share a symbol's name, as the statics of several source files can. */
#pragma once

#include "elf/binary.h"

/* One for each address. */
symbol_refs variables_named(struct arena *arena, struct binary *binary, const char *name);
/* The one that the name means in the object file of the code at the address; NULL without proof. */
const struct symbol *variable_seen_from(struct binary *binary, uint64_t address,
					const symbol_refs *candidates);
