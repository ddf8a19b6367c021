/* The libraries that glibc's /etc/ld.so.cache lists, and the short names that people give them. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct cached_library {
	const char *name, *path;
};

typedef VEC(struct cached_library) cached_library_vec;

/* Those for this processor, in the order that the dynamic linker prefers. */
cached_library_vec read_linker_cache(struct arena *arena, const char *root);
/* Whether `name` is short for the file's name, as "libc" and "c" are for libc.so.6. */
bool is_short_for(const char *name, const char *file_name);
