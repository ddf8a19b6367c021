#include "decode/rows.h"

#include <sys/param.h>

#include "bpf/abi/buckets.h"
#include "engine/read/dump.h"
#include "engine/read/maps.h"
#include "stack/frames.h"

static void put_identity(struct decoder *decoder, const struct row_set *set,
			 struct buffer *identity, const struct item *item)
{
	struct decoded_value decoded = decode_value(decoder, item);
	frame_vec frames = decoded.kind == DECODED_STACK
				   ? stack_frames(&decoder->symbolizer, item, stack_of(&decoded))
				   : (frame_vec){0};
	uint64_t size_or_value = decoded.kind == DECODED_STACK ? frames.count
				 : decoded.text		       ? decoded.length
							       : decoded.number;

	put_char(identity, (char)(decoded.kind << 1 | decoded.is_cut));
	put_bytes(identity, &size_or_value, sizeof(size_or_value));
	if (decoded.kind == DECODED_STACK) {
		vec_each(frame, &frames)
			put_bytes(identity,
				  &(uint32_t){frame_identity(&decoder->symbolizer, item, *frame,
							     set->ignores_offsets)},
				  sizeof(uint32_t));
	} else if (decoded.text) {
		put_bytes(identity, decoded.text, decoded.length);
	}
	for (size_t index = 0; has_parts(decoded.kind) && index < decoded.number; index++) {
		struct item part = item_part(item, index);

		put_identity(decoder, set, identity, &part);
	}
}

struct row_set *new_row_sets(struct arena *arena, const struct model *model)
{
	struct row_set *sets = NEW_ARRAY(arena, struct row_set, model->aggregations.count);

	for (size_t index = 0; index < model->aggregations.count; index++)
		sets[index] = (struct row_set){.arena = arena,
					       .aggregation = model->aggregations.items[index]};
	return sets;
}

struct aggregation_row *add_row(struct row_set *set, const struct event *event,
				const struct record *key)
{
	struct aggregation_row *row =
		NEW(set->arena, struct aggregation_row, .event = event, .key = *key,
		    .merged = NEW_ARRAY(set->arena, struct merged_accumulator,
					set->aggregation->accumulators.count));

	row->key.bytes = arena_copy(set->arena, key->bytes, key->size);
	return *vec_push(set->arena, &set->rows, row);
}

struct aggregation_row *row_for(struct decoder *decoder, struct row_set *set,
				const struct event *event, const struct record *key)
{
	AUTO_BUFFER struct buffer identity = {0};
	struct aggregation_row **row;

	put_bytes(&identity, &(uint32_t){event->index}, sizeof(uint32_t));
	for (struct item item = {0}; next_field(key, &item);)
		put_identity(decoder, set, &identity, &item);
	if (set->most_rows && set->rows.count >= set->most_rows)
		return table_get(&set->by_key, identity.bytes, identity.length);
	row = (struct aggregation_row **)table_slot(set->key_arena ?: set->arena, &set->by_key,
						    identity.bytes, identity.length);
	return *row = *row ?: add_row(set, event, key);
}

static void add_to_bucket(struct arena *arena, struct merged_accumulator *merged, uint32_t index,
			  uint64_t count)
{
	size_t at = merged->buckets.count;

	while (at && merged->buckets.items[at - 1].index >= index)
		at--;
	if (at == merged->buckets.count || merged->buckets.items[at].index != index) {
		vec_push(arena, &merged->buckets, {0});
		memmove(&merged->buckets.items[at + 1], &merged->buckets.items[at],
			(merged->buckets.count - 1 - at) * sizeof(struct bucket));
		merged->buckets.items[at] = (struct bucket){.index = index};
	}
	merged->buckets.items[at].count += count;
}

static void add_accumulator(struct merged_accumulator *merged,
			    const struct accumulator_value *value, bool has_signed_low)
{
	uint64_t high = value->high - (has_signed_low && (int64_t)value->low < 0);

	merged->count += value->count;
	merged->sum += (unsigned __int128)high << 64 | value->low;
	merged->extreme = MAX(merged->extreme, value->low);
}

void add_value(struct row_set *set, struct aggregation_row *row, size_t index, uint64_t value)
{
	const struct accumulator *accumulator = &set->aggregation->accumulators.items[index];
	struct accumulator_value one = {.count = 1, .low = value};

	if (accumulator->kind == ACCUMULATOR_MIN || accumulator->kind == ACCUMULATOR_MAX)
		one.low = ordered(value, accumulator->is_signed) ^
			  (accumulator->kind == ACCUMULATOR_MIN ? UINT64_MAX : 0);
	add_accumulator(&row->merged[index], &one, accumulator->is_signed);
	if (has_buckets(accumulator->kind))
		add_to_bucket(set->arena, &row->merged[index], bucket_of(accumulator, value), 1);
}

bool merge_row(struct decoder *decoder, struct row_set *set, const struct aggregation_row *from)
{
	struct aggregation_row *row = row_for(decoder, set, from->event, &from->key);

	for (size_t index = 0; row && index < set->aggregation->accumulators.count; index++) {
		const struct merged_accumulator *more = &from->merged[index];
		struct merged_accumulator *merged = &row->merged[index];

		merged->count += more->count;
		merged->sum += more->sum;
		merged->extreme = MAX(merged->extreme, more->extreme);
		vec_each(bucket, &more->buckets)
			add_to_bucket(set->arena, merged, bucket->index, bucket->count);
	}
	return row;
}

static void put_chain(struct buffer *bytes, struct chunk chunk, const struct table *chunks)
{
	for (;;) {
		const struct chunk *next = table_get(chunks, &chunk.next, sizeof(chunk.next));

		put_bytes(bytes, chunk.bytes, MIN(chunk.length, TEXT_CHUNK_SIZE));
		if (!next || next->length >= chunk.length)
			return;
		chunk = *next;
	}
}

/* Makes a key look like an event's record, with its chains of chunks turned back into spans. */
static struct record expand_key(const struct decoder *decoder,
				const struct aggregation *aggregation, const uint8_t *key,
				const struct table *chunks, struct buffer *bytes)
{
	const struct site *site =
		decoder->model->events.items[((const struct key_header *)key)->event]
			->sites.items[0];
	const struct action_ir *action = aggregating_action(site->event, aggregation);
	const struct layout *layout = layout_of(decoder->compiled, site, action);

	bytes->length = 0;
	put_bytes(bytes, key, layout->fixed_size);
	for (size_t index = 0; index < layout->fetches.count; index++) {
		uint64_t start = bytes->length, span;

		if (!fetch_is_span(&layout->fetches.items[index]))
			continue;
		put_chain(bytes, *(const struct chunk *)(key + layout->offsets[index]), chunks);
		span = start | (bytes->length - start) << 32;
		memcpy(bytes->bytes + layout->offsets[index], &span, sizeof(span));
	}
	return (struct record){.bytes = (const uint8_t *)bytes->bytes,
			       .size = bytes->length,
			       .site = site,
			       .action = action,
			       .layout = layout};
}

static int by_id(const void *left, const void *right)
{
	return COMPARE(((const struct numbered_row *)left)->id,
		       ((const struct numbered_row *)right)->id);
}

/* The first release's pinned maps have no heat. */
static uint32_t lane_in(const struct map_dump *map, size_t index, size_t heat_offset)
{
	const uint8_t *value = map->values + index * map->value_size;

	return map->value_size > heat_offset ? ((const struct heat *)(value + heat_offset))->lane
					     : 0;
}

static void add_group(const struct numbered_rows *rows, struct aggregation_row *row,
		      const struct bucket_key *key, const __u64 *counts)
{
	for (uint32_t within = 0; within < BUCKET_GROUP_SIZE; within++)
		if (counts[within])
			add_to_bucket(rows->set->arena, &row->merged[key->accumulator],
				      key->group * BUCKET_GROUP_SIZE + within, counts[within]);
}

void add_buckets(void *numbered_rows, const struct map_dump *batch)
{
	const struct numbered_rows *rows = numbered_rows;
	const size_t size = offsetof(struct bucket_group, heat);

	for (size_t index = 0; rows->all.count && index < batch->count; index++) {
		const struct bucket_key *key = (const struct bucket_key *)batch->keys + index;
		const void *counts = batch->values + index * batch->value_size;
		const struct numbered_row *found =
			bsearch(&(struct numbered_row){.id = key->row}, rows->all.items,
				rows->all.count, sizeof(*found), by_id);
		uint32_t lane = lane_in(batch, index, size);

		for (size_t cpu = 0; found && counts;
		     counts = lane_of_cpu(&rows->lanes, cpu++, lane, size))
			add_group(rows, found->row, key, counts);
	}
}

/* Adds the row's shared accumulators, and then those of each CPU. */
static void add_accumulators(const struct row_set *set, struct aggregation_row *row,
			     const struct aggregation_dump *dump, size_t index)
{
	size_t count = set->aggregation->accumulators.count;
	const struct accumulator_value *values =
		(const void *)(dump->rows.values + index * dump->rows.value_size +
			       offsetof(struct row, accumulators));
	uint32_t lane = lane_in(&dump->rows, index, heat_offset(set->aggregation));

	for (size_t cpu = 0; values;
	     values = lane_of_cpu(&dump->lanes, cpu++, lane, count * sizeof(*values)))
		for (size_t accumulator = 0; accumulator < count; accumulator++)
			add_accumulator(&row->merged[accumulator], &values[accumulator],
					dump->has_signed_low &&
						set->aggregation->accumulators.items[accumulator]
							.is_signed);
}

struct numbered_rows add_dump(struct arena *arena, struct decoder *decoder, struct row_set *set,
			      const struct aggregation_dump *dump)
{
	struct numbered_rows rows = {.set = set, .lanes = dump->lanes};
	AUTO_ARENA struct arena scratch = {0};
	AUTO_BUFFER struct buffer bytes = {0};
	struct table chunks = {0};
	uint64_t now = monotonic_time();

	vec_reserve(arena, &rows.all, dump->rows.count);
	if (!set->rows.count)
		vec_reserve(set->arena, &set->rows, dump->rows.count);
	for (size_t index = 0; index < dump->chunks.count; index++)
		*table_slot(&scratch, &chunks, (const uint64_t *)dump->chunks.values + index,
			    sizeof(uint64_t)) =
			(void *)((const struct chunk *)dump->chunks.keys + index);
	for (size_t index = 0; index < dump->rows.count; index++) {
		struct record key =
			expand_key(decoder, set->aggregation,
				   dump->rows.keys + index * dump->rows.key_size, &chunks, &bytes);
		struct row value;
		struct aggregation_row *row;

		memcpy(&value, dump->rows.values + index * dump->rows.value_size,
		       offsetof(struct row, accumulators));
		key.time = value.first_time;
		key.last_time = now;
		row = row_for(decoder, set, key.site->event, &key);
		add_accumulators(set, row, dump, index);
		vec_push(arena, &rows.all, {.id = value.id, .row = row});
	}
	vec_sort(&rows.all, by_id);
	return rows;
}

uint64_t hits_in_row(const struct aggregation *aggregation, const struct aggregation_row *row)
{
	uint64_t hits = 0;

	for (size_t index = 0; index < aggregation->accumulators.count; index++)
		hits = MAX(hits, row->merged[index].count);
	return hits;
}

static int by_rank(const void *left_pointer, const void *right_pointer)
{
	const struct aggregation_row *left = *(struct aggregation_row *const *)left_pointer,
				     *right = *(struct aggregation_row *const *)right_pointer;

	return COMPARE(right->rank, left->rank) ?: COMPARE(left->event->index, right->event->index)
					     ?: memcmp(left->key.bytes, right->key.bytes, MIN(left->key.size, right->key.size));
}

void sort_rows(struct row_set *set)
{
	vec_each(row, &set->rows) {
		struct aggregate_result first = aggregate_result(
			set->aggregation, *row, &set->aggregation->aggregates.items[0]);

		(*row)->rank = first.is_known ? first.value : -__builtin_infl();
	}
	vec_sort(&set->rows, by_rank);
}
