/* The specs of one run, from the command line and from files, less those taken back. */
#pragma once

#include "spec/syntax.h"

struct script_line {
	/* The short reading, then the kernel's. One that the text rules out is NULL. */
	struct spec *readings[2];
	/* Why a reading does not parse, where the other does. */
	struct bprobe_error *errors[2];
};

struct script {
	struct arena *arena;
	VEC(struct script_line) lines;
};

/* `origin` may be NULL. Blank lines and comments add nothing. */
FALLIBLE script_add(struct script *script, const char *text, const char *origin);
FALLIBLE script_add_file(struct script *script, const char *text, size_t length, const char *path);
