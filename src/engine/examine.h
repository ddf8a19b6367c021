/* What `doctor` reports. */
#pragma once

#include "base/vec.h"

/* One thing that bprobe can use, as this kernel and these privileges have it. */
struct finding {
	const char *name;
	bool works;
	const char *detail;
	const char *cost, *remedy; /* of its absence */
};

typedef VEC(struct finding) finding_vec;

/* Tries each feature without probing anything. */
finding_vec examine_system(struct arena *arena);
