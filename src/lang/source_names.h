/* The source names of C++ and Rust functions, and the ways in which people write them. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"

static inline bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* These two return an unmangled symbol unchanged. A suffix such as .cold stays. */
/* db::run */
const char *source_name(struct arena *arena, const char *symbol);
/* db::run(int) */
const char *source_signature(struct arena *arena, const char *symbol);
/* Takes the name that a C++ type has at run time: 6Circle. */
void put_type_name(struct buffer *out, const char *mangled, size_t length);
/* Whether it is one of the several symbols that a constructor or a destructor has. */
bool is_constructor_or_destructor(const char *symbol);

struct name_pattern {
	const char *text;	/* as it was typed */
	const char *name;	/* without the parameters, in the one spelling that is compared */
	const char *parameters; /* NULL if any will do */
	const char *leaf;	/* the function's own identifier, or NULL if that is not certain */
	bool is_glob;
	bool is_loose; /* outer namespaces, and a method's const, may be left out */
};

struct name_pattern name_pattern(struct arena *arena, const char *text, bool is_glob);
/* By the symbol itself, or by its name in the source. */
bool pattern_matches_symbol(const struct name_pattern *pattern, const char *symbol);
/* For a function whose parameters are not known. */
bool pattern_matches_name(const struct name_pattern *pattern, const char *name);
/* A quick test: false if neither a symbol nor a name that matches can look like this. */
bool pattern_may_match(const struct name_pattern *pattern, const char *text);
