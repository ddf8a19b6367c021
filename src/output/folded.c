/* Folded stacks for flame graphs: the keys as frames, outermost first, then the first aggregate. */
#include "output/call_paths.h"

#include "base/text.h"
#include "stack/frames.h"

struct line {
	const char *frames;
	long double weight;
};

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

static void put_frames(struct printer *printer, struct buffer *line,
		       const struct aggregation_row *row, bool names_event)
{
	AUTO_ARENA struct arena arena = {0};
	call_path path = path_of_row(printer, &arena, row, names_event);

	vec_each(step, &path) {
		printer->scratch.length = 0;
		if (step->frame.origin == FRAME_OF_PYTHON)
			put_frame(&printer->scratch, &step->frame);
		else
			put_bytes(&printer->scratch, step->name, step->length);
		put_frame_name(line, printer->scratch.bytes, printer->scratch.length);
	}
}

static void put_set(struct printer *printer, const struct row_set *set, bool names_events)
{
	const struct aggregate *weight = &set->aggregation->aggregates.items[0];
	AUTO_ARENA struct arena arena = {0};
	AUTO_BUFFER struct buffer frames = {0};
	VEC(struct line *) lines = {0};
	struct table known = {0};

	for (size_t index = 0; index < rows_shown(printer, set); index++, frames.length = 0) {
		const struct aggregation_row *row = set->rows.items[index];
		struct line **line;

		put_frames(printer, &frames, row, names_events);
		if (!frames.length)
			put_frame_name(&frames, row->event->name, strlen(row->event->name));
		/* Stacks that differ only in their offsets become one line. */
		line = (struct line **)table_slot(&arena, &known, frames.bytes, frames.length);
		if (!*line || !adds_up(weight))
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
		put_set(printer, set, has_several_events(sets, count));
}

const struct format folded_format = {
	.check = require_aggregates, .rows = put_rows, .shows_only_functions = true};
