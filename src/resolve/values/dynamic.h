/* A value whose type only the hit knows: a Go interface, or a polymorphic C++ object. */
#pragma once

#include "base/suggest.h"
#include "resolve/values/context.h"

/* One type that the value can have. `value` holds only where `test` does. */
struct dynamic_case {
	const char *name;
	const struct expr *test;
	struct value value;
	bool is_message; /* it is the text of an error, and not the error itself */
};

typedef VEC(struct dynamic_case) dynamic_case_vec;

/* A caller may replace the expressions by locals, before it asks for any case. */
struct dynamic_value {
	const struct site_context *context;
	const struct dynamic_kind *kind;
	struct value object;
	const struct type *descriptor_type;
	const struct expr *descriptor; /* the run-time type, or the vtable */
	const struct expr *subject;    /* the same, but for a Go pointer that of its target */
	const struct expr *data;       /* the interface's word, or the whole object's address */
};

struct dynamic_kind {
	/* False if the object is not of this kind. */
	bool (*read)(struct dynamic_value *dynamic);
	struct fetch (*name)(const struct dynamic_value *dynamic);
	/* Up to `count` of the program's types, the likeliest first. */
	dynamic_case_vec (*likely_cases)(const struct dynamic_value *dynamic, size_t count);
	/* The types that go by that name. All others are offered to the suggestion. */
	dynamic_case_vec (*named_cases)(const struct dynamic_value *dynamic, const char *name,
					struct suggestion *suggestion);
	/* It can be nil, and is shown as a type and a value. Else its type is one more member. */
	bool is_interface;
};

extern const struct dynamic_kind go_interface, polymorphic_object;

static inline bool is_vtable_pointer(const struct member *member)
{
	return !strncmp(member->name, "_vptr", strlen("_vptr"));
}

bool dynamic_of(const struct site_context *context, const struct value *value,
		struct dynamic_value *dynamic);
