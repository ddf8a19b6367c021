/* Types from the BTF of the kernel or of one module. */
#pragma once

#include "base/error.h"
#include "base/suggest.h"
#include "ir/type.h"

struct btf_types;

/* `base` is the kernel's, for a module's file; else NULL. */
FALLIBLE btf_types_open(struct arena *arena, const char *path, struct btf_types *base,
			struct btf_types **types);
/* These return NULL if there is no such name. A module's own names come first. */
const struct type *btf_types_function(struct btf_types *types, const char *name);
/* `kind` is TYPE_STRUCT, TYPE_UNION, TYPE_ENUM or TYPE_TYPEDEF. */
const struct type *btf_types_named(struct btf_types *types, enum type_kind kind, const char *name);
bool btf_types_enumerator(struct btf_types *types, const char *name, struct member *found);
void btf_types_suggest(struct btf_types *types, enum type_kind kind, struct suggestion *suggestion);
