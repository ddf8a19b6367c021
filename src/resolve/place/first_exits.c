#include "resolve/place/first_exits.h"

#include "elf/cfi.h"
#include "elf/got.h"

#define PART_COUNT_MAX 24

struct parts {
	struct extent items[PART_COUNT_MAX];
	size_t count;
};

static bool follow(struct parts *parts, struct binary *binary, uint64_t target)
{
	for (size_t index = 0; index < parts->count; index++)
		if (extent_holds(parts->items[index], target))
			return true;
	return parts->count < PART_COUNT_MAX &&
	       binary_function_extent(binary, target, &parts->items[parts->count]) &&
	       ++parts->count;
}

flag_vec list_first_exits(struct arena *arena, const struct site *site)
{
	struct binary *binary = site->target.binary;
	struct parts parts = {0};
	struct instruction each;
	size_t computed_jumps = 0;
	flag_vec exits = {0};

	follow(&parts, binary, site->target.address);
	for (const struct extent *part = parts.items; part < parts.items + parts.count; part++) {
		for (uint64_t at = part->start;
		     at < part->end && decode_instruction(binary_code(binary, at), at, &each);
		     at += each.length) {
			const struct got_entry *slot;

			if (each.is_return)
				vec_push(arena, &exits, true);
			if (each.flow == FLOW_CALL || !(each.target || each.is_indirect))
				continue;
			slot = extent_holds(parts.items[0], each.target)
				       ? NULL
				       : binary_got_entry_of(binary, &each);
			if (each.is_indirect && !slot)
				computed_jumps += !binary_has_frame(binary, at) &&
						  !site->placement.in_goroutine &&
						  !each.is_untracked;
			else if ((slot && slot->kind != GOT_OWN) ||
				 !follow(&parts, binary, slot ? slot->target : each.target))
				vec_push(arena, &exits, false);
		}
	}
	while (computed_jumps--)
		vec_push(arena, &exits, false);
	return exits;
}
