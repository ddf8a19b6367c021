#include "output/call_paths.h"

#include "base/text.h"
#include "stack/frames.h"

static void add_name(struct arena *arena, call_path *path, const char *name, const char *key)
{
	vec_push(arena, path, {.name = name, .length = strlen(name), .key = key});
}

static const char *frame_name(struct arena *arena, const struct frame *frame)
{
	if (frame->function)
		return frame->function;
	return frame->owner && *frame->owner == '['
		       ? frame->owner
		       : arena_printf(arena, "[%s]", frame->owner ?: "unknown");
}

static void add_stack(struct printer *printer, struct arena *arena, call_path *path,
		      const struct item *item)
{
	struct decoded_value stack = decode_value(printer->decoder, item);
	frame_vec frames = stack.kind == DECODED_STACK ? stack_frames(&printer->decoder->symbolizer,
								      item, stack_of(&stack))
						       : (frame_vec){0};

	if (stack.kind != DECODED_STACK || stack.is_cut)
		add_name(arena, path, "[incomplete]", NULL);
	for (size_t index = frames.count; index-- > 0;) {
		add_name(arena, path, frame_name(arena, &frames.items[index]), NULL);
		path->items[path->count - 1].frame = frames.items[index];
	}
}

call_path path_of_row(struct printer *printer, struct arena *arena,
		      const struct aggregation_row *row, bool names_event)
{
	call_path path = {0};

	if (names_event)
		add_name(arena, &path, row->event->name, "event");
	for (struct item item = {0}; next_field(&row->key, &item);) {
		if (item.display->kind == DISPLAY_STACK)
			continue;
		printer->scratch.length = 0;
		put_plain_value(printer->decoder, &printer->scratch, &item);
		vec_push(arena, &path,
			 {.name = buffer_to_arena(&printer->scratch, arena),
			  .length = printer->scratch.length,
			  .key = item.field->name});
	}
	for (int is_user = 1; is_user >= 0; is_user--)
		for (struct item item = {0}; next_field(&row->key, &item);)
			if (item.display->kind == DISPLAY_STACK &&
			    item.display->has_exec_id == is_user)
				add_stack(printer, arena, &path, &item);
	if (!path.count)
		add_name(arena, &path, row->event->name, "event");
	return path;
}

bool has_several_events(const struct row_set *sets, size_t count)
{
	return count > 1 || (count && sets->aggregation->events.count > 1);
}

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

struct bprobe_error *require_sums(const struct model *model)
{
	vec_each(each, &model->aggregations)
		if (!adds_up((*each)->aggregates.items))
			return error_hint(error_input("this format adds rows up, which cannot be "
						      "done with %s of %s",
						      (*each)->aggregates.items->name,
						      (*each)->events.items[0]->name),
					  "put count() or sum() first");
	return require_aggregates(model);
}

bool counts_samples(const struct aggregation *aggregation)
{
	return aggregation->events.items[0]->sites.items[0]->kind == SITE_SAMPLE;
}

const char *name_of_weight(const struct aggregation *aggregation, const struct aggregate *aggregate)
{
	return aggregate->kind == AGGREGATE_COUNT_HITS && same(aggregate->name, "count") &&
			       counts_samples(aggregation)
		       ? "samples"
		       : aggregate->name;
}

uint64_t count_lost(const struct event_stats *stats, size_t count)
{
	uint64_t lost = 0;

	for (size_t index = 0; index < count; index++)
		lost += stats[index].lost_ring + stats[index].lost_table + stats[index].missed;
	return lost;
}
