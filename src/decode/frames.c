#include "decode/frames.h"

#include "base/text.h"
#include "symbols/module_names.h"

struct frame kernel_frame(struct decoder *decoder, uint64_t time, uint64_t address)
{
	const struct symbol *symbol = kernel_symbol_then(decoder->kernel, address, time);

	if (!symbol)
		return (struct frame){address};
	return (struct frame){address, symbol->name, address - symbol->address, symbol->size,
			      symbol->owner};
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

	if (image && binary_linked_address(image, address, &linked) &&
	    (!frame.owner || is_same_spot(image, linked, &frame)))
		add_line(&frame, image, linked);
	return frame;
}

static struct frame frame_in_file(const struct mapped_address *found, uint64_t *linked)
{
	struct frame frame = {.offset = found->offset,
			      .owner = found->path ? file_name_of(found->path) : NULL};
	const struct symbol *symbol;

	if (!found->binary || !binary_address_of(found->binary, found->offset, linked))
		return frame;
	symbol = symbol_at(binary_symbols(found->binary), *linked);
	if (symbol) {
		frame.symbol = frame.function = symbol->name;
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

/* The frames of one address of a file, named once. */
static const frame_vec *named_code(struct decoder *decoder, const struct mapped_address *found)
{
	struct arena *arena = found->binary->arena;
	const uint64_t key[] = {(uintptr_t)found->binary, found->offset};
	void **known = table_slot(arena, &decoder->named_code, key, sizeof(key));
	AUTO_BUFFER struct buffer frames = {0};
	uint64_t linked = 0;
	struct frame own;

	if (*known)
		return *known;
	own = frame_in_file(found, &linked);
	if (own.symbol)
		own.function = source_name(arena, own.symbol);
	add_source(found->binary, linked, own, &frames);
	return *known = NEW(arena, frame_vec, arena_copy(arena, frames.bytes, frames.length),
			    frames.length / sizeof(own));
}

struct frame user_frame(struct decoder *decoder, pid_t pid, uint64_t time, uint64_t address)
{
	struct mapped_address found = spaces_find(decoder->spaces, pid, time, address);
	struct frame frame = frame_in_file(&found, &(uint64_t){0});

	if (frame.symbol && is_mangled(frame.symbol)) {
		const frame_vec *named = named_code(decoder, &found);

		frame = named->items[named->count - 1];
	}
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

static void add_user_frames(struct decoder *decoder, const struct item *item, uint64_t address,
			    bool is_after_call)
{
	struct mapped_address found =
		spaces_find(decoder->spaces, item_process(item), item->record->time, address);
	const frame_vec *named = found.binary ? named_code(decoder, &found) : NULL;

	if (!named)
		add_frame(decoder, frame_in_file(&found, &(uint64_t){0}), address, is_after_call);
	else
		vec_each(frame, named)
			add_frame(decoder, *frame, address, is_after_call);
}

static void add_kernel_frame(struct decoder *decoder, const struct item *item, uint64_t address,
			     bool is_after_call)
{
	const struct site *site = item->record->site;
	/* A kprobe's instruction pointer is one past the probe. */
	bool is_after_trap = !is_after_call && site->kind == SITE_KERNEL && !site->is_return;
	struct frame frame;

	address -= is_after_trap;
	frame = kernel_frame_with_line(decoder, item->record->time, address);
	/* An init function has left the kernel's symbols by now. */
	if (is_after_trap && !frame.function && site->module && !site->event->summary)
		frame = (struct frame){address, site->symbol, site->symbol_offset,
				       site->symbol_size, site->module};
	add_frame(decoder, frame, address, is_after_call);
}

frame_vec stack_frames(struct decoder *decoder, const struct item *item, const struct datum *stack)
{
	decoder->frames.length = 0;
	for (size_t index = 0; index < stack->number; index++) {
		/* A return address can lie past the end of the function that called. */
		bool is_after_call = index > 0;
		uint64_t address;

		memcpy(&address, stack->text + index * sizeof(address), sizeof(address));
		(item->shape->has_image ? add_user_frames : add_kernel_frame)(
			decoder, item, address - is_after_call, is_after_call);
	}
	return (frame_vec){(const struct frame *)decoder->frames.bytes,
			   decoder->frames.length / sizeof(struct frame)};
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
