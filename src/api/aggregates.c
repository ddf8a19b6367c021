#include "api/aggregates.h"

#include "api/handles.h"
#include "base/text.h"
#include "engine/read/maps.h"

struct bprobe_row {
	struct bprobe_event key;
	const struct aggregation_row *row;
};

struct row_set *new_row_sets(struct arena *arena, const struct model *model)
{
	struct row_set *sets = NEW_ARRAY(arena, struct row_set, model->aggregations.count);

	for (size_t index = 0; index < model->aggregations.count; index++)
		sets[index] = (struct row_set){.arena = arena,
					       .aggregation = model->aggregations.items[index]};
	return sets;
}

struct bprobe_error *take_rows(struct bprobe_session *session, struct row_set *sets)
{
	size_t count = session->model.aggregations.count;
	AUTO_ARENA struct arena arena = {0};
	struct aggregation_dump *dumps = NEW_ARRAY(&arena, struct aggregation_dump, count);

	if (!session->engine)
		return error_input("the session is not attached");
	if (count)
		TRY(engine_take_aggregates(session->engine, &arena, dumps));
	if (session->user_aggregation)
		take_user_aggregation(session->user_aggregation, &session->decoder, sets);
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
	for (size_t index = 0; index < session->model.aggregations.count; index++)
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
	vec_each(aggregate, &row->row->event->aggregation->aggregates)
		if (same(aggregate->name, name))
			return aggregate;
	return NULL;
}

bool bprobe_row_value(const struct bprobe_row *row, const char *name, long double *value)
{
	const struct aggregate *aggregate = find_aggregate(row, name);
	struct aggregate_result result =
		aggregate ? aggregate_result(row->row->event->aggregation, row->row, aggregate)
			  : (struct aggregate_result){0};

	*value = result.value;
	return result.is_known;
}

uint64_t bprobe_row_bucket(const struct bprobe_row *row, const char *name, size_t index,
			   long double *min, long double *max)
{
	const struct aggregate *aggregate = find_aggregate(row, name);
	const struct merged_accumulator *merged =
		aggregate ? &row->row->merged[aggregate->accumulator] : NULL;
	struct bucket_range range;

	if (!merged || !is_histogram(aggregate) || index >= merged->buckets.count)
		return 0;
	range = range_of_bucket(
		&row->row->event->aggregation->accumulators.items[aggregate->accumulator],
		merged->buckets.items[index].index);
	*min = range.has_min ? (long double)range.min : -__builtin_infl();
	*max = range.has_max ? (long double)range.max : __builtin_infl();
	return merged->buckets.items[index].count;
}
