/* The numbers of reflect.Kind, which Go's DWARF and its run-time types both have. */
#pragma once

#include "ir/type.h"

enum go_kind {
	GO_BOOL = 1,
	GO_INT = 2,
	GO_FLOAT32 = 13,
	GO_FLOAT64 = 14,
	GO_INTERFACE = 20,
	GO_MAP = 21,
	GO_POINTER = 22,
	GO_SLICE = 23,
	GO_STRING = 24,
	GO_KIND_MASK = 31,
};

/* The type itself, or the typedef on the way to it, that is of that kind; or NULL. */
const struct type *go_type_of_kind(const struct type *type, enum go_kind kind);
