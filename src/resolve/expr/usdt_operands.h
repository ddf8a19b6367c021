/* Where the arguments of a USDT probe are, from the assembler operands in its note. */
#pragma once

#include "elf/usdt.h"
#include "ir/value.h"

/* An operand that a probe cannot read gives an unavailable value, which says why. */
struct value usdt_argument(struct binary *binary, const struct usdt_note *note, size_t index);
