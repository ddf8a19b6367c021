/* The frame of the function at a point, and what has become of it since the entry. */
#include "dwarf/line/line.h"
#include "dwarf/line/rows.h"
#include "dwarf/location/registers.h"
#include "dwarf/location/values.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"

#define STRAIGHT_RUN_MAX 256
#define FRAME_ROW_MAX 4096

/* The CFA is reg + offset, from the address up to `end`. */
struct frame_rule {
	enum reg reg;
	uint64_t offset, end;
};

static Dwarf_Frame *frame_at(struct debug *debug, uint64_t address)
{
	Dwarf_Frame *frame = NULL;

	if (dwarf_cfi_addrframe(debug->exception_frames, address, &frame) &&
	    dwarf_cfi_addrframe(dwarf_getcfi(debug->dwarf), address, &frame))
		return NULL;
	return frame;
}

static bool rule_at(struct debug *debug, uint64_t address, struct frame_rule *rule)
{
	AUTO_FREE Dwarf_Frame *frame = frame_at(debug, address);
	Dwarf_Op *operations;
	size_t count;

	if (!frame || dwarf_frame_cfa(frame, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_bregx)
		return false;
	*rule = (struct frame_rule){.reg = register_by_dwarf_number(operations->number),
				    .offset = operations->number2};
	return dwarf_frame_info(frame, NULL, &rule->end, NULL) >= 0 && rule->reg != REGISTER_NONE;
}

const struct expr *point_frame_record(const struct point *point)
{
	AUTO_FREE Dwarf_Frame *frame = frame_at(point->debug, point->address);
	struct arena *arena = point->debug->arena;
	Dwarf_Op room[3], *operations;
	struct frame_rule rule;
	size_t count;

	if (!rule_at(point->debug, point->address, &rule) ||
	    dwarf_frame_register(frame, DWARF_FRAME_POINTER, room, &operations, &count) ||
	    count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
	    operations[1].atom != DW_OP_plus_uconst)
		return NULL;
	return expr_offset(arena, expr_register(arena, rule.reg),
			   rule.offset + operations[1].number);
}

static uint64_t entry_of(const struct point *point)
{
	Dwarf_Die function = point->function;
	uint64_t entry = 0;

	return function.addr && die_entry(&function, &entry) ? entry : 0;
}

/* The kernel's functions start with a call for ftrace, which keeps every register. */
static bool has_no_effect(const struct point *point, const struct instruction *instruction)
{
	return instruction->is_padding ||
	       (instruction->flow == FLOW_CALL && point->debug->binary->is_kernel &&
		instruction->address - entry_of(point) <= LANDING_PAD_SIZE);
}

uint64_t next_entry_address(const struct point *point)
{
	struct instruction instruction;

	if (!instruction_at(point->debug, point->address, &instruction) ||
	    !has_no_effect(point, &instruction))
		return 0;
	return point->address + instruction.length;
}

/* Whether control reaches the point only straight from the entry, and what it writes on the way. */
static bool follows_entry(const struct point *point, register_set *written)
{
	Dwarf_Die function = point->function;
	uint64_t address = entry_of(point);
	struct instruction instruction;

	*written = 0;
	for (int count = 0; address && address < point->address; count++) {
		if (count == STRAIGHT_RUN_MAX ||
		    !instruction_at(point->debug, address, &instruction))
			return false;
		if (!has_no_effect(point, &instruction)) {
			if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
				return false;
			/* The flags register stands for every effect outside the registers. */
			*written |= instruction.writes | REGISTER_BIT(REGISTER_FLAGS);
		}
		address += instruction.length;
		if (is_jump_target(point->debug, &function, address))
			return false;
	}
	return address && address == point->address;
}

bool is_at_entry(const struct point *point)
{
	register_set written;

	return point->address - entry_of(point) <= (uint64_t)2 * INSTRUCTION_SIZE_MAX &&
	       follows_entry(point, &written) && !written;
}

const struct expr *register_at_entry(const struct point *point, enum reg reg)
{
	register_set written;

	if (reg == REGISTER_NONE ||
	    (!point->callee && follows_entry(point, &written) && !(written & REGISTER_BIT(reg))))
		return expr_register(point->debug->arena, reg);
	return passed_by_caller(point, &(struct passed){.reg = reg})
		       ?: expr_unavailable(point->debug->arena,
					   "overwritten since the function's entry");
}

/* What the caller has in a register: still there, or saved in the frame of the point. */
static const struct expr *callers_register(const struct point *point, enum reg reg)
{
	AUTO_FREE Dwarf_Frame *frame = frame_at(point->debug, point->address);
	struct arena *arena = point->debug->arena;
	int number = preserved_register_number(reg);
	Dwarf_Op room[3], *operations;
	struct frame_rule rule;
	size_t count;

	if (reg == REGISTER_SP)
		return cfa_at(point);
	if (number < 0 || !frame || !rule_at(point->debug, point->address, &rule) ||
	    dwarf_frame_register(frame, number, room, &operations, &count))
		return expr_unavailable(arena, "overwritten by the call");
	if (!count)
		return expr_register(arena, reg);
	/* In an epilogue, the CFI rules still name a stack slot that has been popped. */
	if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
	    operations[1].atom != DW_OP_plus_uconst ||
	    (rule.reg == REGISTER_SP && -operations[1].number > rule.offset))
		return expr_unavailable(arena, "overwritten by the call");
	return expr_load(arena, expr_offset(arena, cfa_at(point), operations[1].number), WORD_SIZE,
			 SPACE_BY_ADDRESS);
}

const struct expr *return_address_of(const struct point *point)
{
	struct arena *arena = point->debug->arena;
	const struct expr *linked;

	if (!HAS_LINK_REGISTER)
		return expr_load(arena, expr_offset(arena, cfa_at(point), -RETURN_ADDRESS_SIZE),
				 WORD_SIZE, SPACE_BY_ADDRESS);
	linked = callers_register(point, REGISTER_LINK);
	/* The kernel's addresses have their high bits set. */
	return point->debug->binary->is_kernel
		       ? expr_alu_constant(arena, ALU_OR, linked, ~code_address_mask())
		       : expr_alu_constant(arena, ALU_AND, linked, code_address_mask());
}

const struct expr *point_register(const struct point *point, enum reg reg)
{
	return point->callee ? callers_register(point->callee, reg)
			     : expr_register(point->debug->arena, reg);
}

const struct expr *cfa_at(const struct point *point)
{
	struct arena *arena = point->debug->arena;
	AUTO_FREE Dwarf_Frame *frame = frame_at(point->debug, point->address);
	struct point frameless = {
		.debug = point->debug, .address = point->address, .callee = point->callee};
	Dwarf_Op *operations;
	size_t count;

	if (frame && !dwarf_frame_cfa(frame, &operations, &count) && count)
		return compute(&frameless, NULL, operations, count, 0);
	if (!point->callee && is_at_entry(point))
		return expr_offset(arena, expr_register(arena, REGISTER_SP), RETURN_ADDRESS_SIZE);
	return expr_unavailable(arena, "its frame is not described");
}

/* The CFA rule of the function's body. With shrink-wrapping, that is the deepest frame's. */
static bool body_rule(const struct point *point, struct frame_rule *body)
{
	Dwarf_Die function = point->function;
	uint64_t address = prologue_end(point->debug, &function);
	struct frame_rule rule;

	if (!rule_at(point->debug, address, body))
		return false;
	if (body->offset != RETURN_ADDRESS_SIZE)
		return true;
	for (int count = 0;
	     count < FRAME_ROW_MAX && body->reg == REGISTER_SP &&
	     dwarf_haspc(&function, address) > 0 && rule_at(point->debug, address, &rule);
	     count++, address = rule.end)
		if (rule.reg != REGISTER_SP || rule.offset > body->offset)
			*body = rule;
	return true;
}

/* Clang names a register as the frame's base, which it is only between prologue and epilogue. */
const struct expr *frame_register(const struct point *point, enum reg reg)
{
	struct arena *arena = point->debug->arena;
	Dwarf_Die function = point->function;
	struct frame_rule body, here;
	bool has_rules = body_rule(point, &body) && rule_at(point->debug, point->address, &here);

	if (has_rules && body.reg == reg)
		return expr_offset(arena, cfa_at(point), -body.offset);
	if (point->address - entry_of(point) <
		    prologue_end(point->debug, &function) - entry_of(point) ||
	    (has_rules && here.reg != body.reg))
		return expr_unavailable(arena, "its frame is not set up here");
	return point_register(point, reg);
}

bool slot_of(struct debug *debug, uint64_t address, enum reg reg, uint64_t offset, int64_t *slot)
{
	struct frame_rule rule;

	if (!rule_at(debug, address, &rule) || rule.reg != reg)
		return false;
	*slot = (int64_t)(offset - rule.offset);
	return true;
}

bool home_of(const struct point *point, const struct value *value, int64_t *home)
{
	uint64_t offset;
	const struct expr *base =
		value->place == VALUE_IN_MEMORY ? expr_split_offset(value->expr, &offset) : NULL;

	return base && base->kind == EXPR_CONTEXT &&
	       slot_of(point->debug, point->address, base->number, offset, home);
}

bool is_stack_argument(const struct point *point, const struct value *value)
{
	int64_t home;

	return home_of(point, value, &home) && home >= 0;
}

bool is_untouched_argument(const struct point *point, const struct value *value)
{
	Dwarf_Die function = point->function;
	struct instruction each;
	Dwarf_Addr base, start, end;
	int64_t home, slot;

	if (!home_of(point, value, &home) || home < 0)
		return false;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(&function, at, &base, &start, &end)) > 0;)
		for (; start < end && instruction_at(point->debug, start, &each);
		     start += each.length)
			if (each.base != REGISTER_NONE &&
			    slot_of(point->debug, start, each.base, each.offset, &slot) &&
			    (uint64_t)(slot - home) < type_size(value->type))
				return false;
	return true;
}

/*
 * Whether the parameter is yet to be stored in its stack slot. A single DWARF location claims the
 * whole function, even before that store.
 */
static bool awaits_store_of(const struct point *point, const struct value *value, uint64_t size)
{
	uint64_t stored = 0, address = entry_of(point), end;
	Dwarf_Die function = point->function;
	struct instruction each;
	int64_t home, slot;

	if (point->address < address || !home_of(point, value, &home))
		return false;
	/* The caller has filled its part of the stack, unless the prologue stores there too. */
	end = home < 0			  ? UINT64_MAX
	      : point_is_optimised(point) ? address
					  : prologue_end(point->debug, &function);
	for (int count = 0; count < STRAIGHT_RUN_MAX && address < end &&
			    instruction_at(point->debug, address, &each) &&
			    (each.flow == FLOW_NEXT || has_no_effect(point, &each));
	     count++, address += each.length) {
		if (!each.stores ||
		    !slot_of(point->debug, address, each.base, each.offset, &slot) ||
		    (uint64_t)(slot - home) >= size)
			continue;
		if (address < point->address)
			stored |= 1ull << (slot - home) / WORD_SIZE % 64;
		else if (!(stored & 1ull << (slot - home) / WORD_SIZE % 64))
			return true;
	}
	return false;
}

static bool loads_too_early(const struct point *point, const struct expr *expr)
{
	struct value slot = value_in_memory(NULL, expr ? expr->left : NULL);

	return expr &&
	       ((expr->kind == EXPR_LOAD && awaits_store_of(point, &slot, expr->bits / 8)) ||
		loads_too_early(point, expr->left) || loads_too_early(point, expr->right));
}

bool awaits_store(const struct point *point, const struct value *value)
{
	for (size_t index = 0; index < value->piece_count; index++)
		if (awaits_store_of(point, &value->pieces[index].value,
				    value->pieces[index].bits / 8))
			return true;
	return awaits_store_of(point, value, type_size(value->type)) ||
	       loads_too_early(point, value->expr);
}

bool point_skip_prologue(struct point *point)
{
	uint64_t body = prologue_end(point->debug, &point->function);
	struct point moved = *point;
	register_set written;

	moved.address = body;
	moved.view = 0;
	if (body == point->address || point_is_optimised(point) || !follows_entry(&moved, &written))
		return false;
	*point = moved;
	return true;
}
