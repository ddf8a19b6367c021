/*
 * A call can end in other code than the function's own: in a part that the compiler moved out, or
 * in a function that it jumps to. All of that is probed. A hit there counts only if it finds the
 * record that this function's entry left for the same frame.
 */
#include "resolve/exits.h"

#include <inttypes.h>

#include "arch/flow.h"
#include "resolve/crossing.h"
#include "symbols/call_frames.h"
#include "symbols/slots.h"

#define PART_COUNT_MAX 24

struct walk {
	struct resolver *resolver;
	struct site *site;
	VEC(struct extent) parts;
	VEC(struct instruction) computed_jumps;
};

static FALLIBLE add_exit(struct walk *walk, struct function_exit exit)
{
	struct site *site = walk->site;
	const char *obstacle = uprobe_obstacle(binary_code(site->binary, exit.address));

	if (obstacle)
		return error_input("it can end at 0x%" PRIx64 ", and %s", exit.address, obstacle);
	binary_offset_of(site->binary, exit.address, &exit.file_offset);
	vec_push(walk->resolver->arena, &site->exits, exit);
	return NULL;
}

static bool follow(struct walk *walk, uint64_t target)
{
	struct extent part;

	vec_each(known, &walk->parts)
		if (extent_holds(*known, target))
			return true;
	if (walk->parts.count == PART_COUNT_MAX ||
	    !binary_function_extent(walk->site->binary, target, &part))
		return false;
	vec_push(walk->resolver->arena, &walk->parts, part);
	return true;
}

static FALLIBLE note_jump(struct walk *walk, const struct instruction *jump)
{
	struct binary *binary = walk->site->binary;
	const struct slot *slot = extent_holds(walk->parts.items[0], jump->target)
					  ? NULL
					  : binary_slot_of(binary, jump);
	uint64_t frame = 0;

	/* Go jumps by a computed address only within a function, as does any that has a frame. */
	if (jump->is_indirect && !slot) {
		if (binary_unwind_rule(binary, jump->address)->kind != UNWIND_UNDESCRIBED &&
		    !binary_return_offset(binary, jump->address, &frame))
			return NULL;
		if (!frame && !walk->site->in_goroutine && !jump->is_untracked)
			vec_push(walk->resolver->arena, &walk->computed_jumps, *jump);
		return NULL;
	}
	if ((!slot || slot->kind == SLOT_OWN) && follow(walk, slot ? slot->target : jump->target))
		return NULL;
	if (jump->flow == FLOW_BRANCH)
		return error_input("it can leave by a conditional jump, at 0x%" PRIx64,
				   jump->address);
	return add_exit(walk,
			(struct function_exit){slot && is_quiet_slot(walk->resolver, binary, slot)
						       ? EXIT_QUIET_JUMP
						       : EXIT_BLIND_JUMP,
					       jump->address});
}

static FALLIBLE walk_part(struct walk *walk, struct extent part)
{
	struct instruction each;

	for (uint64_t at = part.start; at < part.end; at += each.length) {
		if (!decode_instruction(binary_code(walk->site->binary, at), at, &each))
			return error_input("its code at 0x%" PRIx64 " cannot be decoded", at);
		if (each.is_return)
			TRY(add_exit(walk, (struct function_exit){EXIT_RETURN, at}));
		else if (each.flow != FLOW_CALL && (each.target || each.is_indirect))
			TRY(note_jump(walk, &each));
	}
	return NULL;
}

/* At an exit, terms see the registers as they will be after the return. */
static const struct term *before_return(struct arena *arena, enum reg reg)
{
	if (reg == REGISTER_NONE)
		return term_constant(arena, 0);
	return term_offset(arena, term_register(arena, reg),
			   reg == REGISTER_SP ? -RETURN_ADDRESS_SIZE : 0);
}

static const struct term *destination_of(struct arena *arena, const struct operand *operand)
{
	const struct term *sum;

	if (operand->base.reg == REGISTER_IP)
		sum = term_address(arena, operand->constant, NULL);
	else
		sum = term_offset(arena, before_return(arena, operand->base.reg),
				  operand->constant);
	if (operand->index.reg != REGISTER_NONE)
		sum = term_alu(arena, ALU_ADD, sum,
			       term_alu_constant(arena, ALU_MULTIPLY,
						 before_return(arena, operand->index.reg),
						 operand->scale));
	return operand->is_memory ? term_load(arena, sum, WORD_SIZE, SPACE_USER) : sum;
}

/* A switch and a tail call through a pointer look alike, until the hit tells where they go. */
static const struct term *leaves_parts(const struct walk *walk, const struct instruction *jump)
{
	struct arena *arena = walk->resolver->arena;
	const struct term *destination = destination_of(arena, &jump->destination), *test = NULL;

	vec_each(part, &walk->parts) {
		const struct term *is_outside =
			term_alu_constant(arena, ALU_GREATER,
					  term_alu(arena, ALU_SUBTRACT, destination,
						   term_address(arena, part->start, NULL)),
					  part->end - part->start - 1);

		test = test ? term_alu(arena, ALU_BOTH, test, is_outside) : is_outside;
	}
	return test;
}

struct bprobe_error *find_exits(struct resolver *resolver, struct site *site)
{
	struct walk walk = {resolver, site};

	if (!follow(&walk, site->address))
		return error_input("where it ends is not known");
	for (size_t index = 0; index < walk.parts.count; index++)
		TRY(walk_part(&walk, walk.parts.items[index]));
	vec_each(jump, &walk.computed_jumps)
		TRY(add_exit(&walk, (struct function_exit){EXIT_BLIND_JUMP, jump->address,
							   .test = leaves_parts(&walk, jump)}));
	site->has_exits = site->exits.count;
	return site->has_exits ? NULL : error_input("it never returns");
}
