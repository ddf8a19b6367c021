/* Reading the rows of aggregates. */
#include "api/session.h"

#include "base/text.h"

struct bprobe_row {
	struct bprobe_event key;
	const struct summary_row *row;
};

struct row_set *new_row_sets(struct arena *arena, const struct model *model)
{
	struct row_set *sets = NEW_ARRAY(arena, struct row_set, model->summaries.count);

	for (size_t index = 0; index < model->summaries.count; index++)
		sets[index] =
			(struct row_set){.arena = arena, .summary = model->summaries.items[index]};
	return sets;
}

struct bprobe_error *take_rows(struct bprobe_session *session, struct row_set *sets)
{
	size_t count = session->model.summaries.count;
	AUTO_ARENA struct arena arena = {0};
	struct summary_dump *dumps = NEW_ARRAY(&arena, struct summary_dump, count);

	if (!session->engine)
		return error_input("the session is not attached");
	if (count)
		TRY(engine_take_aggregates(session->engine, &arena, dumps));
	if (session->gathering)
		take_gathered(session->gathering, &session->decoder, sets);
	for (size_t index = 0; index < count; index++) {
		add_dump(&session->decoder, &sets[index], &dumps[index]);
		sort_rows(&sets[index]);
	}
	return NULL;
}

struct bprobe_error *bprobe_read_aggregates(struct bprobe_session *session,
					    bprobe_row_handler *handler, void *context)
{
	AUTO_ARENA struct arena arena = {0};
	struct row_set *sets = new_row_sets(&arena, &session->model);

	TRY(take_rows(session, sets));
	for (size_t index = 0; index < session->model.summaries.count; index++)
		vec_each(row, &sets[index].rows)
			handler(context, &(struct bprobe_row){
						 .key = {.session = session, .record = (*row)->key},
						 .row = *row});
	return NULL;
}

const char *bprobe_row_event(const struct bprobe_row *row)
{
	return row->row->event->name;
}

bool bprobe_row_key_number(const struct bprobe_row *row, const char *key, uint64_t *number)
{
	return bprobe_event_number(&row->key, key, number);
}

const char *bprobe_row_key_text(const struct bprobe_row *row, const char *key)
{
	return bprobe_event_text(&row->key, key);
}

static const struct aggregate *find_aggregate(const struct bprobe_row *row, const char *name)
{
	vec_each(aggregate, &row->row->event->summary->aggregates)
		if (same(aggregate->name, name))
			return aggregate;
	return NULL;
}

bool bprobe_row_value(const struct bprobe_row *row, const char *name, long double *value)
{
	const struct aggregate *aggregate = find_aggregate(row, name);
	struct figure figure = aggregate ? figure_of(row->row->event->summary, row->row, aggregate)
					 : (struct figure){0};

	*value = figure.value;
	return figure.is_known;
}

uint64_t bprobe_row_bucket(const struct bprobe_row *row, const char *name, size_t index,
			   long double *min, long double *max)
{
	const struct aggregate *aggregate = find_aggregate(row, name);
	const struct total *total = aggregate ? &row->row->totals[aggregate->tally] : NULL;
	struct bucket_range range;

	if (!total || !is_histogram(aggregate) || index >= total->buckets.count)
		return 0;
	range = range_of_bucket(&row->row->event->summary->tallies.items[aggregate->tally],
				total->buckets.items[index].index);
	*min = range.has_min ? (long double)range.min : -__builtin_infl();
	*max = range.has_max ? (long double)range.max : __builtin_infl();
	return total->buckets.items[index].count;
}
