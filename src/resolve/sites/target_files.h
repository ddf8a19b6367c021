/* A target that names several files, as "libssl" does libssl.so.1.1 and libssl.so.3. */
#pragma once

#include "resolve/sites/search.h"

typedef struct bprobe_error *file_finder(struct site_search *search, struct binary *binary);

/* `first` is what find_target_binary gave. */
binary_vec target_files(struct resolver *resolver, const struct place *place, struct binary *first);
/* Fails only if the place is in none of them. */
FALLIBLE search_target_files(struct site_search *search, struct binary *first, file_finder *find);
/* Whether the file's symbols have a function that the place names. */
bool defines_place(const struct site_search *search, struct binary *binary);
/* For the target `*`: the files of the traced processes whose definition of the function is in use.
 */
FALLIBLE search_traced_files(struct site_search *search, file_finder *find);
