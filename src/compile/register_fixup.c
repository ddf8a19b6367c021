/*
 * A probe can lie after its function's entry, or before its return. Expressions refer to the
 * registers at the entry and the return themselves, so this file corrects for the difference.
 */
#include "compile/emitter.h"
#include "resolve/place/usage.h"

static bool is_before_return(const struct emitter *emitter)
{
	return emitter->has_ended && emitter->waypoint->kind != WAYPOINT_RESUME;
}

static struct displacement displacement_of(const struct emitter *emitter)
{
	if (!emitter->waypoint && (emitter->is_for_entry || !emitter->site->is_return))
		return emitter->site->placement.moved;
	return (struct displacement){.stack = is_before_return(emitter)
						      ? released_after(emitter->waypoint) +
								RETURN_ADDRESS_SIZE
						      : 0};
}

/*
 * Each process maps the file elsewhere, so an address is computed from its distance to the probe. A
 * call can end in another file; its return then uses the entry's probe.
 */
void emit_user_address(struct emitter *emitter, uint64_t address, unsigned vreg)
{
	uint64_t probed =
		emitter->waypoint && !emitter->has_ended
			? emitter->waypoint->address
			: emitter->site->target.address + emitter->site->placement.moved.bytes;

	if (emitter->has_ended)
		emit_insn(emitter,
			  (struct insn){.code = OP_SAVED_VALUE,
					.vreg = vreg,
					.saved = SAVED_AT_ENTRY,
					.offset = offsetof(struct record_header, address)});
	else
		emit_insn(emitter, (struct insn){.code = OP_BUILTIN,
						 .vreg = vreg,
						 .builtin = BUILTIN_SITE_ADDRESS});
	emit_insn(emitter, (struct insn){.code = OP_COMPUTE_CONSTANT,
					 .vreg = vreg,
					 .alu = ALU_ADD,
					 .operand = address - probed});
}

static void emit_early_result(struct emitter *emitter, const struct epilogue *epilogue,
			      unsigned vreg)
{
	emit_insn(emitter,
		  (struct insn){.code = OP_CONTEXT, .vreg = vreg, .operand = epilogue->result});
	if (epilogue->result_bits < 64)
		emit_insn(emitter, (struct insn){.code = OP_BITS,
						 .vreg = vreg,
						 .bits = epilogue->result_bits});
}

static bool is_moved_for_speed(const struct emitter *emitter)
{
	return emitter->site->placement.is_moved_for_speed && displacement_of(emitter).bytes;
}

/* Another tracer's uretprobe can have replaced the return address on the way from the entry. */
static void emit_true_return_address(struct emitter *emitter, unsigned vreg)
{
	emit_insn(emitter, (struct insn){.code = OP_BUILTIN,
					 .vreg = vreg,
					 .builtin = BUILTIN_TRUE_RETURN_ADDRESS,
					 .operand = displacement_of(emitter).stack});
}

bool emit_return_address(struct emitter *emitter, const struct expr *load, unsigned vreg)
{
	uint64_t offset;

	if (!is_moved_for_speed(emitter) || !is_in_return_address(load))
		return false;
	expr_split_offset(load->left, &offset);
	emit_register(emitter, REGISTER_SP, vreg);
	emit_insn(emitter,
		  (struct insn){
			  .code = OP_LOAD, .vreg = vreg, .space = load->space, .size = WORD_SIZE});
	emit_true_return_address(emitter, vreg);
	if (load->bits < 64)
		emit_insn(emitter, (struct insn){.code = OP_BITS,
						 .vreg = vreg,
						 .first_bit = offset * 8,
						 .bits = load->bits});
	return true;
}

void emit_register(struct emitter *emitter, enum reg reg, unsigned vreg)
{
	struct displacement moved = displacement_of(emitter);
	uint64_t difference = reg == REGISTER_SP   ? moved.stack
			      : reg == REGISTER_IP ? -(uint64_t)moved.bytes
						   : 0;

	if (reg == REGISTER_IP && is_before_return(emitter) &&
	    emitter->site->placement.return_method == RETURN_BY_WAYPOINTS) {
		emit_insn(
			emitter,
			(struct insn){.code = OP_BUILTIN, .vreg = vreg, .builtin = BUILTIN_CALLER});
		return;
	}
	if (reg == REGISTER_IP && is_before_return(emitter)) {
		emit_insn(emitter,
			  (struct insn){.code = OP_CONTEXT, .vreg = vreg, .operand = REGISTER_SP});
		emit_insn(emitter, (struct insn){.code = OP_LOAD, .vreg = vreg, .size = WORD_SIZE});
		return;
	}
	if (reg == REGISTER_RESULT && emitter->has_ended && emitter->waypoint->epilogue) {
		emit_early_result(emitter, emitter->waypoint->epilogue, vreg);
		return;
	}
	if (emitter->is_blind && reg == REGISTER_RESULT && emitter->waypoint->returns_argument) {
		emit_insn(emitter, (struct insn){.code = OP_CONTEXT,
						 .vreg = vreg,
						 .operand = argument_register(0)});
		return;
	}
	emit_insn(emitter,
		  (struct insn){.code = emitter->is_blind && reg != REGISTER_SP ? OP_UNAVAILABLE
										: OP_CONTEXT,
				.vreg = vreg,
				.operand = reg});
	if (HAS_LINK_REGISTER && reg == REGISTER_LINK && is_moved_for_speed(emitter))
		emit_true_return_address(emitter, vreg);
	if (difference)
		emit_insn(emitter, (struct insn){.code = OP_COMPUTE_CONSTANT,
						 .vreg = vreg,
						 .alu = ALU_ADD,
						 .operand = difference});
}

struct insn user_stack_insn(const struct emitter *emitter, const struct fetch *fetch,
			    struct insn insn)
{
	struct displacement moved = displacement_of(emitter);
	bool has_caller_on_top = fetch->expr && !fetch->expr->number && !moved.stack;

	if (fetch->kind == FETCH_UNWOUND_STACK) {
		insn.code = OP_UNWIND;
		insn.frame_count = fetch->size;
		insn.copy_head.moved = moved.bytes;
		insn.copy_head.top = is_before_return(emitter) ? TOP_AT_EXIT
				     : has_caller_on_top       ? TOP_AT_ENTRY
							       : TOP_UNKNOWN;
		return insn;
	}
	insn.code = OP_USER_STACK;
	insn.depth = insn.size / WORD_SIZE;
	insn.caller_offset = fetch->expr ? fetch->expr->number + 1 : is_before_return(emitter);
	insn.moved_bytes = moved.bytes;
	insn.moved_stack = is_before_return(emitter) ? 0 : moved.stack;
	return insn;
}
