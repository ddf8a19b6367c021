#include "resolve/placement.h"

#include "arch/flow.h"
#include "resolve/usage.h"
#include "symbols/call_frames.h"
#include "symbols/go.h"
#include "symbols/jumps.h"

#define DISTANCE_MAX 64
#define ALL_REGISTERS UINT32_MAX

struct move {
	uint32_t kept;	  /* the registers that must not have changed, but for the stack pointer */
	bool keeps_stack; /* and that one too */
	bool needs_emulation;
};

/* A table of a switch holds only places that have the same frame as its jump. */
static bool may_jump_into(struct binary *binary, const struct instruction *jump,
			  struct displacement moved)
{
	uint64_t frame;

	if (jump->flow == FLOW_CALL || jump->destination.base.reg == REGISTER_IP)
		return false;
	if (!binary_return_offset(binary, jump->address, &frame))
		return binary_unwind_rule(binary, jump->address)->kind == UNWIND_UNDESCRIBED;
	return frame <= moved.stack;
}

/* Whether control reaches the moved probe only straight from the entry. */
static bool runs_once(const struct site *site, struct displacement moved)
{
	struct extent skipped = {site->address + 1, site->address + moved.bytes + 1}, own, other;
	struct binary *binary = site->binary;
	struct instruction each;

	if (!binary_function_extent(binary, site->address, &own) || own.start != site->address ||
	    !binary_function_extent(binary, skipped.end - 1, &other) || other.start != own.start)
		return false;
	for (uint64_t at = own.start; at < own.end; at += each.length) {
		if (!decode_instruction(binary_code(binary, at), at, &each) ||
		    extent_holds(skipped, each.target) ||
		    (each.is_indirect && may_jump_into(binary, &each, moved)))
			return false;
		/* A part that was moved far away can jump back. */
		if (each.flow != FLOW_CALL && each.target && !extent_holds(own, each.target))
			binary_note_jumps_near(binary, each.target);
	}
	return !binary_may_jump_into(binary, own, skipped);
}

static bool find_place(const struct site *site, const struct move *move, struct displacement *moved)
{
	struct instruction each;

	for (*moved = (struct displacement){0}; moved->bytes < DISTANCE_MAX;
	     moved->bytes += each.length) {
		uint64_t address = site->address + moved->bytes;
		struct code code = binary_code(site->binary, address);

		if (!decode_instruction(code, address, &each))
			return false;
		if (!uprobe_obstacle(code) && (each.is_emulated || !move->needs_emulation))
			return !moved->bytes || runs_once(site, *moved);
		each.writes |= each.changes_flags << REGISTER_FLAGS;
		if (!each.is_harmless || each.writes & move->kept & ~(1u << REGISTER_SP) ||
		    (each.stack_growth && move->keeps_stack))
			return false;
		moved->stack += each.stack_growth;
	}
	return false;
}

void place_safely(struct site *site)
{
	struct displacement moved;

	if (is_go_code(site->binary, site->address))
		site->moved.bytes = go_stack_check_size(binary_code(site->binary, site->address));
	else if (find_place(site, &(struct move){ALL_REGISTERS, true}, &moved))
		site->moved = moved;
}

/* Newer USDT sites have a second nop, which the kernel can probe faster. It may be padding too. */
static void prefer_fast_nop(struct site *site)
{
	struct extent second = {site->address + 1, site->address + 2}, own;
	struct instruction each;

	if (!is_fast_nop(binary_code(site->binary, second.start), second.start) ||
	    !decode_instruction(binary_code(site->binary, site->address), site->address, &each) ||
	    !each.is_padding || each.length != 1 ||
	    !binary_function_extent(site->binary, site->address, &own))
		return;
	for (uint64_t at = own.start; at < own.end; at += each.length)
		if (!decode_instruction(binary_code(site->binary, at), at, &each) ||
		    each.target == second.start)
			return;
	site->moved.bytes = 1;
}

void place_cheaply(struct resolver *resolver, struct site *site)
{
	const struct place *place = &site->spec->place;
	struct usage usage = usage_of(site);
	/* A pinned set's next filter can ask for anything. */
	struct move move = {resolver->is_pinned ? ALL_REGISTERS : registers_used(&usage),
			    site->is_return && !site->exits.count, true};
	struct displacement moved;

	if (site->usdt && !resolver->is_exact)
		prefer_fast_nop(site);
	if (resolver->is_exact || !site->binary || !site->at_entry || place->has_offset ||
	    place->kind != PLACE_FUNCTION || is_go_code(site->binary, site->address))
		return;
	if (find_place(site, &move, &moved))
		site->moved = moved;
}
