/* Where the arguments of a USDT probe are, from the assembler operands in its note. */
#pragma once

#include "resolve/resolver.h"

/* An operand that a probe cannot read gives an unavailable value, which says why. */
struct value usdt_argument(struct resolver *resolver, const struct site *site, size_t index);
