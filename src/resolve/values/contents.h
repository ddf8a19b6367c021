/* Shows a value as its programmer thinks of it, by a walk that writes a stream at each hit. */
#pragma once

#include "resolve/values/context.h"

/* Whether the value would show more than its own bytes do. */
bool has_contents(const struct site_context *context, const struct type *type);
/* Whether its members or its bytes would show nothing at all, as for a Rust enum. */
bool has_only_contents(const struct type *type);
/* Adds the fetch. What is too deep or too large to compile is marked as cut at each hit. */
struct display_type capture_contents(const struct site_context *context, const struct value *value,
				     struct field *field);
/* A pointer that stands for its target: a reference of C++ or Rust. */
bool is_borrowed(const struct type *type);
