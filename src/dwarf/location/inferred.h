/* Results that C's convention does not place. The function's own code has to show where they are.
 */
#pragma once

#include "dwarf/reader.h"

struct value rust_result(const struct point *point, const struct type *type);
/* Of a C++ class of which GCC's DWARF does not say whether it can be copied bit by bit. */
struct value class_result(const struct point *point, const struct type *type);
