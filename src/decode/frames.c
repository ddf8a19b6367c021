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

static struct frame kernel_frame_with_line(struct decoder *decoder, uint64_t time, uint64_t address)
{
	struct frame frame = kernel_frame(decoder, time, address);
	struct binary *image = frame.function ? images_find(decoder->images, frame.owner) : NULL;
	uint64_t linked;

	if (image && binary_linked_address(image, address, &linked))
		add_line(&frame, image, linked);
	return frame;
}

static struct frame find_user_frame(struct decoder *decoder, pid_t pid, uint64_t time,
				    uint64_t address, bool with_line)
{
	struct mapped_address found = spaces_find(decoder->spaces, pid, time, address);
	struct frame frame = {address, .offset = found.offset,
			      .owner = found.path ? file_name_of(found.path) : NULL};
	const struct symbol *symbol;
	uint64_t linked;

	if (!found.binary || !binary_address_of(found.binary, found.offset, &linked))
		return frame;
	symbol = symbol_at(binary_symbols(found.binary), linked);
	if (symbol) {
		frame.function = symbol->name;
		frame.offset = linked - symbol->address;
		frame.size = symbol->size;
	}
	if (with_line)
		add_line(&frame, found.binary, linked);
	return frame;
}

struct frame user_frame(struct decoder *decoder, pid_t pid, uint64_t time, uint64_t address)
{
	return find_user_frame(decoder, pid, time, address, false);
}

struct frame stack_frame(struct decoder *decoder, const struct item *item,
			 const struct datum *stack, size_t index)
{
	const struct site *site = item->record->site;
	/* A return address can lie past the end of the function that called, so look just before.
	 */
	bool is_after_call = index > 0;
	/* A kprobe's instruction pointer is one past the probe. */
	bool is_after_trap =
		!index && !item->shape->has_image && site->kind == SITE_KERNEL && !site->is_return;
	struct frame frame;
	uint64_t address;

	memcpy(&address, stack->text + index * sizeof(address), sizeof(address));
	address -= is_after_call || is_after_trap;
	frame = item->shape->has_image
			? find_user_frame(decoder, item_process(item), item->record->time, address,
					  true)
			: kernel_frame_with_line(decoder, item->record->time, address);
	/* An init function has left the kernel's symbols by now. */
	if (is_after_trap && !frame.function && site->module && !site->event->summary)
		frame = (struct frame){address, site->symbol, site->symbol_offset,
				       site->symbol_size, site->module};
	frame.address += is_after_call;
	frame.offset += is_after_call;
	return frame;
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
	put_char(buffer, '+');
	put_hex(buffer, frame->offset);
	if (frame->source_file)
		put_format(buffer, " (%s:%u)", file_name_of(frame->source_file),
			   frame->source_line);
	else if (frame->function && frame->owner)
		put_format(buffer, " [%s]", frame->owner);
}
