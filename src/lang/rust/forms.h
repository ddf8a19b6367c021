/* Rust's own types, and those of its standard library. */
#pragma once

#include "lang/form.h"

extern const struct view_form rust_collection_forms[], rust_holder_forms[];
