/* Folded stacks for flame graphs: the keys as frames, outermost first, then the first aggregate. */
#include "output/printer.h"

#include "base/text.h"
#include "stack/frames.h"

struct line {
	const char *frames;
	long double weight;
};

struct bprobe_error *require_aggregates(const struct model *model)
{
	vec_each(event, &model->events) {
		if (is_printed(*event))
			return error_hint(
				error_input(
					"this format shows only aggregates, and %s prints each hit",
					(*event)->name),
				"end its spec in an aggregate, as in => count() by $ustack");
	}
	return NULL;
}

/* A name must not be able to end its frame or its line. */
static void put_frame_name(struct buffer *line, const char *name, size_t length)
{
	put_separator(line, ";");
	for (const char *semicolon; (semicolon = memchr(name, ';', length));) {
		put_escaped(line, name, semicolon - name, 0);
		put_text(line, "\\x3b");
		length -= semicolon + 1 - name;
		name = semicolon + 1;
	}
	put_escaped(line, name, length, 0);
}

static void put_stack(struct printer *printer, struct buffer *line, const struct item *item)
{
	struct decoded_value stack = decode_value(printer->decoder, item);
	frame_vec frames = stack.kind == DECODED_STACK ? stack_frames(&printer->decoder->symbolizer,
								      item, stack_of(&stack))
						       : (frame_vec){0};

	if (stack.kind != DECODED_STACK || stack.is_cut)
		put_frame_name(line, "[incomplete]", strlen("[incomplete]"));
	for (size_t index = frames.count; index-- > 0;) {
		struct frame frame = frames.items[index];

		printer->scratch.length = 0;
		put_format(&printer->scratch, frame.function ? "%s" : "[%s]", frame.function ?: frame.owner ?: "unknown");
		put_frame_name(line, printer->scratch.bytes, printer->scratch.length);
	}
}

/* The other keys are the root; user frames call the kernel's. */
static void put_frames(struct printer *printer, struct buffer *line,
		       const struct aggregation_row *row)
{
	for (int turn = 0; turn < 3; turn++) {
		for (struct item item = {0}; next_field(&row->key, &item);) {
			if (turn != (item.display->kind != DISPLAY_STACK ? 0
				     : item.display->has_exec_id	 ? 1
									 : 2))
				continue;
			if (turn) {
				put_stack(printer, line, &item);
				continue;
			}
			printer->scratch.length = 0;
			put_plain_value(printer->decoder, &printer->scratch, &item);
			put_frame_name(line, buffer_text(&printer->scratch),
				       printer->scratch.length);
		}
	}
}

static void put_set(struct printer *printer, const struct row_set *set, bool names_events)
{
	const struct aggregate *weight = &set->aggregation->aggregates.items[0];
	bool adds_up = weight->kind == AGGREGATE_COUNT_HITS || weight->kind == AGGREGATE_SUM;
	AUTO_ARENA struct arena arena = {0};
	AUTO_BUFFER struct buffer frames = {0};
	VEC(struct line *) lines = {0};
	struct table known = {0};

	for (size_t index = 0; index < rows_shown(printer, set); index++, frames.length = 0) {
		const struct aggregation_row *row = set->rows.items[index];
		struct line **line;

		if (names_events)
			put_frame_name(&frames, row->event->name, strlen(row->event->name));
		put_frames(printer, &frames, row);
		if (!frames.length)
			put_frame_name(&frames, row->event->name, strlen(row->event->name));
		/* Stacks that differ only in their offsets become one line. */
		line = (struct line **)table_slot(&arena, &known, frames.bytes, frames.length);
		if (!*line || !adds_up)
			*line = *vec_push(&arena, &lines,
					  NEW(&arena, struct line,
					      .frames = buffer_to_arena(&frames, &arena)));
		(*line)->weight += aggregate_result(set->aggregation, row, weight).value;
	}
	vec_each(line, &lines)
		put_format(&printer->out, "%s %.0Lf\n", (*line)->frames, (*line)->weight);
}

static void put_rows(struct printer *printer, const struct row_set *sets, size_t count)
{
	for (const struct row_set *set = sets; set < sets + count; set++)
		put_set(printer, set, count > 1 || set->aggregation->events.count > 1);
}

const struct format folded_format = {.check = require_aggregates, .rows = put_rows};
