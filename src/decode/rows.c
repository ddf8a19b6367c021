#include "decode/rows.h"

#include <sys/param.h>

#include "bpf/abi/buckets.h"
#include "stack/frames.h"

static void put_identity(struct decoder *decoder, struct buffer *identity, const struct item *item)
{
	struct datum datum = read_datum(decoder, item);
	frame_vec frames =
		datum.kind == DATUM_STACK ? stack_frames(decoder, item, &datum) : (frame_vec){0};

	put_format(identity, "%d %d %llu ", datum.kind, datum.is_cut,
		   (unsigned long long)(datum.kind == DATUM_STACK ? frames.count
					: datum.text		  ? datum.length
								  : datum.number));
	if (datum.kind == DATUM_STACK) {
		/* The symbol tells overloads apart. */
		vec_each(frame, &frames) {
			put_frame(identity, frame);
			put_text(identity, frame->symbol ?: "");
			put_char(identity, '\0');
		}
	} else if (datum.text) {
		put_bytes(identity, datum.text, datum.length);
	}
	for (size_t index = 0; has_parts(datum.kind) && index < datum.number; index++) {
		struct item part = item_part(item, index);

		put_identity(decoder, identity, &part);
	}
}

struct summary_row *add_row(struct row_set *set, const struct event *event,
			    const struct record *key)
{
	struct summary_row *row =
		NEW(set->arena, struct summary_row, .event = event, .key = *key,
		    .totals = NEW_ARRAY(set->arena, struct total, set->summary->tallies.count));

	row->key.bytes = arena_copy(set->arena, key->bytes, key->size);
	return *vec_push(set->arena, &set->rows, row);
}

struct summary_row *row_for(struct decoder *decoder, struct row_set *set, const struct event *event,
			    const struct record *key)
{
	AUTO_BUFFER struct buffer identity = {0};
	struct summary_row **row;

	put_unsigned(&identity, event->index);
	for (struct item item = {0}; next_field(key, &item);) {
		put_char(&identity, ' ');
		put_identity(decoder, &identity, &item);
	}
	row = (struct summary_row **)table_slot(set->arena, &set->by_key, identity.bytes,
						identity.length);
	return *row = *row ?: add_row(set, event, key);
}

static void add_to_bucket(struct arena *arena, struct total *total, uint32_t index, uint64_t count)
{
	size_t at = total->buckets.count;

	while (at && total->buckets.items[at - 1].index >= index)
		at--;
	if (at == total->buckets.count || total->buckets.items[at].index != index) {
		vec_push(arena, &total->buckets, {0});
		memmove(&total->buckets.items[at + 1], &total->buckets.items[at],
			(total->buckets.count - 1 - at) * sizeof(struct bucket));
		total->buckets.items[at] = (struct bucket){.index = index};
	}
	total->buckets.items[at].count += count;
}

static void add_tally(struct total *total, const struct tally_value *value)
{
	total->count += value->count;
	total->sum += (unsigned __int128)value->high << 64 | value->low;
	total->extreme = MAX(total->extreme, value->low);
}

void add_value(struct row_set *set, struct summary_row *row, size_t index, uint64_t value)
{
	const struct tally *tally = &set->summary->tallies.items[index];
	struct tally_value one = {.count = 1,
				  .low = value,
				  .high = tally->is_signed && (int64_t)value < 0 ? UINT64_MAX : 0};

	if (tally->kind == TALLY_MIN || tally->kind == TALLY_MAX)
		one.low = ordered(value, tally->is_signed) ^
			  (tally->kind == TALLY_MIN ? UINT64_MAX : 0);
	add_tally(&row->totals[index], &one);
	if (has_buckets(tally->kind))
		add_to_bucket(set->arena, &row->totals[index], bucket_of(tally, value), 1);
}

void merge_row(struct decoder *decoder, struct row_set *set, const struct summary_row *from)
{
	struct summary_row *row = row_for(decoder, set, from->event, &from->key);

	for (size_t index = 0; index < set->summary->tallies.count; index++) {
		const struct total *more = &from->totals[index];
		struct total *total = &row->totals[index];

		total->count += more->count;
		total->sum += more->sum;
		total->extreme = MAX(total->extreme, more->extreme);
		vec_each(bucket, &more->buckets)
			add_to_bucket(set->arena, total, bucket->index, bucket->count);
	}
}

static void put_chain(struct buffer *bytes, struct link link, const struct table *links)
{
	for (;;) {
		const struct link *next = table_get(links, &link.next, sizeof(link.next));

		put_bytes(bytes, link.bytes, MIN(link.length, LINK_SIZE));
		if (!next || next->length >= link.length)
			return;
		link = *next;
	}
}

/* Makes a key look like an event's record, with its chains of links turned back into spans. */
static struct record expand_key(const struct decoder *decoder, const uint8_t *key,
				const struct table *links, struct buffer *bytes)
{
	const struct site *site =
		decoder->model->events.items[((const struct key_header *)key)->event]
			->sites.items[0];
	const struct layout *layout = layout_of(decoder->compiled, site);

	bytes->length = 0;
	put_bytes(bytes, key, layout->fixed_size);
	for (size_t index = 0; index < layout->cells.count; index++) {
		uint64_t start = bytes->length, span;

		if (!cell_is_span(&layout->cells.items[index]))
			continue;
		put_chain(bytes, *(const struct link *)(key + layout->offsets[index]), links);
		span = start | (bytes->length - start) << 32;
		memcpy(bytes->bytes + layout->offsets[index], &span, sizeof(span));
	}
	return (struct record){.bytes = (const uint8_t *)bytes->bytes,
			       .size = bytes->length,
			       .site = site,
			       .layout = layout};
}

static void add_buckets(struct row_set *set, const struct table_dump *dump,
			const struct table *rows)
{
	for (size_t index = 0; index < dump->count; index++) {
		const struct bucket_key *key = (const struct bucket_key *)dump->keys + index;
		const struct bucket_group *group =
			(const struct bucket_group *)dump->values + index;
		struct summary_row *row = table_get(rows, &key->row, sizeof(key->row));

		for (uint32_t within = 0; row && within < BUCKET_GROUP_SIZE; within++)
			if (group->counts[within])
				add_to_bucket(set->arena, &row->totals[key->tally],
					      key->group * BUCKET_GROUP_SIZE + within,
					      group->counts[within]);
	}
}

void add_dump(struct decoder *decoder, struct row_set *set, const struct summary_dump *dump)
{
	AUTO_ARENA struct arena scratch = {0};
	AUTO_BUFFER struct buffer bytes = {0};
	struct table links = {0}, rows = {0};
	uint64_t now = monotonic_time();

	for (size_t index = 0; index < dump->links.count; index++)
		*table_slot(&scratch, &links, (const uint64_t *)dump->links.values + index,
			    sizeof(uint64_t)) =
			(void *)((const struct link *)dump->links.keys + index);
	for (size_t index = 0; index < dump->rows.count; index++) {
		struct record key = expand_key(
			decoder, dump->rows.keys + index * dump->rows.key_size, &links, &bytes);
		struct row value;
		struct summary_row *row;

		memcpy(&value, dump->rows.values + index * dump->rows.value_size,
		       dump->rows.value_size);
		key.time = value.first_time;
		key.last_time = now;
		row = row_for(decoder, set, key.site->event, &key);
		for (size_t tally = 0; tally < set->summary->tallies.count; tally++)
			add_tally(&row->totals[tally], &value.tallies[tally]);
		*table_slot(&scratch, &rows, &value.id, sizeof(value.id)) = row;
	}
	add_buckets(set, &dump->buckets, &rows);
}

uint64_t hits_in_row(const struct summary *summary, const struct summary_row *row)
{
	uint64_t hits = 0;

	for (size_t index = 0; index < summary->tallies.count; index++)
		hits = MAX(hits, row->totals[index].count);
	return hits;
}

static int by_rank(const void *left_pointer, const void *right_pointer)
{
	const struct summary_row *left = *(struct summary_row *const *)left_pointer,
				 *right = *(struct summary_row *const *)right_pointer;

	return COMPARE(right->rank, left->rank) ?: COMPARE(left->event->index, right->event->index)
					     ?: memcmp(left->key.bytes, right->key.bytes, MIN(left->key.size, right->key.size));
}

void sort_rows(struct row_set *set)
{
	vec_each(row, &set->rows) {
		struct figure first =
			figure_of(set->summary, *row, &set->summary->aggregates.items[0]);

		(*row)->rank = first.is_known ? first.value : -__builtin_infl();
	}
	vec_sort(&set->rows, by_rank);
}
