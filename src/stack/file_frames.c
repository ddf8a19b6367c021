#include "stack/file_frames.h"

#include "base/text.h"
#include "dwarf/debug.h"
#include "elf/symtab.h"
#include "stack/locator.h"

static struct frame unnamed_frame(const struct mapped_address *found)
{
	return (struct frame){.offset = found->offset,
			      .owner = found->path ? file_name_of(found->path) : NULL};
}

static struct frame frame_in_file(const struct mapped_address *found, uint64_t *linked)
{
	struct frame frame = unnamed_frame(found);
	const struct symbol *symbol;

	if (!binary_address_of(found->binary, found->offset, linked))
		return frame;
	symbol = symbol_at(binary_symbols(found->binary), *linked);
	if (symbol) {
		frame.symbol = symbol->name;
		frame.function = source_name(found->binary->arena, symbol->name);
		frame.offset = *linked - symbol->address;
		frame.size = symbol->size;
	}
	return frame;
}

/* A function's first instruction can be an inlined one's too, but the call is the function's. */
static void add_source(struct binary *binary, uint64_t linked, struct frame own,
		       struct buffer *frames)
{
	inlined_call_vec calls = binary_debug(binary) && (own.offset || !own.symbol)
					 ? debug_inlined_calls(binary->cache.debug, linked)
					 : (inlined_call_vec){0};

	add_line(&own, binary, linked);
	while (calls.count) {
		const struct inlined_call *call = &calls.items[--calls.count];
		struct frame inlined = own;

		inlined.function = call->function;
		inlined.is_inlined = true;
		put_bytes(frames, &inlined, sizeof(inlined));
		own.source_file = call->file;
		own.source_line = call->line;
	}
	put_bytes(frames, &own, sizeof(own));
}

static const char *own_text(struct symbolizer *symbolizer, struct arena *arena, const char *text)
{
	void **known = text ? table_name_slot(arena, &symbolizer->names, text) : NULL;

	return known ? *known = *known ?: arena_strdup(arena, text) : NULL;
}

/* Gives none if the file was rewritten. The names are copies, since that can also happen later. */
static void read_frames(struct symbolizer *symbolizer, const struct mapped_address *found,
			bool with_source, struct buffer *frames)
{
	struct binary *binary = found->binary;
	uint64_t linked = 0;
	struct frame own;

	if (!binary_is_intact(binary))
		return;
	own = frame_in_file(found, &linked);
	if (with_source)
		add_source(binary, linked, own, frames);
	else
		put_bytes(frames, &own, sizeof(own));
	for (size_t at = 0; at < frames->length; at += sizeof(own)) {
		struct frame *frame = (struct frame *)(frames->bytes + at);

		frame->function = own_text(symbolizer, binary->arena, frame->function);
		frame->symbol = own_text(symbolizer, binary->arena, frame->symbol);
		frame->source_file = own_text(symbolizer, binary->arena, frame->source_file);
	}
	binary_keep(binary);
	if (!binary_is_intact(binary))
		frames->length = 0;
}

/* The frames of one address of a file, named once. The last is that of its symbol. */
static const frame_vec *named_code(struct symbolizer *symbolizer,
				   const struct mapped_address *found, bool with_source)
{
	struct arena *arena = found->binary->arena;
	const uint64_t key[] = {(uintptr_t)found->binary, found->offset, with_source};
	void **known = table_slot(arena, &symbolizer->named_code, key, sizeof(key));
	AUTO_BUFFER struct buffer frames = {0};
	struct frame unnamed;

	if (*known)
		return *known;
	read_frames(symbolizer, found, with_source, &frames);
	unnamed = unnamed_frame(found);
	if (!frames.length)
		put_bytes(&frames, &unnamed, sizeof(unnamed));
	return *known = NEW(arena, frame_vec,
			    .items = arena_copy(arena, frames.bytes, frames.length),
			    .count = frames.length / sizeof(unnamed));
}

struct frame frame_of_symbol(struct symbolizer *symbolizer, const struct mapped_address *found)
{
	return found->binary ? named_code(symbolizer, found, false)->items[0]
			     : unnamed_frame(found);
}

/* Only code is watched as it is mapped. A file's data lies at the distance from it that it was
 * linked at. */
static bool name_data(struct symbolizer *symbolizer, struct locator *locator, uint64_t code,
		      uint64_t address, struct frame *frame)
{
	const struct mapped_address *found = code ? locate_address(locator, code) : NULL;
	struct binary *binary = found ? found->binary : NULL;
	const struct symbol *symbol;
	uint64_t linked;

	if (!binary || !binary_is_intact(binary) ||
	    !binary_address_of_code_page(binary, found->offset, &linked))
		return false;
	linked += address - code;
	symbol = symbol_at(binary_symbols(binary), linked);
	if (!symbol || symbol->kind != SYMBOL_DATA || linked - symbol->address >= symbol->size)
		return false;
	*frame = (struct frame){.function = own_text(symbolizer, binary->arena,
						     source_name(binary->arena, symbol->name)),
				.offset = linked - symbol->address,
				.size = symbol->size};
	return true;
}

/* Where a file starts with its code, a loader first maps that over the room for all its segments.
 */
static bool is_beyond_code(const struct mapped_address *found)
{
	return found->binary && found->binary->elf &&
	       !binary_address_of_code_page(found->binary, found->offset, &(uint64_t){0});
}

struct frame user_symbol(struct symbolizer *symbolizer, const struct item *item, uint64_t address)
{
	struct locator locator = locator_for(symbolizer, item);
	const struct mapped_address *found = locate_address(&locator, address);
	struct frame frame = {0};

	if (is_beyond_code(found)) {
		name_data(symbolizer, &locator, found->start, address, &frame);
	} else if (found->path) {
		frame = frame_of_symbol(symbolizer, found);
	} else {
		struct neighbours near =
			spaces_neighbours(locator.spaces, locator.pid, locator.time, address);

		if (!name_data(symbolizer, &locator, near.below, address, &frame))
			name_data(symbolizer, &locator, near.above, address, &frame);
	}
	frame.address = address;
	return frame;
}

bool add_file_frames(const struct frame_query *query)
{
	const struct mapped_address *found =
		query->locator ? locate_address(query->locator, query->address) : NULL;
	const frame_vec *named =
		found && found->binary ? named_code(query->symbolizer, found, true) : NULL;

	if (named)
		vec_each(frame, named)
			add_frame(query, *frame);
	return named;
}

bool add_unnamed_frame(const struct frame_query *query)
{
	add_frame(query, unnamed_frame(locate_address(query->locator, query->address)));
	return true;
}
