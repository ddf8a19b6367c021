/* Aggregates for people: aligned tables, and blocks where there are histograms or stacks. */
#include "output/printer.h"

#include <sys/param.h>

#include "base/text.h"
#include "bpf/abi/buckets.h"
#include "decode/styles.h"

#define BAR_WIDTH 40
#define COLUMN_WIDTH_MAX 80

struct grid {
	struct arena arena;
	string_vec cells;
	size_t columns, left_aligned;
};

static void put_aggregate(const struct printer *printer, struct buffer *out,
			  const struct row_set *set, const struct aggregation_row *row,
			  const struct aggregate *aggregate)
{
	struct aggregate_result result = aggregate_result(set->aggregation, row, aggregate);

	if (!result.is_known)
		put_text(out, "(unknown)");
	else if (aggregate->is_time)
		put_duration(out, result.value);
	else if (aggregate->asks_for_unit || (aggregate->is_size && printer->decoder->is_pretty &&
					      looks_like_bytes(result.value)))
		put_size(out, result.value);
	else if (result.is_whole)
		put_result(out, &result);
	else
		put_format(out, "%.2Lf", result.value);
}

static void add_cell_text(struct grid *grid, struct buffer *text)
{
	vec_push(&grid->arena, &grid->cells, buffer_to_arena(text, &grid->arena));
	text->length = 0;
}

static void put_grid(struct printer *printer, struct grid *grid)
{
	size_t *widths = NEW_ARRAY(&grid->arena, size_t, grid->columns);

	for (size_t index = 0; index < grid->cells.count; index++) {
		size_t width =
			display_width(grid->cells.items[index], strlen(grid->cells.items[index]));

		widths[index % grid->columns] =
			MAX(widths[index % grid->columns], MIN(width, COLUMN_WIDTH_MAX));
	}
	for (size_t index = 0; index < grid->cells.count; index++) {
		const char *cell = grid->cells.items[index];
		size_t column = index % grid->columns,
		       gap = widths[column] -
			     MIN(widths[column], display_width(cell, strlen(cell)));

		put_repeated(&printer->out, ' ', 2 + (column < grid->left_aligned ? 0 : gap));
		if (index < grid->columns)
			put_name(printer, &printer->out, cell, COLOUR_NAME);
		else
			put_text(&printer->out, cell);
		put_repeated(&printer->out, column + 1 < grid->columns ? ' ' : '\n',
			     column < grid->left_aligned ? gap : column + 1 == grid->columns);
		end_row(printer);
	}
}

static void put_table(struct printer *printer, const struct row_set *set)
{
	const field_vec *keys = &set->rows.items[0]->key.action->fields;
	bool names_events = set->aggregation->events.count > 1;
	struct buffer *text = &printer->scratch;
	struct grid grid = {.left_aligned = names_events + keys->count};

	if (names_events)
		vec_push(&grid.arena, &grid.cells, "event");
	vec_each(key, keys)
		vec_push(&grid.arena, &grid.cells, key->name);
	vec_each(aggregate, &set->aggregation->aggregates)
		vec_push(&grid.arena, &grid.cells, aggregate->name);
	grid.columns = grid.cells.count;
	text->length = 0;
	for (size_t index = 0; index < rows_shown(printer, set); index++) {
		const struct aggregation_row *row = set->rows.items[index];

		if (names_events) {
			put_escaped(text, row->event->name, strlen(row->event->name), 0);
			add_cell_text(&grid, text);
		}
		for (struct item item = {0}; next_field(&row->key, &item);
		     add_cell_text(&grid, text))
			put_text_value(printer->decoder, text, &item);
		vec_each(aggregate, &set->aggregation->aggregates) {
			put_aggregate(printer, text, set, row, aggregate);
			add_cell_text(&grid, text);
		}
	}
	put_grid(printer, &grid);
	arena_release(&grid.arena);
}

static void put_bound(struct buffer *out, __int128 value, bool is_time)
{
	int power = 0;

	if (is_time) {
		put_duration(out, (long double)value);
		return;
	}
	for (; value && value % 1024 == 0 && power < 6; power++)
		value /= 1024;
	put_wide(out, value, true);
	put_bytes(out, &" KMGTPE"[power], power > 0);
}

static void put_range(struct buffer *out, struct bucket_range range, bool is_time)
{
	put_text(out, !range.has_min ? "below " : range.has_max ? "[" : "from ");
	if (range.has_min)
		put_bound(out, range.min, is_time);
	if (range.has_min && range.has_max && range.min == range.max) {
		put_char(out, ']');
	} else if (range.has_max) {
		put_text(out, range.has_min ? ", " : "");
		put_bound(out, range.max + 1, is_time);
		put_text(out, range.has_min ? ")" : "");
	}
}

/* A bucket that holds anything gets a bar, however short. */
static void put_bar(struct printer *printer, uint64_t count, uint64_t most)
{
	static const char *const eighths[] = {"",	"\u258f", "\u258e", "\u258d",
					      "\u258c", "\u258b", "\u258a", "\u2589"};
	size_t length = count ? MAX((size_t)((long double)count * BAR_WIDTH * 8 / most), 1) : 0;

	put_text(&printer->out, printer->has_colour ? " |" COLOUR_BAR : " |");
	if (!printer->has_colour)
		put_repeated(&printer->out, '#', (length + 7) / 8);
	for (size_t full = 0; printer->has_colour && full < length / 8; full++)
		put_text(&printer->out, "\u2588");
	put_format(&printer->out, "%s%s%*s|\n", printer->has_colour ? eighths[length % 8] : "",
		   printer->has_colour ? COLOUR_OFF : "", (int)(BAR_WIDTH - (length + 7) / 8), "");
}

static void put_histogram(struct printer *printer, const struct accumulator *accumulator,
			  const struct merged_accumulator *merged,
			  const struct aggregate *aggregate)
{
	const struct bucket *next = merged->buckets.items, *end = vec_end(&merged->buckets);
	struct buffer *label = &printer->scratch;
	uint64_t most = 0;

	put_text(&printer->out, "    ");
	put_name(printer, &printer->out, aggregate->name, COLOUR_NAME);
	put_text(&printer->out, merged->buckets.count ? ":\n" : ": no values\n");
	vec_each(bucket, &merged->buckets)
		most = MAX(most, bucket->count);
	for (uint32_t index = most ? next->index : 0; most && next < end; index++) {
		uint64_t count = next->index == index ? next++->count : 0;

		label->length = 0;
		put_range(label, range_of_bucket(accumulator, index), aggregate->is_time);
		put_format(&printer->out, "    %s%*s", buffer_text(label),
			   22 - (int)MIN(display_width(label->bytes, label->length), 21), "");
		put_padded(&printer->out, count, 9, ' ');
		put_bar(printer, count, most);
	}
}

static void put_label(struct printer *printer, const char *name, size_t line_start)
{
	put_text(&printer->out, printer->out.length == line_start ? "  " : " ");
	put_name(printer, &printer->out, name, COLOUR_NAME);
	put_char(&printer->out, '=');
}

static void put_block(struct printer *printer, const struct row_set *set,
		      const struct aggregation_row *row)
{
	const struct aggregation *aggregation = set->aggregation;
	size_t start = printer->out.length;

	if (aggregation->events.count > 1) {
		put_label(printer, "event", start);
		put_escaped(&printer->out, row->event->name, strlen(row->event->name), 0);
	}
	for (struct item item = {0}; next_field(&row->key, &item);) {
		if (item.display->kind == DISPLAY_STACK)
			continue;
		put_label(printer, item.field->name, start);
		put_text_value(printer->decoder, &printer->out, &item);
	}
	vec_each(aggregate, &aggregation->aggregates) {
		if (is_histogram(aggregate))
			continue;
		put_label(printer, aggregate->name, start);
		put_aggregate(printer, &printer->out, set, row, aggregate);
	}
	put_text(&printer->out, printer->out.length > start ? "\n" : "");
	for (struct item item = {0}; next_field(&row->key, &item);)
		if (item.display->kind == DISPLAY_STACK)
			put_stack_lines(printer, &item, "      ");
	vec_each(aggregate, &aggregation->aggregates)
		if (is_histogram(aggregate))
			put_histogram(printer,
				      &aggregation->accumulators.items[aggregate->accumulator],
				      &row->merged[aggregate->accumulator], aggregate);
}

static bool needs_blocks(const struct row_set *set)
{
	vec_each(key, &set->rows.items[0]->key.action->fields)
		if (key->display.kind == DISPLAY_STACK)
			return true;
	vec_each(aggregate, &set->aggregation->aggregates)
		if (is_histogram(aggregate))
			return true;
	return false;
}

static void put_title(struct printer *printer, const struct aggregation *aggregation)
{
	const struct event *first = aggregation->events.items[0];
	const char *name = aggregation->events.count > 1 ? first->sites.items[0]->spec->place.name
							 : first->name;

	/* Pending marks go by their own name: several events can place them. */
	if (printer->are_pending && printer->decoder->is_pretty)
		name = aggregation->pending_mark;
	put_text(&printer->out, printer->has_printed ? "\n" : "");
	put_name(printer, &printer->out, name, COLOUR_BOLD);
	put_text(&printer->out, printer->are_pending ? " (pending)" : "");
	if (printer->interval) {
		put_text(&printer->out, " at ");
		put_time(printer, &printer->out, printer->time, 3);
	}
	put_text(&printer->out, ":\n");
	printer->has_printed = true;
}

void put_text_rows(struct printer *printer, const struct row_set *sets, size_t count)
{
	for (const struct row_set *set = sets; set < sets + count; set++) {
		size_t shown = rows_shown(printer, set);

		put_title(printer, set->aggregation);
		if (!shown)
			put_text(&printer->out, printer->are_pending && printer->decoder->is_pretty
							? "  (none)\n"
							: "  (no hits)\n");
		else if (!needs_blocks(set))
			put_table(printer, set);
		for (size_t index = 0; index < shown && needs_blocks(set); index++) {
			put_text(&printer->out, index ? "\n" : "");
			put_block(printer, set, set->rows.items[index]);
			end_row(printer);
		}
		if (shown < set->rows.count)
			put_format(&printer->out, "  (%zu more)\n", set->rows.count - shown);
	}
}
