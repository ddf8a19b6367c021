/*
 * A uretprobe replaces a return address. A program dies, or goes astray, if an unwinder meets that,
 * or if a call on another stack makes the kernel take this one for abandoned. The function's own
 * calls can bring that about, and so can a signal handler, between any two instructions. So both
 * the function and its process have to be shown safe. Each of these returns why not, or NULL.
 */
#pragma once

#include "resolve/resolver.h"

const char *function_hazard(struct resolver *resolver, const struct site *site);
const char *process_hazard(struct resolver *resolver, const struct site *site);
