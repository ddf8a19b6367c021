/* The parts of the compiler. */
#pragma once

#include "compile/plan.h"

enum record_kind {
	RECORD_EVENT,
	RECORD_SAVED,
	RECORD_KEY
};

FALLIBLE lay_out(struct arena *arena, enum record_kind kind, uint32_t max_string,
		 struct layout *layout);

struct emitter {
	struct arena *arena;
	struct compiled *compiled;
	struct table *patterns; /* a glob to its index */
	const struct site *site;
	uint32_t max_string;
	bool is_for_entry;
	const struct waypoint *waypoint;
	bool has_ended; /* terms speak of the return now, no longer of the waypoint itself */
	bool is_blind;	/* the function has yet to compute what it returns */
	const struct layout *entry, *mark; /* of the records that the plan recalls */
	struct routine routine;
	uint32_t passing_text; /* the most that a test or a key holds while it works */
	uint32_t held_text;    /* of a key, which with intervals stays until the hit ends */
	bool is_too_deep;
};

/*
 * A pinned set saves whole registers at an entry. If the cell is a part of one, this gives it in
 * terms of that; else NULL.
 */
const struct term *part_of_saved_register(struct arena *arena, const struct compiled *compiled,
					  const struct cell *cell);
void emit_op(struct emitter *emitter, struct op op);
/* Slots above `slot` are overwritten. */
void emit_term(struct emitter *emitter, const struct term *term, unsigned slot);
void emit_register(struct emitter *emitter, enum reg reg, unsigned slot);
struct op user_stack_op(const struct emitter *emitter, const struct cell *cell, struct op op);
/* Of an address in a program's file, as that was linked. */
void emit_user_address(struct emitter *emitter, uint64_t address, unsigned slot);
void emit_symbol_address(struct emitter *emitter, const struct term *term, unsigned slot);
void emit_cells(struct emitter *emitter, const struct layout *layout, enum record_kind kind);
