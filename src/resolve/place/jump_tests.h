/* What a probe on a jump computes to tell where the jump goes. */
#pragma once

#include "elf/disassembly.h"

/* NULL for a jump that is always taken, or whose condition is not in the flags. */
const struct expr *jump_is_taken(struct arena *arena, const struct instruction *jump);
/* Of a jump through a register or memory. */
const struct expr *jump_destination(struct arena *arena, const struct instruction *jump);
/* Whether `destination` is in that part of the jump's own file. */
const struct expr *leads_into(struct arena *arena, const struct expr *destination,
			      struct extent part);
/*
 * Whether `destination` is that address of another file, wherever it is loaded; NULL if unknowable.
 */
const struct expr *leads_to_file(struct arena *arena, const struct expr *destination,
				 struct binary *binary, uint64_t address);
/* Whether the jump looks like the one of a switch. Only the probe knows for sure. */
bool is_table_jump(const struct disassembly *code, const struct instruction *jump);
