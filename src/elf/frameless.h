/* Code that has no CFI, but is known to have its return address on top of the stack. */
#pragma once

#include "elf/binary.h"

typedef VEC(struct extent) extent_vec;

/* In order. That is the PLT, which lld does not describe, and parts of Go's functions. */
extent_vec binary_frameless_code(struct arena *arena, struct binary *binary, struct extent within);
