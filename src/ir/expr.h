/*
 * How to compute a 64-bit number at a hit. Registers, BTF, DWARF and USDT operands all become
 * terms, so no later stage knows where a location came from. The constructors fold constants.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"
#include "base/buffer.h"
#include "bpf/plan.h"

enum term_kind {
	TERM_CONSTANT,
	TERM_UNAVAILABLE, /* `name` says why */
	TERM_CONTEXT,	  /* register or raw argument `number` */
	TERM_BUILTIN,
	TERM_ADDRESS, /* `number` as the site's file was linked; for the kernel, as it runs */
	TERM_LOAD,    /* `bits` / 8 bytes at left, zero-extended */
	TERM_BITS,    /* `bits` bits of left, from bit `number` */
	TERM_ALU,
	TERM_SAVED,	 /* the number in `cell`, which an earlier hit filled */
	TERM_SAVED_TIME, /* when that hit was; `number` is the enum saved_table */
	TERM_MATCH,	 /* whether the text of `cell` matches the glob `name` */
	TERM_SAME_TEXT,	 /* whether `cell` and `other` hold the same text */
};

struct term {
	enum term_kind kind;
	uint64_t number;
	unsigned bits;
	bool is_signed;
	enum address_space space;
	enum alu alu;
	enum builtin builtin;
	const char *name; /* for TERM_ADDRESS, the symbol that is there, if known */
	const struct term *left, *right;
	const struct cell *cell, *other;
};

enum cell_kind {
	CELL_NUMBER, /* the value of `term` */
	CELL_MEMORY, /* `size` bytes at `term` */
	CELL_COMM,
	CELL_TEXT,	/* at `term`, up to its NUL, and no longer than `length` if there is one */
	CELL_BYTES,	/* `length` bytes at `term` */
	CELL_TEXT_LIST, /* the strings of the NULL-ended array at `term`, each with its NUL */
	CELL_KERNEL_STACK,
	CELL_USER_STACK, /* a constant `term` says where on the stack the direct caller is */
	CELL_STACK_COPY, /* a user stack of up to `size` frames that the reader unwinds */
};

enum cell_time {
	CELL_NOW,
	CELL_AT_ENTRY,
	CELL_AT_MARK
};

/* One thing that a hit puts into a record, with a state of its own. */
struct cell {
	enum cell_kind kind;
	enum cell_time time;
	enum address_space space;
	const struct term *term, *length;
	uint64_t size;
	size_t mark_index; /* which of the mark's cells, for CELL_AT_MARK */
};

const struct term *term_constant(struct arena *arena, uint64_t number);
const struct term *term_unavailable(struct arena *arena, const char *reason);
/* Unavailable for REGISTER_NONE. */
const struct term *term_register(struct arena *arena, enum reg reg);
const struct term *term_register_part(struct arena *arena, struct register_part part);
const struct term *term_builtin(struct arena *arena, enum builtin builtin);
const struct term *term_address(struct arena *arena, uint64_t address, const char *symbol);
/* 1 to 8 bytes. */
const struct term *term_load(struct arena *arena, const struct term *address, unsigned size,
			     enum address_space space);
const struct term *term_bits(struct arena *arena, const struct term *term, unsigned first,
			     unsigned count, bool is_signed);
const struct term *term_alu(struct arena *arena, enum alu alu, const struct term *left,
			    const struct term *right);
const struct term *term_alu_constant(struct arena *arena, enum alu alu, const struct term *left,
				     uint64_t right);
const struct term *term_offset(struct arena *arena, const struct term *term, uint64_t offset);
const struct term *term_saved(struct arena *arena, const struct cell *cell);
/* What `term` was at the entry of the function, for a return probe. */
const struct term *term_at_entry(struct arena *arena, const struct term *term);

/* Splits `base + constant`; the base of a plain constant is NULL. */
const struct term *term_split_offset(const struct term *term, uint64_t *offset);
/* Takes one off `room` for each step, a shared one as often as it is used. Stops if that runs out.
 */
bool term_fits(const struct term *term, size_t *room);
bool term_equal(const struct term *left, const struct term *right);
bool cell_equal(const struct cell *left, const struct cell *right);
/* Whether `test` holds for the term or any that it is made of, through cells too. */
bool term_contains(const struct term *term, bool (*test)(const struct term *));

/* Its bytes are in the variable part of the record. */
static inline bool cell_is_span(const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_TEXT:
	case CELL_BYTES:
	case CELL_TEXT_LIST:
	case CELL_KERNEL_STACK:
	case CELL_USER_STACK:
	case CELL_STACK_COPY:
		return true;
	case CELL_NUMBER:
	case CELL_MEMORY:
	case CELL_COMM:
		break;
	}
	return false;
}
