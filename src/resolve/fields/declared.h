/* A field without a type of its own is shown as it was declared, a struct member by member. */
#pragma once

#include "resolve/model.h"

/* Captures a value by its declared type alone. */
FALLIBLE capture_declared(struct arena *arena, const struct value *value, struct field *field);
/* The text of a Go, Rust or C++ string. */
struct fetch string_fetch(struct arena *arena, const struct value *value);
size_t add_fetch(struct arena *arena, struct field *field, struct fetch fetch);
void add_exec_id_fetch(struct arena *arena, struct field *field);
