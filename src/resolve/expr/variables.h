/* The names that a site knows: its variables, and the types and constants around it. */
#pragma once

#include "resolve/resolver.h"

#define CLONE_REASON "the function is a clone, and there is no debug information"

/* Where the site is in the source; NULL without debug information. */
const struct point *site_point(struct resolver *resolver, const struct site *site);
/* Why the site's file has no usable debug information, or NULL. */
FALLIBLE site_lacks_debug(struct resolver *resolver, const struct site *site);
/* The type of the site's function, or NULL. */
const struct type *site_prototype(struct resolver *resolver, const struct site *site);
/* False if they are not known. At a return, their values are those of the entry. */
bool site_parameters(struct resolver *resolver, const struct site *site, variable_vec *parameters);
/* The parameters and the locals. */
bool site_variables(struct resolver *resolver, const struct site *site, variable_vec *variables);
/* A local, a parameter or a global. */
bool site_find_variable(struct resolver *resolver, const struct site *site, const char *name,
			struct value *value);
/* As they are at the function's return. None for a function in another language. */
variable_vec site_go_results(struct resolver *resolver, const struct site *site);
/* Where the function's result is, at its return. See point_result. */
struct value site_result(struct resolver *resolver, const struct site *site, bool *is_inferred);
/* For a name that was not found: an error if that is because it has several meanings. */
FALLIBLE site_check_unambiguous(struct resolver *resolver, const struct site *site,
				const char *name, struct span span);
/* Explains why `name` is no variable here. */
NEVER_NULL FALLIBLE site_unknown_variable(struct resolver *resolver, const struct site *site,
					  const char *name, struct span span);
/* The address of a symbol of the site's file, or of the kernel. */
FALLIBLE site_symbol_address(struct resolver *resolver, const struct site *site, const char *name,
			     const struct expr **address);

/* `kind` is TYPE_STRUCT, TYPE_UNION, TYPE_ENUM or TYPE_TYPEDEF. NULL if there is none. */
const struct type *site_find_type(struct resolver *resolver, const struct site *site,
				  enum type_kind kind, const char *name);
/* Where the type's name has several definitions, takes one by the member, if any, and says so. */
void settle_type(struct resolver *resolver, const struct type **type, const char *member);
void site_suggest_type(struct resolver *resolver, const struct site *site, enum type_kind kind,
		       struct suggestion *suggestion);
bool site_find_enumerator(struct resolver *resolver, const struct site *site, const char *name,
			  struct member *found);
