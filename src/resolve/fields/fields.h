/* A spec's list of fields: expansions, names, and agreement between the sites of an event. */
#pragma once

#include "resolve/expr/evaluate.h"

/* Expands $arg*, $params and $vars, and names each field. */
FALLIBLE resolve_fields(struct evaluation *evaluation, const field_syntax_vec *syntax,
			enum head_form naming, field_vec *fields);
/* An error unless both would be shown and stored alike. */
FALLIBLE check_same_fields(const field_vec *first, const field_vec *second, bool same_fetches);
