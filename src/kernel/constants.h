/* The names that Linux's interface gives to numbers by #define, which no debug information has. */
#pragma once

#include "ir/type.h"

/* An enum that is named by its prefix, such as "O_" or "SIG"; or NULL. */
const struct type *constants_with_prefix(const char *prefix);
bool find_linux_constant(const char *name, uint64_t *value);
/* The low bits of such flags that hold one value, as O_ACCMODE does, and are not flags themselves.
 */
uint64_t mode_mask_of(const struct type *flags);
