/* The parts of the compiler. */
#pragma once

#include "compile/plan.h"

enum record_kind {
	RECORD_EVENT,
	RECORD_SAVED,
	RECORD_KEY,
	RECORD_SPILLED_KEY, /* a key that can also go through the ring */
};

static inline bool is_key(enum record_kind kind)
{
	return kind == RECORD_KEY || kind == RECORD_SPILLED_KEY;
}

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
	bool has_ended; /* expressions speak of the return now, no longer of the waypoint itself */
	bool is_blind;	/* the function has yet to compute what it returns */
	const struct layout *entry; /* of the record that the plan recalls */
	struct routine routine;
	uint32_t passing_text;	 /* the most that a test or a key holds while it works */
	uint32_t held_text;	 /* of a key, which can stay until its action */
	uint32_t record_size;	 /* of the largest record, with its held text */
	struct walk_frame *walk; /* the innermost that is being compiled */
	expr_vec kept_walks;
	bool is_too_deep;
};

/*
 * A pinned set saves whole registers at an entry. If the fetch is a part of one, this returns an
 * expression for it over the saved register; else NULL.
 */
const struct expr *part_of_saved_register(struct arena *arena, const struct compiled *compiled,
					  const struct fetch *fetch);
void emit_insn(struct emitter *emitter, struct insn insn);
/* Vregs above `vreg` are overwritten. */
void emit_expr(struct emitter *emitter, const struct expr *expr, unsigned vreg);
/* Leaves a span of up to `limit` bytes in the vreg. */
void emit_span(struct emitter *emitter, const struct fetch *fetch, uint32_t limit, unsigned vreg);
void emit_walk(struct emitter *emitter, const struct expr *walk, unsigned vreg);
/* For the kinds of expression that occur only in a walk. */
void emit_step(struct emitter *emitter, const struct expr *step, unsigned vreg);
void emit_register(struct emitter *emitter, enum reg reg, unsigned vreg);
/* False, with nothing emitted, unless the load is a moved probe's, and of the return address. */
bool emit_return_address(struct emitter *emitter, const struct expr *load, unsigned vreg);
struct insn user_stack_insn(const struct emitter *emitter, const struct fetch *fetch,
			    struct insn insn);
/* Emits the run-time address for a link-time address in the program's file. */
void emit_user_address(struct emitter *emitter, uint64_t address, unsigned vreg);
void emit_symbol_address(struct emitter *emitter, const struct expr *expr, unsigned vreg);
void emit_fetches(struct emitter *emitter, const struct layout *layout, enum record_kind kind);
void emit_tests(struct emitter *emitter, const expr_vec *tests, enum opcode code);
void emit_clauses(struct emitter *emitter);
void emit_actions(struct emitter *emitter);
enum record_kind record_kind_of(const struct action_ir *action);
