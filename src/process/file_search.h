/* Finds the files that a path or a short name such as "libc" means to the traced process. */
#pragma once

#include "process/files.h"

/* For "libc" or "bash": the mapped files, else a program or the libraries in the linker's cache. */
binary_vec files_find_all(struct files *files, const char *name);
/* The first of those, or NULL. */
struct binary *files_find(struct files *files, const char *name);
/* For a name that finds nothing: a similar one that finds a file, or NULL. */
const char *files_suggest(struct files *files, const char *name);
/* Adds the files that had this one's path earlier or later, and that processes in scope run. */
void files_add_versions(struct files *files, const struct binary *binary, binary_vec *list);
/* A regular file. With a traced process, an absolute path is that process's own. */
FALLIBLE files_open_path(struct files *files, const char *path, struct binary **binary);
