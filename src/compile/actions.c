/* Compiles a site's clauses and actions. */
#include <sys/param.h>

#include "bpf/abi/alu.h"
#include "compile/emitter.h"

void emit_tests(struct emitter *emitter, const expr_vec *tests, enum opcode code)
{
	vec_each(test, tests) {
		emit_expr(emitter, *test, 0);
		emit_insn(emitter, (struct insn){.code = code});
	}
}

static void emit_into_vregs(struct emitter *emitter, const expr_vec *exprs)
{
	for (size_t vreg = 0; vreg < exprs->count; vreg++)
		if (exprs->items[vreg])
			emit_expr(emitter, exprs->items[vreg], vreg);
}

static bool can_be_unknown(const struct expr *expr)
{
	return IS_ONE_OF(expr->kind, EXPR_LOAD, EXPR_UNAVAILABLE, EXPR_ADDRESS, EXPR_ABSENT) ||
	       expr->fetch || (expr->kind == EXPR_SAVED_TIME && expr->number != SAVED_AT_ENTRY) ||
	       (expr->kind == EXPR_ALU && alu_divides(expr->alu));
}

/* A key with a part that could not be read names no mark, so the hit is filtered. */
static void require_known_key(struct emitter *emitter, const expr_vec *key)
{
	expr_vec known = {0};

	vec_each(part, key)
		if (expr_contains(*part, can_be_unknown))
			vec_push(emitter->arena, &known,
				 expr_alu_constant(emitter->arena, ALU_OR, *part, 1));
	emit_tests(emitter, &known, OP_FILTER);
}

void emit_clauses(struct emitter *emitter)
{
	vec_each(clause, &emitter->site->ir.clauses) {
		if (clause->kind == CLAUSE_IF) {
			emit_tests(emitter, &clause->exprs, OP_FILTER);
			continue;
		}
		emitter->routine.plan_maps.read[slot_of_saved_map(clause->saved)] = clause->mark;
		if (clause->kind == CLAUSE_SINCE)
			require_known_key(emitter, &clause->exprs);
		emit_into_vregs(emitter, &clause->exprs);
		emit_insn(emitter,
			  clause->kind == CLAUSE_SINCE
				  ? (struct insn){.code = OP_RECALL, .saved = clause->saved}
				  : (struct insn){.code = OP_PEEK,
						  .saved = clause->saved,
						  .key_count = clause->exprs.count});
	}
}

enum record_kind record_kind_of(const struct action_ir *action)
{
	if (action->aggregation)
		return action->aggregation->can_spill ? RECORD_SPILLED_KEY : RECORD_KEY;
	return places_mark(action->verb) ? RECORD_SAVED : RECORD_EVENT;
}

static enum action action_code(const struct action_ir *action)
{
	switch (action->verb) {
	case VERB_PRINT:
		return ACTION_EMIT;
	case VERB_AGGREGATE:
		return ACTION_AGGREGATE;
	case VERB_MARK:
	case VERB_PUSH:
		return action->mark->is_nested ? ACTION_PUSH : ACTION_MARK;
	case VERB_UNMARK:
		return ACTION_UNMARK;
	case VERB_EXIT:
		break;
	}
	return ACTION_EXIT;
}

/* Gives the action's maps a slot, and returns its number. */
static uint16_t take_slot(struct routine *routine, const struct action_ir *action)
{
	struct plan_maps *maps = &routine->plan_maps;
	size_t first_accumulator = 0;
	uint16_t slot = 0;

	if (action->mark) {
		while (maps->changed[slot] && maps->changed[slot] != action->mark)
			slot++;
		maps->changed[slot] = action->mark;
	} else if (action->aggregation) {
		for (; maps->aggregations[slot]; slot++)
			first_accumulator += maps->aggregations[slot]->accumulators.count;
		maps->aggregations[slot] = action->aggregation;
		memcpy(routine->plan.accumulators + first_accumulator,
		       action->aggregation->accumulators.items,
		       action->aggregation->accumulators.count * sizeof(struct accumulator));
	}
	return slot;
}

/* Builds the action's record, and leaves its key or its values in the first vregs. */
static void emit_operands(struct emitter *emitter, const struct action_ir *action)
{
	const struct layout *layout = layout_of(emitter->compiled, emitter->site, action);
	struct plan *plan = &emitter->routine.plan;

	if (emitter->routine.plan_maps.acts_by_insns &&
	    (uses_fields(action->verb) || action->aggregation))
		emit_insn(emitter,
			  (struct insn){.code = OP_BEGIN_RECORD, .size = layout->fixed_size});
	emitter->held_text = 0;
	emit_fetches(emitter, layout, record_kind_of(action));
	emitter->record_size = MAX(emitter->record_size, layout->full_size + emitter->held_text);
	plan->fixed_size = MAX(plan->fixed_size, layout->fixed_size);
	plan->needs_time |= action->verb == VERB_PRINT || places_mark(action->verb);
	/* Beside other actions, OP_ACT itself leaves out the one whose key is unknown. */
	if (emitter->site->ir.actions.count == 1)
		require_known_key(emitter, &action->mark_key);
	emit_into_vregs(emitter,
			action->aggregation ? &action->accumulator_values : &action->mark_key);
}

static void emit_act(struct emitter *emitter, const struct action_ir *action, bool is_last)
{
	struct insn insn = {
		.code = OP_ACT,
		.slot = take_slot(&emitter->routine, action),
		.key_count = action->mark_key.count,
		.record_tag = action->index << RECORD_ACTION_SHIFT |
			      (action->verb == VERB_PRINT && !is_last ? RECORD_IS_UNCOUNTED : 0),
		.action = ACTION_UNMARK};

	emit_operands(emitter, action);
	/* Among pushed marks, `mark` replaces the newest. */
	if (action->verb == VERB_MARK && action->mark->is_nested)
		emit_insn(emitter, insn);
	insn.action = action_code(action);
	emit_insn(emitter, insn);
}

/* Records go to the ring last, so that the last of them can tell the reader how the hit counts. */
static unsigned turn_of(const struct action_ir *action)
{
	return action->verb == VERB_PRINT;
}

void emit_actions(struct emitter *emitter)
{
	const struct probe_ir *ir = &emitter->site->ir;
	const struct action_ir *first = &ir->actions.items[0];
	struct routine *routine = &emitter->routine;
	size_t left = ir->actions.count;

	if (left == 1 &&
	    IS_ONE_OF(action_code(first), ACTION_EMIT, ACTION_AGGREGATE, ACTION_MARK)) {
		routine->plan.action = action_code(first);
		take_slot(routine, first);
		emit_operands(emitter, first);
		return;
	}
	routine->plan.action = ACTION_NONE;
	routine->plan_maps.acts_by_insns = true;
	for (unsigned turn = 0; left; turn++)
		vec_each(action, &ir->actions)
			if (turn_of(action) == turn)
				emit_act(emitter, action, !--left);
}
