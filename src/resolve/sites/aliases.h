/* Symbols that stand for other code: IFUNCs, old versions, and the variants of a constructor. */
#pragma once

#include "resolve/sites/search.h"

FALLIBLE add_ifunc(struct site_search *search, struct binary *binary,
		   const struct symbol *indirect);
/* Whether each of its calls goes on to another symbol of the same name, and would count twice. */
bool forwards_to_variant(struct binary *binary, const struct symbol *symbol);
