#include "stack/frames.h"

#include "base/text.h"
#include "kernel/module_names.h"
#include "stack/locator.h"
#include "stack/own_frames.h"

struct frame kernel_frame(struct decoder *decoder, uint64_t time, uint64_t address)
{
	const struct symbol *symbol = kernel_symbol_then(decoder->kernel, address, time);

	if (!symbol)
		return (struct frame){.address = address};
	return (struct frame){.address = address,
			      .function = symbol->name,
			      .offset = address - symbol->address,
			      .size = symbol->size,
			      .owner = symbol->owner};
}

static void add_line(struct frame *frame, struct binary *binary, uint64_t linked)
{
	if (!binary_source_line(binary, linked, &frame->source_file, &frame->source_line))
		frame->source_file = NULL;
}

/* A module's file was placed for one load, and the module may have moved since. */
static bool is_same_spot(struct binary *image, uint64_t linked, const struct frame *frame)
{
	const struct symbol *symbol = symbol_at(binary_symbols(image), linked);

	return symbol && same(symbol->name, frame->function) &&
	       linked - symbol->address == frame->offset;
}

static struct frame kernel_frame_with_line(struct decoder *decoder, uint64_t time, uint64_t address)
{
	struct frame frame = kernel_frame(decoder, time, address);
	struct binary *image = frame.function ? images_find(decoder->images, frame.owner) : NULL;
	uint64_t linked;

	if (image && binary_is_intact(image) && binary_linked_address(image, address, &linked) &&
	    (!frame.owner || is_same_spot(image, linked, &frame)))
		add_line(&frame, image, linked);
	return frame;
}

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
					 ? debug_inlined_calls(binary->debug, linked)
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

static const char *own_text(struct decoder *decoder, struct arena *arena, const char *text)
{
	void **known = text ? table_name_slot(arena, &decoder->names, text) : NULL;

	return known ? *known = *known ?: arena_strdup(arena, text) : NULL;
}

/* Gives none if the file was rewritten. The names are copies, since that can also happen later. */
static void read_frames(struct decoder *decoder, const struct mapped_address *found,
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

		frame->function = own_text(decoder, binary->arena, frame->function);
		frame->symbol = own_text(decoder, binary->arena, frame->symbol);
		frame->source_file = own_text(decoder, binary->arena, frame->source_file);
	}
	binary_keep(binary);
	if (!binary_is_intact(binary))
		frames->length = 0;
}

/* The frames of one address of a file, named once. The last is that of its symbol. */
static const frame_vec *named_code(struct decoder *decoder, const struct mapped_address *found,
				   bool with_source)
{
	struct arena *arena = found->binary->arena;
	const uint64_t key[] = {(uintptr_t)found->binary, found->offset, with_source};
	void **known = table_slot(arena, &decoder->named_code, key, sizeof(key));
	AUTO_BUFFER struct buffer frames = {0};
	struct frame unnamed;

	if (*known)
		return *known;
	read_frames(decoder, found, with_source, &frames);
	unnamed = unnamed_frame(found);
	if (!frames.length)
		put_bytes(&frames, &unnamed, sizeof(unnamed));
	return *known = NEW(arena, frame_vec,
			    .items = arena_copy(arena, frames.bytes, frames.length),
			    .count = frames.length / sizeof(unnamed));
}

struct frame frame_of_symbol(struct decoder *decoder, const struct mapped_address *found)
{
	return found->binary ? named_code(decoder, found, false)->items[0] : unnamed_frame(found);
}

struct frame user_frame(struct decoder *decoder, const struct item *item, uint64_t address)
{
	struct locator locator = locator_for(decoder, item);
	struct frame frame = frame_of_symbol(decoder, locate_address(&locator, address));

	frame.address = address;
	return frame;
}

static void add_frame(struct decoder *decoder, struct frame frame, uint64_t address,
		      bool is_after_call)
{
	frame.address = address + is_after_call;
	frame.offset += is_after_call;
	put_bytes(&decoder->frames, &frame, sizeof(frame));
}

static void add_user_frames(struct decoder *decoder, struct locator *locator, uint64_t address,
			    bool is_after_call)
{
	const struct mapped_address *found = locate_address(locator, address);
	const frame_vec *named = found->binary ? named_code(decoder, found, true) : NULL;

	if (!named)
		add_frame(decoder, unnamed_frame(found), address, is_after_call);
	else
		vec_each(frame, named)
			add_frame(decoder, *frame, address, is_after_call);
}

static void add_kernel_frame(struct decoder *decoder, const struct item *item, uint64_t address,
			     bool is_after_call)
{
	const struct site *site = item->record->site;
	/* A kprobe's instruction pointer is one past the probe. */
	bool is_after_trap = !is_after_call && is_kernel_code(site) && !site->is_return;
	struct frame frame;

	address -= is_after_trap;
	frame = kernel_frame_with_line(decoder, item->record->time, address);
	/* An init function has left the kernel's symbols by now. */
	if (is_after_trap && !frame.function && site->module && !site->event->aggregation)
		frame = (struct frame){.address = address,
				       .function = site->symbol,
				       .offset = site->symbol_offset,
				       .size = site->symbol_size,
				       .owner = site->module};
	add_frame(decoder, frame, address, is_after_call);
}

frame_vec stack_frames(struct decoder *decoder, const struct item *item,
		       const struct decoded_value *stack)
{
	const struct site *site = item->record->site;
	bool is_user = item->display->has_exec_id;
	struct locator locator = is_user ? locator_for(decoder, item) : (struct locator){0};
	struct frame *frames;
	size_t count;

	decoder->frames.length = 0;
	for (size_t index = 0; index < stack->number; index++) {
		/* A return address can lie past the end of the function that called. */
		bool is_after_call = index > 0 || (!is_user && !is_instruction(site));
		uint64_t address;

		memcpy(&address, stack->text + index * sizeof(address), sizeof(address));
		if (is_user)
			add_user_frames(decoder, &locator, address - is_after_call, is_after_call);
		else
			add_kernel_frame(decoder, item, address - is_after_call, is_after_call);
	}
	frames = (struct frame *)decoder->frames.bytes;
	count = decoder->frames.length / sizeof(*frames);
	return (frame_vec){.items = frames,
			   .count = is_user ? count : drop_own_frames(site, frames, count)};
}

void put_symbol(struct buffer *buffer, const struct frame *frame)
{
	if (!frame->function) {
		put_hex(buffer, frame->address);
		return;
	}
	put_text(buffer, frame->function);
	put_char(buffer, '+');
	put_hex(buffer, frame->offset);
	put_char(buffer, '/');
	put_hex(buffer, frame->size);
	if (frame->owner && (int64_t)frame->address < 0)
		put_format(buffer, " [%s]", frame->owner);
}

void put_frame(struct buffer *buffer, const struct frame *frame)
{
	if (!frame->function && !frame->owner) {
		put_hex(buffer, frame->address);
		return;
	}
	put_text(buffer, frame->function ?: frame->owner);
	put_text(buffer, frame->is_inlined ? " [inlined]" : "+");
	if (!frame->is_inlined)
		put_hex(buffer, frame->offset);
	if (frame->source_file)
		put_format(buffer, " (%s:%u)", file_name_of(frame->source_file),
			   frame->source_line);
	else if (frame->function && frame->owner && !frame->is_inlined)
		put_format(buffer, " [%s]", frame->owner);
}
