/* The kernel's tracepoints, and the fields that their format files describe. */
#pragma once

#include "base/error.h"
#include "kernel/kernel.h"

enum tracepoint_storage {
	STORED_IN_PLACE,
	STORED_AT_OFFSET,	   /* __data_loc: the field holds a length and an offset */
	STORED_AT_RELATIVE_OFFSET, /* __rel_loc: that offset counts from the field's end */
};

struct tracepoint_field {
	const char *name;
	const struct type *type;
	uint64_t offset;
	enum tracepoint_storage storage;
};

struct tracepoint {
	const char *system, *name;
	long id;
	VEC(struct tracepoint_field) fields; /* without the common_ ones */
};

typedef VEC(struct tracepoint) tracepoint_vec;

/* Both are globs. Only the names are filled in, in order. */
FALLIBLE tracepoints_find(struct arena *arena, const char *system, const char *name,
			  tracepoint_vec *found);
FALLIBLE tracepoint_read_format(struct kernel *kernel, struct tracepoint *tracepoint);
/* A function type with the raw arguments as its parameters, or NULL. */
const struct type *tracepoint_prototype(struct kernel *kernel, const struct tracepoint *tracepoint);
