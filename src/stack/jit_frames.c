#include "stack/jit_frames.h"

bool name_generated(struct locator *locator, uint64_t address, struct frame *frame)
{
	const struct binary *binary = locate_address(locator, address)->binary;
	const struct jit_symbol *symbol =
		binary && binary->elf ? NULL : locate_generated(locator, address);

	if (!symbol || !symbol->name)
		return false;
	*frame = (struct frame){.function = symbol->name,
				.offset = address - symbol->start,
				.size = symbol->size,
				.owner = "jit",
				.origin = FRAME_OF_JIT};
	return true;
}

bool add_jit_frame(const struct frame_query *query)
{
	struct frame frame;

	if (!query->locator || !name_generated(query->locator, query->address, &frame))
		return false;
	add_frame(query, frame);
	return true;
}
