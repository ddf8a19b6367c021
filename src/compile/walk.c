/* Compiles walks. One that is inside another has its locals above that one's. */
#include "compile/emitter.h"

/* Local 0 has a bit for each walk whose result is kept. Those results are in the last locals. */
#define KEPT_RESULT_MAX 16

struct walk_frame {
	unsigned first_local, end_local;
	size_t *labels;
	VEC(size_t) jumps; /* whose operand is their label */
};

static void emit_jump(struct emitter *emitter, const struct expr *step, unsigned vreg)
{
	if (step->left)
		emit_expr(emitter, step->left, vreg);
	vec_push(emitter->arena, &emitter->walk->jumps, emitter->routine.insns.count);
	emit_insn(emitter, (struct insn){.code = OP_JUMP,
					 .vreg = vreg,
					 .is_conditional = step->left != NULL,
					 .operand = step->number});
}

void emit_step(struct emitter *emitter, const struct expr *step, unsigned vreg)
{
	struct insn insn = {.vreg = vreg, .operand = emitter->walk->first_local + step->number};

	if (step->kind == EXPR_LABEL) {
		emitter->walk->labels[step->number] = emitter->routine.insns.count;
		return;
	}
	if (step->kind == EXPR_JUMP) {
		emit_jump(emitter, step, vreg);
		return;
	}
	if (step->left)
		emit_expr(emitter, step->left, vreg);
	if (step->kind == EXPR_STEPS) {
		emit_expr(emitter, step->right, vreg);
		return;
	}
	if (step->fetch)
		emit_span(emitter, step->fetch, step->fetch->length_max ?: emitter->max_string,
			  vreg);
	insn.code = step->kind == EXPR_LOCAL  ? OP_LOCAL
		    : step->kind == EXPR_SET  ? OP_SET_LOCAL
		    : step->kind == EXPR_OPEN ? OP_OPEN_NODE
		    : step->kind == EXPR_PUT  ? OP_PUT_NUMBER
		    : step->fetch	      ? OP_CLOSE_SPAN
					      : OP_CLOSE_NODE;
	emit_insn(emitter, insn);
}

static void emit_body(struct emitter *emitter, const struct expr *walk, unsigned vreg)
{
	struct walk_frame *outer = emitter->walk;
	struct walk_frame frame = {.first_local = outer ? outer->end_local : 1,
				   .labels = NEW_ARRAY(emitter->arena, size_t, walk->bits)};

	frame.end_local = frame.first_local + walk->number;
	emitter->is_too_deep |= frame.end_local > LOCAL_COUNT - KEPT_RESULT_MAX;
	emitter->walk = &frame;
	if (walk->left)
		emit_expr(emitter, walk->left, vreg);
	if (walk->right)
		emit_expr(emitter, walk->right, vreg);
	emitter->walk = outer;
	vec_each(index, &frame.jumps) {
		struct insn *jump = &emitter->routine.insns.items[*index];

		jump->distance = (int32_t)(frame.labels[jump->operand] - *index - 1);
		jump->operand = 0;
	}
}

static void emit_on_kept_bits(struct emitter *emitter, enum alu alu, size_t index, unsigned vreg)
{
	emit_insn(emitter, (struct insn){.code = OP_LOCAL, .vreg = vreg});
	emit_insn(emitter, (struct insn){.code = OP_COMPUTE_CONSTANT,
					 .vreg = vreg,
					 .alu = alu,
					 .operand = 1ull << index});
}

/*
 * The expression of a value that a walk finds occurs once for each part that is read. It runs only
 * once a hit, so that all parts are of one element.
 */
static void emit_once(struct emitter *emitter, const struct expr *walk, size_t index, unsigned vreg)
{
	struct insn kept = {.vreg = vreg, .operand = LOCAL_COUNT - 1 - index};
	__auto_type insns = &emitter->routine.insns;
	size_t jump;

	emit_on_kept_bits(emitter, ALU_AND, index, vreg);
	emit_insn(emitter,
		  (struct insn){.code = OP_COMPUTE_CONSTANT, .vreg = vreg, .alu = ALU_EQUAL});
	jump = insns->count;
	emit_insn(emitter, (struct insn){.code = OP_JUMP, .vreg = vreg, .is_conditional = true});
	emit_body(emitter, walk, vreg);
	kept.code = OP_SET_LOCAL;
	emit_insn(emitter, kept);
	emit_on_kept_bits(emitter, ALU_OR, index, vreg);
	emit_insn(emitter, (struct insn){.code = OP_SET_LOCAL, .vreg = vreg});
	insns->items[jump].distance = (int32_t)(insns->count - jump - 1);
	kept.code = OP_LOCAL;
	emit_insn(emitter, kept);
}

void emit_walk(struct emitter *emitter, const struct expr *walk, unsigned vreg)
{
	size_t index = 0;

	while (index < emitter->kept_walks.count && emitter->kept_walks.items[index] != walk)
		index++;
	if (!walk->right || !walk->bits || index == KEPT_RESULT_MAX) {
		emit_body(emitter, walk, vreg);
		return;
	}
	if (index == emitter->kept_walks.count)
		vec_push(emitter->arena, &emitter->kept_walks, walk);
	emit_once(emitter, walk, index, vreg);
}
