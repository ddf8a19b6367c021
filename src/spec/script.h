/* The specs of one run, from the command line and from files, less those taken back. */
#pragma once

#include "spec/syntax.h"

struct script_line {
	/* The short reading, then the kernel's. One that the text rules out is NULL. */
	struct spec *readings[2];
	/* Why a reading does not parse, where the other does. */
	struct bprobe_error *errors[2];
	bool is_optional;	      /* `maybe`: it is left out where its place does not exist */
	struct script_line *fallback; /* `or`: the spec to try if this one does not resolve */
};

/* Both readings have the same clauses and actions. */
static inline const struct spec *spec_of_line(const struct script_line *line)
{
	return line->readings[FORM_SHORT] ?: line->readings[FORM_KERNEL];
}

struct script {
	struct arena *arena;
	VEC(struct script_line) lines;
	string_vec texts; /* as they were added, each on one line */
};

/* `origin` may be NULL. Blank lines and comments add nothing. */
FALLIBLE script_add(struct script *script, const char *text, const char *origin);
FALLIBLE script_add_file(struct script *script, const char *text, size_t length, const char *path);
