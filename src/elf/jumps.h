/* Jumps into a function from outside it, as hand-written assembly has them. */
#pragma once

#include "elf/cfi.h"

/* Whether a jump, a symbol or an address that is taken may lead into that part of the function. */
bool binary_may_jump_into(struct binary *binary, struct extent function, struct extent inside);
