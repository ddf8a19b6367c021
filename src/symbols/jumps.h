/* Jumps into a function from outside it, as hand-written assembly has them. */
#pragma once

#include "symbols/call_frames.h"

/* Adds the code around the address to what binary_may_jump_into looks at. */
void binary_note_jumps_near(struct binary *binary, uint64_t address);
/* Whether code around `function`, or noted before, may jump into its part `inside`. */
bool binary_may_jump_into(struct binary *binary, struct extent function, struct extent inside);
