#include "stack/locator.h"

#include "elf/frameless.h"
#include "elf/go_rules.h"

struct locator locator_for(const struct symbolizer *symbolizer, const struct item *item)
{
	uint64_t exec_id = item_exec_id(item);

	return (struct locator){
		.spaces = symbolizer->spaces,
		.pid = (pid_t)exec_id,
		.time = item->record->time,
		.last_time = item->record->last_time ?: item->record->time,
		.doubtful_until = exec_id & EXEC_ID_COVERS_FILES ? 0 : item->record->last_time,
	};
}

/* Caches the last mapping, since most callers are in the file of their callee. */
const struct mapped_address *locate_address(struct locator *locator, uint64_t address)
{
	struct mapped_address *last = &locator->last;

	if (address >= last->start && address < last->end)
		last->offset += address - locator->last_address;
	else
		*last = spaces_find(locator->spaces, locator->pid, locator->time, address);
	locator->last_address = address;
	if (locator->doubtful_until &&
	    spaces_was_replaced(locator->spaces, locator->pid, locator->time,
				locator->doubtful_until, address))
		*last = (struct mapped_address){0};
	return last;
}

const struct unwind_rule *locate_rule(struct locator *locator, uint64_t address)
{
	static const struct unwind_rule none = {.kind = UNWIND_UNDESCRIBED},
					lost = {.kind = UNWIND_TOO_INVOLVED};
	const struct mapped_address *found = locate_address(locator, address);
	const struct unwind_rule *rule;
	uint64_t linked;

	if (!found->binary || !found->binary->elf ||
	    !binary_address_of(found->binary, found->offset, &linked))
		return &none;
	rule = binary_intact_unwind_rule(found->binary, linked) ?: &lost;
	return rule->kind == UNWIND_UNDESCRIBED ? binary_go_rule(found->binary, linked) ?: rule
						: rule;
}

const struct jit_symbol *locate_generated(const struct locator *locator, uint64_t address)
{
	return perf_maps_find(&locator->spaces->perf_maps, locator->pid, locator->time,
			      locator->last_time, address);
}

bool is_frameless(const struct mapped_address *found)
{
	AUTO_ARENA struct arena arena = {0};
	uint64_t linked;

	return found->binary && found->binary->elf &&
	       binary_address_of(found->binary, found->offset, &linked) &&
	       binary_frameless_code(&arena, found->binary,
				     (struct extent){.start = linked, .end = linked + 1})
		       .count;
}
