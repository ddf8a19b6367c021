#include "resolve/place/placement.h"

#include "arch/flow.h"
#include "elf/cfi.h"
#include "elf/got.h"
#include "elf/jumps.h"
#include "lang/languages.h"
#include "resolve/place/usage.h"

#define DISTANCE_MAX 64
#define ALL_REGISTERS UINT64_MAX

struct move {
	register_set kept; /* the registers that must not have changed, but for the stack pointer */
	bool keeps_stack;  /* and that one too */
	bool needs_emulation;
};

/* A switch's jump table holds only places that have the same frame as its jump. */
static bool may_jump_into(struct binary *binary, const struct instruction *jump,
			  struct displacement moved)
{
	const struct got_entry *slot = binary_got_entry_at(binary, jump->mentions);
	uint64_t frame;

	if (jump->flow == FLOW_CALL || (slot && slot->name))
		return false;
	if (!binary_frame_size(binary, jump->address, &frame))
		return binary_unwind_rule(binary, jump->address)->kind == UNWIND_UNDESCRIBED;
	return frame <= moved.stack;
}

/* Whether control reaches the moved probe only straight from the entry. */
static bool runs_once(const struct site *site, struct displacement moved)
{
	struct extent skipped = {.start = site->target.address + 1,
				 .end = site->target.address + moved.bytes + 1},
		      own, other;
	struct binary *binary = site->target.binary;
	struct instruction each;

	if (!binary_function_extent(binary, site->target.address, &own) ||
	    own.start != site->target.address ||
	    !binary_function_extent(binary, skipped.end - 1, &other) || other.start != own.start)
		return false;
	for (uint64_t at = own.start; at < own.end; at += each.length) {
		if (!decode_instruction(binary_code(binary, at), at, &each) ||
		    extent_holds(skipped, each.target) ||
		    (each.is_indirect && may_jump_into(binary, &each, moved)))
			return false;
	}
	return !binary_may_jump_into(binary, own, skipped);
}

/* A uretprobe replaces the link register, which must not have been copied or signed by then. */
static bool touches_link(const struct instruction *each)
{
	return HAS_LINK_REGISTER && (each->reads | each->writes) & REGISTER_BIT(REGISTER_LINK);
}

static bool find_place(const struct site *site, const struct move *move, struct displacement *moved)
{
	struct instruction each;

	for (*moved = (struct displacement){0}; moved->bytes < DISTANCE_MAX;
	     moved->bytes += each.length) {
		uint64_t address = site->target.address + moved->bytes;
		struct code code = binary_code(site->target.binary, address);

		if (!decode_instruction(code, address, &each))
			return false;
		if (!uprobe_obstacle(code) && (each.is_emulated || !move->needs_emulation))
			return !moved->bytes || runs_once(site, *moved);
		each.writes |= each.changes_flags ? REGISTER_BIT(REGISTER_FLAGS) : 0;
		if (!each.is_harmless || each.writes & move->kept & ~REGISTER_BIT(REGISTER_SP) ||
		    (each.stack_growth && move->keeps_stack) ||
		    (move->keeps_stack && touches_link(&each)))
			return false;
		moved->stack += each.stack_growth;
	}
	return false;
}

void place_safely(struct site *site)
{
	const struct language_runtime *runtime =
		runtime_at(site->target.binary, site->target.address);
	struct displacement moved;

	if (runtime)
		site->placement.moved.bytes = runtime->repeated_prologue_size(
			binary_code(site->target.binary, site->target.address));
	else if (find_place(site, &(struct move){.kept = ALL_REGISTERS, .keeps_stack = true},
			    &moved))
		site->placement.moved = moved;
}

/* Newer USDT sites have a second nop, which the kernel can probe faster. It may be padding too. */
static void prefer_fast_nop(struct site *site)
{
	struct extent second = {.start = site->target.address + 1, .end = site->target.address + 2},
		      own;
	struct instruction each;

	if (!is_fast_nop(binary_code(site->target.binary, second.start), second.start) ||
	    !decode_instruction(binary_code(site->target.binary, site->target.address),
				site->target.address, &each) ||
	    !each.is_padding || each.length != 1 ||
	    !binary_function_extent(site->target.binary, site->target.address, &own))
		return;
	for (uint64_t at = own.start; at < own.end; at += each.length)
		if (!decode_instruction(binary_code(site->target.binary, at), at, &each) ||
		    each.target == second.start)
			return;
	site->placement.moved.bytes = 1;
}

/* A site that is appended to a set can fire before a moved probe. Events and marks would show it.
 */
static bool depends_on_order(const struct site *site)
{
	vec_each(action, &site->ir.actions)
		if (action->verb != VERB_AGGREGATE)
			return true;
	vec_each(clause, &site->ir.clauses)
		if (clause->mark)
			return true;
	return false;
}

void place_cheaply(struct resolver *resolver, struct site *site)
{
	const struct place *place = &site->spec->place;
	struct move move = {.keeps_stack = site->is_return && !site->placement.return_method,
			    .needs_emulation = true};
	/* In a pinned set, a later filter can read any register. */
	bool can_change = resolver->mode.replaces_plans;
	struct usage usage;
	struct displacement moved;

	if (resolver->is_exact || !site->target.binary || (can_change && depends_on_order(site)))
		return;
	if (site->target.usdt && !can_change)
		prefer_fast_nop(site);
	/* A jump back to the entry is known there by the registers. */
	if (!site->target.at_entry || is_chained(site) || place->has_offset ||
	    place->kind != PLACE_FUNCTION || runtime_at(site->target.binary, site->target.address))
		return;
	usage = usage_of(site);
	/* Another tracer's uretprobe can replace it on the way, which only a plain load undoes. */
	if (usage.overlaps_return_address)
		return;
	move.kept = can_change ? ALL_REGISTERS : registers_used(&usage);
	/* Only unwind rules tell where the caller is once the stack has grown. */
	move.keeps_stack |= binary_unwind_rule(site->target.binary, site->target.address)->kind ==
			    UNWIND_UNDESCRIBED;
	if (!find_place(site, &move, &moved))
		return;
	site->placement.needed_move = site->placement.moved;
	site->placement.moved = moved;
	site->placement.is_moved_for_speed = true;
}

bool is_moved_too_far(const struct site *site)
{
	return site->placement.is_moved_for_speed && site->placement.moved.bytes &&
	       usage_of(site).overlaps_return_address;
}

void take_back_move(struct site *site)
{
	site->placement.moved = site->placement.needed_move;
}

/* How far the sites at one address have moved, and whether they differ in that. */
struct company {
	uint16_t distance;
	bool disagrees;
};

static bool passes_another(const struct table *companies, const struct site *site)
{
	for (unsigned distance = 0; distance <= site->placement.moved.bytes; distance++) {
		const struct company *company =
			table_get(companies,
				  &(struct spot){.binary = site->target.binary,
						 .address = site->target.address + distance},
				  sizeof(struct spot));

		if (company && (distance || company->disagrees))
			return true;
	}
	return false;
}

void keep_sites_in_order(struct model *model)
{
	AUTO_ARENA struct arena arena = {0};
	struct table companies = {0};

	vec_each(each, &model->sites) {
		const struct site *site = *each;
		struct company **company = (struct company **)table_slot(
			&arena, &companies,
			&(struct spot){.binary = site->target.binary,
				       .address = site->target.address},
			sizeof(struct spot));

		*company = *company
				   ?: NEW(&arena, struct company,
					  .distance = site->placement.moved.bytes);
		(*company)->disagrees |= (*company)->distance != site->placement.moved.bytes;
	}
	/* A site that a pinned set has stored has no file, and its probe is already in place. */
	vec_each(site, &model->sites)
		if ((*site)->target.binary && (*site)->placement.is_moved_for_speed &&
		    passes_another(&companies, *site))
			take_back_move(*site);
}
