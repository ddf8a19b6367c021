/* Finds what a mistyped name was meant to be. */
#pragma once

#include "base/error.h"

struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

void suggest_consider(struct suggestion *suggestion, const char *candidate);
/* Adds "did you mean" to the error, if a candidate came close. */
NEVER_NULL FALLIBLE error_suggest(struct bprobe_error *error, const struct suggestion *suggestion);
