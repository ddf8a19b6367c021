/* What `lines`, `vars` and `list` show. Nothing here is going to be probed. */
#pragma once

#include "resolve/resolver.h"

struct listed_line {
	unsigned number;  /* in the file */
	const char *text; /* NULL without the source */
	bool has_code;
};

/* A function, or a file. */
struct listing {
	const char *file, *function;
	unsigned first_line; /* of the function, from which its lines count */
	VEC(struct listed_line) lines;
};

typedef VEC(struct listing) listing_vec;

/* A line in the place is where the listing starts; a pattern leaves only its matches. */
FALLIBLE browse_lines(struct resolver *resolver, struct place *place, listing_vec *listings);

struct site_scope {
	const struct site *site;
	const struct point *point; /* NULL where BTF tells the parameters */
	variable_vec variables;
	size_t parameter_count; /* they come first */
	size_t result_count;	/* of a Go function; they come last, as its return has them */
};

typedef VEC(struct site_scope) site_scope_vec;

FALLIBLE browse_variables(struct resolver *resolver, const struct place *place,
			  site_scope_vec *scopes);

/* Whether the text is "[TARGET:]struct NAME", or the same for a union, an enum or a typedef. */
bool names_a_type(const char *text);
FALLIBLE browse_type(struct resolver *resolver, const char *text, const struct type **type);
