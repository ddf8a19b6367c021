/* Sites by the symbols of a file: a program, a library, a vmlinux or a module. */
#pragma once

#include "resolve/sites/search.h"

FALLIBLE find_file_sites(struct site_search *search, struct binary *binary);
/* Whether the symbols may have left something for add_copies to do. */
bool needs_debug_search(const struct site_search *search);
/* Says which clones of the function that was found the kernel's form leaves out. */
void warn_of_clones(const struct site_search *search, const symbol_vec *symbols);
/* Sets `function` and `is_clone` of a site that names_symbol chose. */
void name_function(const struct site_search *search, struct site *site);
/* Of the sites that symbols gave, drops those on the later half of a function. */
void drop_later_halves(struct site_search *search);
