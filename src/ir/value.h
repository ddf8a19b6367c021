/* A typed location: where a C object is at a site, and how to get at its parts. */
#pragma once

#include "ir/expr.h"
#include "ir/type.h"

enum value_place {
	VALUE_IN_EXPR,	 /* the expression is its bits; those above its size are junk */
	VALUE_IN_MEMORY, /* the expression is its address */
	VALUE_IN_PIECES,
};

struct value {
	const struct type *type; /* NULL for a raw word */
	enum value_place place;
	const struct expr *expr;
	enum address_space space;
	unsigned first_bit, bits; /* of a bitfield; else both 0. In memory, first_bit < 8 */
	const struct piece *pieces;
	size_t piece_count;
	const struct value *pointee;  /* of a pointer that was optimised away, if that is known */
	const struct value *at_entry; /* what it was saved from, for a return probe */
};

/* Bits of the object that no piece covers are unavailable. */
struct piece {
	uint64_t bit_offset, bits;
	struct value value; /* untyped, and not in pieces itself */
};

struct value value_in_expr(const struct type *type, const struct expr *expr);
/* The space is that of the site: by address in the kernel, user memory in a program. */
struct value value_in_memory(const struct type *type, const struct expr *address);
struct value value_unavailable(struct arena *arena, const struct type *type, const char *reason);
/* The member or element at `bit_offset`. `bits` is a bitfield's width, or 0. */
struct value value_part(struct arena *arena, const struct value *whole, const struct type *type,
			uint64_t bit_offset, unsigned bits);
/* What a pointer points to. */
struct value value_target(struct arena *arena, const struct value *pointer);
/* The value's first eight bytes at most, extended as its type says. */
const struct expr *value_number(struct arena *arena, const struct value *value);
/* For a return probe: registers and the stack are read at the function's entry. */
struct value value_at_entry(struct arena *arena, const struct value *value);
/* The value where the test holds, and `otherwise` in each of its parts where it does not. */
struct value value_if(struct arena *arena, const struct expr *test, const struct value *value,
		      const struct expr *otherwise);
/* In bytes. Only a variable-length array's is no constant. */
const struct expr *size_expr(struct arena *arena, const struct type *type);
/* Why no part of the value can be read, or NULL. */
const char *value_unavailable_reason(const struct value *value);
bool value_is_whole(const struct value *value);
/* Whether the value is in memory, at an address that does not depend on the frame. */
bool value_is_static(const struct value *value);

/* By the calling convention: at the entry of a function of this type, and at its return. */
struct value convention_argument(struct arena *arena, const struct type *function, size_t index);
/* Whether the caller passes the address of a copy, as C++ does for a class with a destructor. */
bool convention_passes_address(const struct type *type);
/* The same, or because C's convention passes a copy of so large a type by its address. */
bool convention_is_indirect(const struct type *type);
/* Whether a struct goes in vector registers only because it has nothing but floats of one kind. */
bool convention_is_homogeneous(const struct type *type);
/* Whether compilers differ on how the type is passed, or its debug information cannot tell. */
bool convention_is_in_doubt(const struct type *type);
/* By its size and members alone. */
bool convention_returns_in_memory(const struct type *type);
struct value convention_result_in_memory(struct arena *arena, const struct type *type);
struct value convention_result(struct arena *arena, const struct type *function);
/* An argument of a function without a known prototype, where each is taken for a word. */
struct value convention_word(struct arena *arena, size_t index);
