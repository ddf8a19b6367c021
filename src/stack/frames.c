#include "stack/frames.h"

#include "base/text.h"
#include "elf/pclntab.h"
#include "stack/file_frames.h"
#include "stack/jit_frames.h"
#include "stack/kernel_frames.h"
#include "stack/locator.h"
#include "stack/own_frames.h"
#include "stack/python_frames.h"

/* The first source that knows an address names it. */
static frame_source *const sources[] = {add_kernel_frames, add_python_frame, add_jit_frame,
					add_file_frames, add_unnamed_frame};

static void drop_suffix(struct symbolizer *symbolizer, struct frame *frame)
{
	struct arena *arena = symbolizer->kernel->arena;
	size_t length = frame->function && IS_ONE_OF(frame->origin, FRAME_OF_FILE, FRAME_OF_KERNEL)
				? symbol_source_length(frame->function)
				: 0;
	void **known = length && frame->function[length]
			       ? table_slot(arena, &symbolizer->names, frame->function, length)
			       : NULL;

	if (known)
		frame->function = *known = *known ?: arena_strndup(arena, frame->function, length);
}

static bool follows_injected_call(const struct buffer *frames)
{
	return frames->length &&
	       is_injected_by_go(
		       ((const struct frame *)(frames->bytes + frames->length))[-1].symbol);
}

frame_vec stack_frames(struct symbolizer *symbolizer, const struct item *item, struct stack stack)
{
	const struct site *site = item->record->site;
	bool is_user = item->display->has_exec_id;
	struct locator locator = is_user ? locator_for(symbolizer, item) : (struct locator){0};
	struct frame *frames;
	size_t count;

	symbolizer->frames.length = 0;
	for (size_t index = 0; index < stack.depth; index++) {
		uint64_t word = stack_address(stack, index);
		/* A return address can lie past the end of the function that called. */
		bool is_after_call =
			is_user ? index > 0 && !(word & (FRAME_IS_EXACT | FRAME_IS_PYTHON)) &&
					  !follows_injected_call(&symbolizer->frames)
				: index > 0 || !has_registers(site);
		struct frame_query query = {.symbolizer = symbolizer,
					    .item = item,
					    .locator = is_user ? &locator : NULL,
					    .address = (is_user ? word & ~FRAME_IS_EXACT : word) -
						       is_after_call,
					    .is_after_call = is_after_call};

		for (size_t source = 0; source < COUNT_OF(sources); source++)
			if (sources[source](&query))
				break;
	}
	frames = (struct frame *)symbolizer->frames.bytes;
	count = symbolizer->frames.length / sizeof(*frames);
	for (size_t index = 0; symbolizer->hides_suffixes && index < count; index++)
		drop_suffix(symbolizer, &frames[index]);
	count = is_user || is_sampled(site) ? count : drop_own_frames(site, frames, count);
	return (frame_vec){.items = frames,
			   .count = symbolizer->depth && symbolizer->depth < count
					    ? symbolizer->depth
					    : count};
}

struct frame calling_frame(struct symbolizer *symbolizer, const struct record *record,
			   struct locator *locator, uint64_t address)
{
	/* A return address can lie past the end of the function that called. */
	struct frame frame =
		locator ? frame_of_symbol(symbolizer, locate_address(locator, address - 1))
			: kernel_frame(symbolizer, record->time, address - 1);

	if (locator)
		name_generated(locator, address - 1, &frame);
	frame.address = address;
	frame.offset++;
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

static void put_python_frame(struct buffer *buffer, const struct frame *frame)
{
	put_text(buffer, frame->function);
	if (frame->source_file)
		put_format(buffer, frame->source_line ? " (%s:%u)" : " (%s)",
			   file_name_of(frame->source_file), frame->source_line);
}

void put_frame(struct buffer *buffer, const struct frame *frame)
{
	if (frame->origin == FRAME_OF_PYTHON) {
		put_python_frame(buffer, frame);
		return;
	}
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

uint32_t frame_identity(struct symbolizer *symbolizer, const struct item *item, struct frame frame,
			bool ignores_offset)
{
	struct buffer *text = &symbolizer->text;
	uint32_t **known;

	if (ignores_offset && frame.function && frame.origin != FRAME_OF_PYTHON)
		frame.offset = frame.source_line = 0;
	text->length = 0;
	put_frame(text, &frame);
	/* The symbol tells overloads apart. */
	put_text(text, frame.symbol ?: "");
	/* Each process has its own generated code, which may yet get names. */
	if (item->display->has_exec_id && !frame.function && frame.offset == frame.address)
		put_unsigned(text, (pid_t)item_exec_id(item));
	known = (uint32_t **)table_slot(symbolizer->kernel->arena, &symbolizer->identities,
					text->bytes, text->length);
	if (!*known)
		*known = NEW(symbolizer->kernel->arena, uint32_t, symbolizer->identity_count++);
	return **known;
}
