#include "api/aggregates.h"

#include <sys/param.h>

#include "api/common.h"
#include "api/handles.h"
#include "base/text.h"
#include "engine/read/maps.h"

struct bprobe_row {
	struct bprobe_event key;
	const struct aggregation_row *row;
};

/* The copies of the maps are gone before the buckets come, which keeps the peak of memory low. */
static FALLIBLE take_all_but_buckets(struct bprobe_session *session, struct row_set *sets,
				     bool are_totals, struct arena *arena,
				     struct aggregation_dump *dumps, struct numbered_rows *numbered)
{
	size_t count = session->model.aggregations.count;
	AUTO_ARENA struct arena scratch = {0};

	if (count)
		TRY(engine_take_aggregates(session->engine, &scratch, arena, dumps));
	for (size_t index = 0; !are_totals && index < count; index++)
		sets[index].key_arena = &scratch;
	if (session->user_aggregation)
		take_user_aggregation(session->user_aggregation, &session->decoder, sets);
	for (size_t index = 0; index < count; index++) {
		numbered[index] = add_dump(arena, &session->decoder, &sets[index], &dumps[index]);
		if (!are_totals)
			sets[index].by_key = (struct table){0};
		sets[index].key_arena = NULL;
	}
	return NULL;
}

struct bprobe_error *take_rows(struct bprobe_session *session, struct row_set *sets,
			       bool are_totals)
{
	size_t count = session->model.aggregations.count;
	AUTO_ARENA struct arena arena = {0};
	struct aggregation_dump *dumps = NEW_ARRAY(&arena, struct aggregation_dump, count);
	struct numbered_rows *numbered = NEW_ARRAY(&arena, struct numbered_rows, count);

	if (!session->engine)
		return error_input("the session is not attached");
	TRY(take_all_but_buckets(session, sets, are_totals, &arena, dumps, numbered));
	for (size_t index = 0; index < count; index++) {
		TRY(walk_map(dumps[index].bucket_map, dumps[index].clears, add_buckets,
			     &numbered[index]));
		sort_rows(&sets[index]);
		if (sets[index].aggregation->can_spill && !are_totals)
			drop_excess_rows(session->user_aggregation, &sets[index]);
	}
	return NULL;
}

struct bprobe_error *bprobe_read_aggregates(struct bprobe_session *session,
					    bprobe_row_handler *handler, void *context)
{
	AUTO_ARENA struct arena arena = {0};
	struct row_set *sets = new_row_sets(&arena, &session->model);

	TRY(take_rows(session, sets, false));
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

bool bprobe_row_field(const struct bprobe_row *row, size_t index, struct bprobe_field *field)
{
	return describe_row_field(row->row->key.action, index, field);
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
	vec_each(aggregate, &row->row->key.action->aggregation->aggregates)
		if (same(aggregate->name, name))
			return aggregate;
	return NULL;
}

bool bprobe_row_key_real(const struct bprobe_row *row, const char *key, double *number)
{
	return bprobe_event_real(&row->key, key, number);
}

static struct aggregate_result result_named(const struct bprobe_row *row, const char *name)
{
	const struct aggregate *aggregate = find_aggregate(row, name);

	return aggregate ? aggregate_result(row->row->key.action->aggregation, row->row, aggregate)
			 : (struct aggregate_result){0};
}

bool bprobe_row_unsigned(const struct bprobe_row *row, const char *name, uint64_t *value)
{
	struct aggregate_result result = result_named(row, name);
	bool fits = result.is_whole && result.whole >= 0 && result.whole <= UINT64_MAX;

	*value = fits ? (uint64_t)result.whole : 0;
	return fits;
}

bool bprobe_row_signed(const struct bprobe_row *row, const char *name, int64_t *value)
{
	struct aggregate_result result = result_named(row, name);
	bool fits = result.is_whole && result.whole >= INT64_MIN && result.whole <= INT64_MAX;

	*value = fits ? (int64_t)result.whole : 0;
	return fits;
}

bool bprobe_row_real(const struct bprobe_row *row, const char *name, double *value)
{
	struct aggregate_result result = result_named(row, name);

	*value = (double)result.value;
	return result.is_known;
}

bool bprobe_row_value(const struct bprobe_row *row, const char *name, long double *value)
{
	struct aggregate_result result = result_named(row, name);

	*value = result.value;
	return result.is_known;
}

struct found_bucket {
	uint64_t count; /* 0 if there is none */
	struct bucket_range range;
	bool is_signed;
};

static struct found_bucket find_bucket(const struct bprobe_row *row, const char *name, size_t index)
{
	const struct aggregate *aggregate = find_aggregate(row, name);
	const struct merged_accumulator *merged =
		aggregate ? &row->row->merged[aggregate->accumulator] : NULL;
	const struct accumulator *accumulator;

	if (!merged || !is_histogram(aggregate) || index >= merged->buckets.count)
		return (struct found_bucket){0};
	accumulator =
		&row->row->key.action->aggregation->accumulators.items[aggregate->accumulator];
	return (struct found_bucket){
		.count = merged->buckets.items[index].count,
		.range = range_of_bucket(accumulator, merged->buckets.items[index].index),
		.is_signed = accumulator->is_signed};
}

bool bprobe_row_histogram(const struct bprobe_row *row, const char *name, size_t index,
			  struct bprobe_bucket *bucket)
{
	struct found_bucket found = find_bucket(row, name, index);
	/* The bucket of INT64_MIN reaches below it, so clamp its minimum. */
	struct bprobe_bucket own = {
		.count = found.count,
		.min = found.range.has_min ? (uint64_t)MAX(found.range.min, INT64_MIN) : 0,
		.max = (uint64_t)found.range.max,
		.is_signed = found.is_signed,
		.has_min = found.range.has_min,
		.has_max = found.range.has_max};

	give_sized(bucket, &own, sizeof(own));
	return found.count;
}

uint64_t bprobe_row_bucket(const struct bprobe_row *row, const char *name, size_t index,
			   long double *min, long double *max)
{
	struct found_bucket found = find_bucket(row, name, index);

	if (found.count) {
		*min = found.range.has_min ? (long double)found.range.min : -__builtin_infl();
		*max = found.range.has_max ? (long double)found.range.max : __builtin_infl();
	}
	return found.count;
}
