/* The strings, slices and vectors of Go, Rust and C++: a struct with a pointer and a length. */
#pragma once

#include "ir/value.h"

struct sequence {
	struct value start, length;
};

bool type_is_sequence(const struct type *type);
bool type_is_string(const struct type *type);
/* For a value of such a type. */
struct sequence sequence_of(struct arena *arena, const struct value *value);
