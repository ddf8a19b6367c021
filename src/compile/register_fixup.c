/*
 * A probe can lie after its function's entry, or before its return. Terms speak of the entry and
 * the return themselves, so the difference is made up here.
 */
#include "compile/emitter.h"

#include "arch/flow.h"

static bool is_before_return(const struct emitter *emitter)
{
	return emitter->has_ended && emitter->waypoint->kind != WAYPOINT_RESUME;
}

static struct displacement displacement_of(const struct emitter *emitter)
{
	if (!emitter->waypoint && (emitter->is_for_entry || !emitter->site->is_return))
		return emitter->site->moved;
	return (struct displacement){.stack = is_before_return(emitter) ? RETURN_ADDRESS_SIZE : 0};
}

/*
 * Each process has the file somewhere else, but always at the same distance from a probe in it. A
 * call can end in another file, and then goes by its entry's probe.
 */
void emit_user_address(struct emitter *emitter, uint64_t address, unsigned slot)
{
	uint64_t probed = emitter->waypoint && !emitter->has_ended
				  ? emitter->waypoint->address
				  : emitter->site->address + emitter->site->moved.bytes;

	if (emitter->has_ended)
		emit_op(emitter, (struct op){.code = OP_SAVED_VALUE,
					     .slot = slot,
					     .table = SAVED_AT_ENTRY,
					     .offset = offsetof(struct record_header, address)});
	else
		emit_op(emitter, (struct op){.code = OP_BUILTIN,
					     .slot = slot,
					     .builtin = BUILTIN_SITE_ADDRESS});
	emit_op(emitter, (struct op){.code = OP_COMPUTE_CONSTANT,
				     .slot = slot,
				     .alu = ALU_ADD,
				     .operand = address - probed});
}

void emit_register(struct emitter *emitter, enum reg reg, unsigned slot)
{
	struct displacement moved = displacement_of(emitter);
	uint64_t difference = reg == REGISTER_SP   ? moved.stack
			      : reg == REGISTER_IP ? -(uint64_t)moved.bytes
						   : 0;

	if (reg == REGISTER_IP && is_before_return(emitter) &&
	    emitter->site->return_method == RETURN_BY_WAYPOINTS) {
		emit_op(emitter,
			(struct op){.code = OP_BUILTIN, .slot = slot, .builtin = BUILTIN_CALLER});
		return;
	}
	if (reg == REGISTER_IP && is_before_return(emitter)) {
		emit_op(emitter,
			(struct op){.code = OP_CONTEXT, .slot = slot, .operand = REGISTER_SP});
		emit_op(emitter, (struct op){.code = OP_LOAD, .slot = slot, .size = WORD_SIZE});
		return;
	}
	emit_op(emitter,
		(struct op){.code = emitter->is_blind && reg != REGISTER_SP ? OP_UNAVAILABLE
									    : OP_CONTEXT,
			    .slot = slot,
			    .operand = reg});
	if (difference)
		emit_op(emitter, (struct op){.code = OP_COMPUTE_CONSTANT,
					     .slot = slot,
					     .alu = ALU_ADD,
					     .operand = difference});
}

struct op user_stack_op(const struct emitter *emitter, const struct cell *cell, struct op op)
{
	struct displacement moved = displacement_of(emitter);
	bool has_caller_on_top = cell->term && !cell->term->number && !moved.stack;

	if (cell->kind == CELL_STACK_COPY) {
		op.code = OP_STACK_COPY;
		op.copy_head.moved = moved.bytes;
		op.copy_head.top = is_before_return(emitter) ? TOP_AT_EXIT
				   : has_caller_on_top	     ? TOP_AT_ENTRY
							     : TOP_UNKNOWN;
		return op;
	}
	op.code = OP_USER_STACK;
	op.depth = op.size / WORD_SIZE;
	op.caller_offset = cell->term ? cell->term->number + 1 : is_before_return(emitter);
	op.moved_bytes = moved.bytes;
	op.moved_stack = is_before_return(emitter) ? 0 : moved.stack;
	return op;
}
