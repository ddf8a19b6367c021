/* Types that share a name and differ, as C allows across source files. */
#pragma once

#include "ir/type.h"

/* Adds a definition, unless one with its layout is there. `where` reads as in "at a.c:3". */
void add_namesake(struct arena *arena, namesake_vec *namesakes, const struct type *type,
		  const char *where);
/* The first namesake, which lists the others; NULL if there is none. */
const struct type *one_of_namesakes(struct arena *arena, const namesake_vec *namesakes);
/*
 * NULL if the type is in no doubt. Else it takes the first definition that has the member, which
 * may be NULL, and gives a sentence for the user on what was taken and left.
 */
const char *choose_namesake(struct arena *arena, const struct type **type, const char *member);
