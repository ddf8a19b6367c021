/* A field without a type of its own is shown as it was declared, a struct member by member. */
#pragma once

#include "resolve/values/context.h"

/* Captures a value by its declared type alone. A container shows its members, or its contents. */
FALLIBLE capture_declared(const struct site_context *context, const struct value *value,
			  bool shows_contents, struct field *field);
/* The text of a Go, Rust or C++ string. */
struct fetch string_fetch(struct arena *arena, const struct value *value);
void add_exec_id_fetch(struct arena *arena, struct field *field);
