/* The text of source files. */
#pragma once

#include "elf/binary.h"

/* `path` is where the compiler read it. Line N is item N - 1. */
FALLIBLE source_read(struct binary *binary, const char *path, string_vec *lines);
/* Whether the glob matches the whole line, when white space is left out of both. */
bool source_line_matches(const char *pattern, const char *line);
/* Blanks comments and literals. `closer` ends the one that the line starts in, or is NULL. */
void keep_code(char *text, const char **closer);
