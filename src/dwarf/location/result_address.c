/*
 * Whether a function stores through what a register holds at its entry. A mere read would show
 * nothing, and nor would one path alone: LLVM leaves a register undefined where its value is
 * unused.
 */
#include "dwarf/line/line.h"
#include "dwarf/location/registers.h"
#include "dwarf/reader.h"
#include "elf/cfi.h"

#define CALL_DEPTH_MAX 3
#define NO_SLOT INT64_MAX

/* Where the value is before an instruction, on every path to it. */
struct holders {
	register_set registers;
	int64_t slot;
};

struct flow_search {
	struct arena *arena;
	struct table at; /* an address to its holders */
	VEC(uint64_t) reached, pending;
};

static register_set preserved_of(register_set registers)
{
	for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
		if (preserved_register_number(reg) < 0)
			registers &= ~REGISTER_BIT(reg);
	return registers;
}

static struct holders after(struct debug *debug, const struct instruction *each, struct holders now)
{
	int64_t slot;
	bool is_in_frame = slot_of(debug, each->address, each->base, each->offset, &slot);
	bool copies_it =
		each->is_copy && __builtin_popcountll(each->writes) == 1 &&
		(each->base == REGISTER_NONE ? each->reads && !(each->reads & ~now.registers)
					     : each->loads && is_in_frame && slot == now.slot);

	if (is_in_frame && each->spilled_size == WORD_SIZE &&
	    now.registers & REGISTER_BIT(each->spilled))
		now.slot = slot;
	else if (is_in_frame && each->stores && (uint64_t)(now.slot - slot) < each->access_size)
		now.slot = NO_SLOT;
	now.registers = copies_it ? now.registers | each->writes : now.registers & ~each->writes;
	if (each->flow == FLOW_CALL)
		now.registers = preserved_of(now.registers);
	return now;
}

static void reach(struct flow_search *search, uint64_t address, struct holders holders)
{
	struct holders **known = (struct holders **)table_slot(search->arena, &search->at, &address,
							       sizeof(address));

	if (!*known) {
		*known = arena_copy(search->arena, &holders, sizeof(holders));
		vec_push(search->arena, &search->reached, address);
	} else if ((*known)->registers & ~holders.registers ||
		   ((*known)->slot != NO_SLOT && (*known)->slot != holders.slot)) {
		(*known)->registers &= holders.registers;
		(*known)->slot = (*known)->slot == holders.slot ? holders.slot : NO_SLOT;
	} else {
		return;
	}
	vec_push(search->arena, &search->pending, address);
}

static struct holders holders_at(const struct flow_search *search, uint64_t address)
{
	return *(const struct holders *)table_get(&search->at, &address, sizeof(address));
}

/* False if a jump through a table leaves some paths unknown. */
static bool follow_paths(struct debug *debug, struct flow_search *search, struct extent function)
{
	while (search->pending.count) {
		uint64_t address = search->pending.items[--search->pending.count];
		struct instruction each;
		struct holders next;

		if (!instruction_at(debug, address, &each) ||
		    (each.flow == FLOW_LEAVE && each.is_indirect && !each.is_return))
			return false;
		next = after(debug, &each, holders_at(search, address));
		if (each.falls_through && extent_holds(function, address + each.length))
			reach(search, address + each.length, next);
		if (IS_ONE_OF(each.flow, FLOW_BRANCH, FLOW_JUMP) &&
		    extent_holds(function, each.target))
			reach(search, each.target, next);
	}
	return true;
}

static bool stores_at_depth(struct debug *debug, uint64_t entry, enum reg reg, unsigned depth)
{
	AUTO_ARENA struct arena arena = {0};
	struct flow_search search = {.arena = &arena};
	struct extent function;

	if (depth > CALL_DEPTH_MAX || !binary_function_extent(debug->binary, entry, &function))
		return false;
	reach(&search, entry, (struct holders){.registers = REGISTER_BIT(reg), .slot = NO_SLOT});
	if (!follow_paths(debug, &search, function))
		return false;
	vec_each(address, &search.reached) {
		register_set holding = holders_at(&search, *address).registers;
		struct instruction each;

		instruction_at(debug, *address, &each);
		if (each.stores && each.base != REGISTER_NONE && holding & REGISTER_BIT(each.base))
			return true;
		if (holding & REGISTER_BIT(reg) && each.flow != FLOW_NEXT && !each.is_indirect &&
		    each.target && !extent_holds(function, each.target) &&
		    stores_at_depth(debug, each.target, reg, depth + 1))
			return true;
	}
	return false;
}

bool stores_through(struct debug *debug, uint64_t entry, enum reg reg)
{
	return stores_at_depth(debug, entry, reg, 0);
}
