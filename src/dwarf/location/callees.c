/*
 * What a called function can do through the pointers that it has. A compiler that sees the callee
 * knows this too, and drops the stores that the callee would not read.
 */
#include "dwarf/line/line.h"
#include "dwarf/location/changes.h"
#include "dwarf/reader.h"
#include "elf/symtab.h"

#define CALLEE_SIZE_MAX 4096
#define CALL_DEPTH_MAX 4

static const struct pointer_use any_use = {.loads = true, .stores = true};

static struct pointer_use use_by(struct debug *debug, uint64_t address, unsigned depth);

static struct pointer_use use_by_instruction(struct debug *debug, const struct symbol *function,
					     const struct instruction *each, unsigned depth)
{
	bool takes_address = !each->access_size && !each->loads && each->writes;

	if (each->is_indirect || each->enters_kernel || each->steps_badly)
		return any_use;
	if (each->target && each->target - function->address >= function->size)
		return use_by(debug, each->target, depth + 1);
	if (each->base == REGISTER_NONE || each->base == REGISTER_SP || takes_address)
		return (struct pointer_use){0};
	return (struct pointer_use){.loads = each->loads,
				    .stores = each->stores || !each->access_size};
}

static struct pointer_use use_by_code(struct debug *debug, uint64_t address, unsigned depth)
{
	const struct symbol *function = function_symbol_at(binary_symbols(debug->binary), address);
	struct pointer_use all = {0}, one;
	struct instruction each;

	if (!function || function->address != address || !function->size ||
	    function->size > CALLEE_SIZE_MAX || depth > CALL_DEPTH_MAX)
		return any_use;
	for (; address - function->address < function->size && !(all.loads && all.stores);
	     address += each.length) {
		if (!instruction_at(debug, address, &each))
			return any_use;
		one = use_by_instruction(debug, function, &each, depth);
		all.loads |= one.loads;
		all.stores |= one.stores;
	}
	return all;
}

static struct pointer_use use_by(struct debug *debug, uint64_t address, unsigned depth)
{
	struct pointer_use **known = (struct pointer_use **)table_slot(
		debug->arena, &debug->pointer_uses, &address, sizeof(address));
	struct pointer_use *use = *known;

	if (!use) {
		/* Until the answer is known, a recursive call assumes any use. */
		*known = use = arena_copy(debug->arena, &any_use, sizeof(any_use));
		*use = use_by_code(debug, address, depth);
	}
	return *use;
}

struct pointer_use call_pointer_use(struct debug *debug, const struct instruction *call)
{
	return call->is_indirect ? any_use : use_by(debug, call->target, 0);
}
