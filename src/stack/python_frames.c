#include "stack/python_frames.h"

#include <sys/param.h>

#include "base/text.h"
#include "engine/load/unwind_tables.h"

#define CUT "..."
/* Python keeps each byte of a path that is no UTF-8 as one of these surrogates. */
#define ESCAPED_BYTES 0xdc80

static void put_characters(struct buffer *out, const struct python_text *text)
{
	for (size_t at = 0; text->width && at + text->width <= MIN(text->size, PYTHON_TEXT_SIZE);
	     at += text->width) {
		uint32_t character = 0;

		memcpy(&character, text->bytes + at, MIN(text->width, sizeof(character)));
		if (character - ESCAPED_BYTES < 0x80)
			put_char(out, (char)character);
		else
			put_utf8(out, character);
	}
}

static const char *text_of(struct symbolizer *symbolizer, uint32_t id, bool is_path)
{
	struct arena *arena = symbolizer->spaces->files->arena;
	const uint32_t key[] = {id, is_path};
	void **known = table_slot(arena, &symbolizer->python_names, key, sizeof(key));
	const struct python_text *text = *known || !symbolizer->engine || !*symbolizer->engine
						 ? NULL
						 : python_text_of(*symbolizer->engine, id);
	AUTO_BUFFER struct buffer out = {0};

	if (!text)
		return *known;
	put_text(&out, text->is_cut && is_path ? CUT : "");
	put_characters(&out, text);
	put_text(&out, text->is_cut && !is_path ? CUT : "");
	return *known = buffer_to_arena(&out, arena);
}

bool add_python_frame(const struct frame_query *query)
{
	struct frame frame = {.origin = FRAME_OF_PYTHON,
			      .source_line = PYTHON_LINE(query->address)};

	if (!query->locator || !(query->address & FRAME_IS_PYTHON))
		return false;
	frame.function =
		text_of(query->symbolizer, PYTHON_NAME(query->address), false) ?: "[python]";
	frame.source_file = text_of(query->symbolizer, PYTHON_FILE(query->address), true);
	put_bytes(&query->symbolizer->frames, &frame, sizeof(frame));
	return true;
}
