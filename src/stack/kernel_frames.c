#include "stack/kernel_frames.h"

#include "base/text.h"
#include "dwarf/location/addresses.h"
#include "elf/symtab.h"
#include "kernel/module_names.h"
#include "stack/locator.h"

struct frame kernel_frame(struct symbolizer *symbolizer, uint64_t time, uint64_t address)
{
	const struct symbol *symbol = kernel_symbol_then(symbolizer->kernel, address, time);

	if (!symbol)
		return (struct frame){.address = address};
	return (struct frame){.address = address,
			      .function = symbol->name,
			      .offset = address - symbol->address,
			      .size = symbol->size,
			      .owner = symbol->owner};
}

/* A module's file was placed for one load, and the module may have moved since. */
static bool is_same_spot(struct binary *image, uint64_t linked, const struct frame *frame)
{
	const struct symbol *symbol = symbol_at(binary_symbols(image), linked);

	return symbol && same(symbol->name, frame->function) &&
	       linked - symbol->address == frame->offset;
}

static struct frame kernel_frame_with_line(struct symbolizer *symbolizer, uint64_t time,
					   uint64_t address)
{
	struct frame frame = kernel_frame(symbolizer, time, address);
	struct binary *image = frame.function ? images_find(symbolizer->images, frame.owner) : NULL;
	uint64_t linked;

	if (image && binary_is_intact(image) && binary_linked_address(image, address, &linked) &&
	    (!frame.owner || is_same_spot(image, linked, &frame)))
		add_line(&frame, image, linked);
	return frame;
}

bool add_kernel_frames(const struct frame_query *query)
{
	struct frame_query at_probe = *query;
	const struct record *record = query->item->record;
	const struct site *site = record->site;
	/* A kprobe's instruction pointer is past its breakpoint. */
	bool is_after_trap = !query->is_after_call && is_kernel_code(site) && !site->is_return;
	struct frame frame;

	if (query->locator)
		return false;
	at_probe.address -= is_after_trap ? BREAKPOINT_SIZE : 0;
	frame = kernel_frame_with_line(query->symbolizer, record->time, at_probe.address);
	/* An init function has left the kernel's symbols by now. */
	if (is_after_trap && !frame.function && site->target.module && !record->action->aggregation)
		frame = (struct frame){.function = site->target.symbol,
				       .offset = site->target.symbol_offset,
				       .size = site->target.symbol_size,
				       .owner = site->target.module};
	frame.origin = FRAME_OF_KERNEL;
	add_frame(&at_probe, frame);
	return true;
}
