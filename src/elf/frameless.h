/* Code that has no CFI, but is known to have its return address where a call leaves it. */
#pragma once

#include "elf/binary.h"

typedef VEC(struct extent) extent_vec;

/*
 * In order. That is the PLT, which lld does not describe, parts of Go's functions, and parts of a
 * small file with no CFI, such as some kernels' vDSO.
 */
extent_vec binary_frameless_code(struct arena *arena, struct binary *binary, struct extent within);
