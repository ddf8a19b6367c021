/*
 * How to compute a 64-bit number at a hit. Registers, BTF, DWARF and USDT operands all become
 * expressions, so no later stage knows where a location came from. The constructors fold constants.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"
#include "base/buffer.h"
#include "bpf/abi/insn.h"

enum expr_kind {
	EXPR_CONSTANT,
	EXPR_UNAVAILABLE, /* `name` says why */
	EXPR_CONTEXT,	  /* register or raw argument `number` */
	EXPR_BUILTIN,
	EXPR_ADDRESS, /* `number` as the site's file was linked; for the kernel, as it runs */
	EXPR_LOAD,    /* `bits` / 8 bytes at left, zero-extended */
	EXPR_BITS,    /* `bits` bits of left, from bit `number` */
	EXPR_ALU,
	EXPR_SAVED,	 /* the number in `fetch`, which an earlier hit filled */
	EXPR_SAVED_TIME, /* when that hit was; `number` is the enum saved_map */
	EXPR_MATCH,	 /* whether the text of `fetch` matches the glob `name` */
	EXPR_SAME_TEXT,	 /* whether `fetch` and `other` hold the same text */
	EXPR_HAS_MARK,	 /* whether `with` found its mark; `number` is the enum saved_map */
	EXPR_ABSENT,	 /* no value, and no failure */
	EXPR_CHOICE,	 /* left ? right->left : right->right, of which only one arm is computed */
	EXPR_ARMS,
	EXPR_FRAME,  /* the address of frame `number` in the stack `fetch` */
	EXPR_LENGTH, /* of the text of `fetch` */
	/*
	 * Runs the steps `left`, which have `number` locals and `bits` labels. It gives `right`, or
	 * without one the span of the stream that they write. The rest occur only in a walk.
	 */
	EXPR_WALK,
	EXPR_LOCAL, /* `number` */
	EXPR_STEPS, /* left, and then right */
	EXPR_SET,   /* local `number` = left */
	EXPR_LABEL,
	EXPR_JUMP,  /* to label `number`, unless there is a `left` that is true */
	EXPR_OPEN,  /* a node, whose place local `number` keeps */
	EXPR_CLOSE, /* that node, with the tag `left`, or with the bytes of `fetch` */
	EXPR_PUT,   /* a node with the number `left` */
};

struct expr {
	enum expr_kind kind;
	uint64_t number;
	unsigned bits;
	bool is_signed;
	enum address_space space;
	enum alu alu;
	enum builtin builtin;
	const char *name; /* for EXPR_ADDRESS, the symbol that is there, if known */
	const struct expr *left, *right;
	const struct fetch *fetch, *other;
};

enum fetch_kind {
	FETCH_NUMBER, /* the value of `expr` */
	FETCH_MEMORY, /* `size` bytes at `expr` */
	FETCH_COMM,
	FETCH_TEXT,	 /* at `expr`, up to its NUL, and no longer than `length` if there is one */
	FETCH_BYTES,	 /* `length` bytes at `expr` */
	FETCH_TEXT_LIST, /* the strings of the NULL-ended array at `expr`, each with its NUL */
	FETCH_KERNEL_STACK,
	FETCH_USER_STACK,    /* a constant `expr` says where on the stack the direct caller is */
	FETCH_UNWOUND_STACK, /* a user stack of up to `size` frames, by the CFI */
	FETCH_STREAM,	     /* what the walk `expr` writes; it is likely to need `size` bytes */
};

enum fetch_time {
	FETCH_NOW,
	FETCH_AT_ENTRY,
	FETCH_AT_MARK
};

/* What is at the address of a FETCH_TEXT. */
enum text_source {
	TEXT_IN_PLACE,
	TEXT_OF_PATH,	/* a `struct path`, whose file's whole path is the text */
	TEXT_OF_DENTRY, /* likewise */
	TEXT_IN_UTF16,	/* `length` counts its units */
	TEXT_IN_UTF32,
};

/* One thing that a hit puts into a record, with a state of its own. */
struct fetch {
	enum fetch_kind kind;
	enum fetch_time time;
	enum address_space space;
	const struct expr *expr, *length;
	uint64_t size;
	enum text_source source;
	uint32_t length_max; /* which `length` never passes; 0 if that is not known */
	/* For FETCH_AT_MARK: the clause that reads the mark, and which of the mark's fetches. */
	enum saved_map saved;
	size_t mark_index;
};

const struct expr *expr_constant(struct arena *arena, uint64_t number);
const struct expr *expr_unavailable(struct arena *arena, const char *reason);
/* Unavailable for REGISTER_NONE. */
const struct expr *expr_register(struct arena *arena, enum reg reg);
const struct expr *expr_register_part(struct arena *arena, struct register_part part);
const struct expr *expr_builtin(struct arena *arena, enum builtin builtin);
const struct expr *expr_address(struct arena *arena, uint64_t address, const char *symbol);
/* 1 to 8 bytes. */
const struct expr *expr_load(struct arena *arena, const struct expr *address, unsigned size,
			     enum address_space space);
const struct expr *expr_bits(struct arena *arena, const struct expr *expr, unsigned first,
			     unsigned count, bool is_signed);
const struct expr *expr_alu(struct arena *arena, enum alu alu, const struct expr *left,
			    const struct expr *right);
const struct expr *expr_alu_constant(struct arena *arena, enum alu alu, const struct expr *left,
				     uint64_t right);
const struct expr *expr_offset(struct arena *arena, const struct expr *expr, uint64_t offset);
const struct expr *expr_choice(struct arena *arena, const struct expr *test,
			       const struct expr *then, const struct expr *otherwise);
const struct expr *expr_absent(struct arena *arena);
/* Whether `expr` is one of the `count` numbers from `first` on. It is computed only once. */
const struct expr *expr_within(struct arena *arena, const struct expr *expr, uint64_t first,
			       uint64_t count);
const struct expr *expr_saved(struct arena *arena, const struct fetch *fetch);
/* What `expr` was at the entry of the function, for a return probe. */
const struct expr *expr_at_entry(struct arena *arena, const struct expr *expr);

/* Splits `base + constant`; the base of a plain constant is NULL. */
const struct expr *expr_split_offset(const struct expr *expr, uint64_t *offset);
/* Takes one off `room` for each node, a shared one at each use. False if the room runs out. */
bool expr_fits(const struct expr *expr, size_t *room);
bool expr_equal(const struct expr *left, const struct expr *right);
bool fetch_equal(const struct fetch *left, const struct fetch *right);
/* Whether `test` holds for the expression or any that it is made of, through fetches too. */
bool expr_contains(const struct expr *expr, bool (*test)(const struct expr *));

/* One bit for each enum saved_map whose record the expression reads. */
enum_set expr_saved_maps(const struct expr *expr);

/* Whether the fetch's bytes are in the variable part of the record. */
static inline bool fetch_is_span(const struct fetch *fetch)
{
	switch (fetch->kind) {
	case FETCH_TEXT:
	case FETCH_BYTES:
	case FETCH_TEXT_LIST:
	case FETCH_KERNEL_STACK:
	case FETCH_USER_STACK:
	case FETCH_UNWOUND_STACK:
	case FETCH_STREAM:
		return true;
	case FETCH_NUMBER:
	case FETCH_MEMORY:
	case FETCH_COMM:
		break;
	}
	return false;
}
