/* From the syntax of specs to their model. Needs no privilege beyond reading the files. */
#pragma once

#include "resolve/model.h"
#include "spec/script.h"
#include "symbols/images.h"

/* Which tasks count, beyond the traced processes. Each list is empty or a choice. */
struct task_scope {
	VEC(uint64_t) tids, uids, cgroups;
	string_vec comms;
};

struct resolver {
	struct arena *arena;
	const struct notices *notices;
	struct kernel kernel;
	struct files files;
	struct images images;
	struct table points; /* of the sites that were found without one */
	bool no_inlines;
	struct task_scope scope;
	string_vec excluded; /* globs of functions to leave out */
};

FALLIBLE resolve_script(struct resolver *resolver, const struct script *script,
			struct model *model);
