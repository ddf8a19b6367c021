/* One model of C types, whether they come from BTF, DWARF or a tracepoint's format. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/vec.h"

/* Damaged debug information can make a type contain itself. */
#define TYPE_VISIT_MAX 4096

struct expr;

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_FLOAT,
	TYPE_ENUM,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_FUNCTION,
	TYPE_TYPEDEF,
	TYPE_QUALIFIED, /* its name is "const" or "volatile" */
};

/* A member of a struct, a parameter of a function, or a constant of an enum. */
struct member {
	const char *name; /* NULL if anonymous */
	const struct type *type;
	uint64_t bit_offset;
	unsigned bits; /* of a bitfield; else 0 */
	uint64_t value;
	const struct type *owner; /* the struct, or the base class, that a visit found it in */
	bool is_embedded;	  /* in Go, so that its own members count as the struct's */
	bool is_default;	  /* the variant that any other discriminant stands for */
};

typedef VEC(struct member) member_vec;

struct namesake {
	const struct type *type;
	const char *where;
};

typedef VEC(struct namesake) namesake_vec;

enum language_id {
	LANGUAGE_C, /* and C++ */
	LANGUAGE_GO,
	LANGUAGE_RUST,
	LANGUAGE_COUNT,
};

struct type {
	enum type_kind kind;
	const char *name;
	uint64_t size;	    /* not for typedefs, qualifiers and arrays: use type_size */
	uint64_t alignment; /* only where the source states one */
	uint64_t count;	    /* an array's elements; 0 if unknown */
	bool is_signed;
	bool is_character;
	bool has_odd_encoding; /* a float that is not float, double or long double */
	bool is_variadic;
	bool is_incomplete;
	bool is_reference;   /* a pointer that C++ follows unasked */
	bool is_raw;	     /* Rust's *const or *mut */
	bool owns_target;    /* Rust's Box */
	bool is_uninhabited; /* a Rust enum without variants */
	bool is_presumed; /* a class that is only declared, with the members that its ABI fixes */
	unsigned runtime_kind; /* Go's reflect.Kind, or 0 */
	enum language_id language;
	bool has_own_convention;   /* a vector or C++ class, not passed as its members suggest */
	bool is_passed_by_address; /* a C++ class that cannot be copied bit by bit */
	const struct type *target; /* the pointee, element, result or aliased type */
	const struct expr *dynamic_count; /* of a variable-length array, at one point */

	/* Members are read on first use, or one pointer would pull in the whole kernel. */
	member_vec members;
	member_vec virtual_bases; /* `value` is how far before the vtable their offset is kept */
	member_vec
		arguments;   /* of a template, each a type or a value; of a Go map, its two types */
	member_vec variants; /* of a Rust enum with data. `value` is the discriminant's */
	struct member discriminant; /* it has no type if there is no choice */
	namesake_vec namesakes;	    /* if it was found by a name that has several definitions */
	/* Its crate or first namespace, which takes a search; or NULL. */
	const char *(*outermost_scope)(const struct type *type);
	void (*load_members)(struct type *type);
	void *source;
	uint64_t source_id;
};

extern const struct type type_void;
const struct type *type_integer(unsigned size, bool is_signed);
/* The types that need no debug information: int, unsigned long, u32, size_t and so on. */
const struct type *type_builtin(const char *name);
const struct type *type_pointer_to(struct arena *arena, const struct type *target);
const struct type *type_array_of(struct arena *arena, const struct type *element, uint64_t count);

/* Without typedefs and qualifiers. */
const struct type *type_plain(const struct type *type);
/* The plain type within any number of arrays. */
const struct type *innermost_element(const struct type *type);
uint64_t type_size(const struct type *type);
const member_vec *type_members(const struct type *type);
bool type_is(const struct type *type, enum type_kind kind);
bool type_is_composite(const struct type *type);
/* An integer, an enum or a pointer. */
bool type_is_number(const struct type *type);
/* size_t or ssize_t. */
bool type_is_size(const struct type *type);
bool type_is_text_array(const struct type *type);
/* wchar_t, char16_t or char32_t. */
bool type_is_wide_character(const struct type *type);
bool type_has_variants(const struct type *type);
/* Whether the type, or a typedef on the way to it, has that name. */
bool type_is_named(const struct type *type, const char *name);
/* NULL if the template has no such argument, or it is no type. */
const struct type *type_argument(const struct type *type, size_t index);
uint64_t type_alignment(const struct type *type);

/* Calls `visit` for each named member, also within anonymous ones, until it returns true. */
bool type_visit_members(const struct type *type, bool (*visit)(const struct member *, void *),
			void *context);
/* `name` can be Base::name. */
bool type_find_member(const struct type *type, const char *name, struct member *found);

/* Moves `name` past "struct", "union" or "enum", and gives that kind; else TYPE_VOID. */
enum type_kind take_type_tag(const char **name);
/* As C declares `name`, which may be NULL. */
void put_declaration(struct buffer *buffer, const struct type *type, const char *name);
const char *type_text(struct arena *arena, const struct type *type);
