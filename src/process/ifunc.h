/*
 * The symbol of an IFUNC is a resolver, which picks an implementation as a process starts. bprobe
 * never runs a traced file's code, so it looks at what was picked.
 */
#pragma once

#include "process/files.h"

struct implementations {
	VEC(uint64_t) addresses;
	bool are_candidates; /* the pick is not known, so these are all that the resolver names */
	bool is_elsewhere;   /* the pick is not in the file, but in the vDSO */
};

struct implementations find_implementations(struct files *files, struct binary *binary,
					    const struct symbol *resolver);
