/* Rows are keyed by raw addresses at first, since naming them is slow and can wait. */
#include "decode/user_aggregation.h"

#include <sys/param.h>

#include "stack/locator.h"

struct user_aggregation {
	struct arena *arena;
	const struct model *model;
	size_t max_keys;
	struct arena rows_arena;
	struct row_set *sets; /* by aggregation */
	struct layout *
		*layouts; /* by site and action: of a key, whose stacks are lists of addresses */
	uint64_t *lost;	  /* by event */
	struct buffer key, files;
};

static void release_user_aggregation(void *argument)
{
	struct user_aggregation *user_aggregation = argument;

	arena_release(&user_aggregation->rows_arena);
	buffer_release(&user_aggregation->key);
	buffer_release(&user_aggregation->files);
}

static void clear_rows(struct user_aggregation *user_aggregation)
{
	arena_release(&user_aggregation->rows_arena);
	vec_each(aggregation, &user_aggregation->model->aggregations)
		user_aggregation->sets[(*aggregation)->index] = (struct row_set){
			.arena = &user_aggregation->rows_arena, .aggregation = *aggregation};
}

struct user_aggregation *user_aggregation_for(struct arena *arena, const struct model *model,
					      size_t max_keys)
{
	struct user_aggregation *user_aggregation;
	bool is_needed = false;

	vec_each(aggregation, &model->aggregations)
		is_needed |= (*aggregation)->in_user_space;
	if (!is_needed)
		return NULL;
	user_aggregation = NEW(arena, struct user_aggregation, .arena = arena, .model = model,
			       .max_keys = max_keys,
			       .sets = NEW_ARRAY(arena, struct row_set, model->aggregations.count),
			       .layouts = NEW_ARRAY(arena, struct layout *,
						    model->sites.count * RECORD_ACTION_COUNT),
			       .lost = NEW_ARRAY(arena, uint64_t, model->events.count));
	arena_defer(arena, release_user_aggregation, user_aggregation);
	clear_rows(user_aggregation);
	return user_aggregation;
}

static const struct layout *key_layout(struct user_aggregation *user_aggregation,
				       const struct record *record)
{
	struct layout **known =
		&user_aggregation->layouts[record->site->index * RECORD_ACTION_COUNT +
					   record->action->index];

	if (*known)
		return *known;
	*known = arena_copy(user_aggregation->arena, record->layout, sizeof(**known));
	(*known)->fetches.count -= record->action->accumulator_values.count;
	(*known)->fetches.items = arena_copy(user_aggregation->arena, record->layout->fetches.items,
					     (*known)->fetches.count * sizeof(struct fetch));
	vec_each(fetch, &(*known)->fetches)
		if (fetch->kind == FETCH_STACK_COPY)
			fetch->kind = FETCH_USER_STACK;
	return *known;
}

static void put_span(struct buffer *key, const struct layout *layout, size_t fetch,
		     const void *bytes, size_t length)
{
	uint64_t span = key->length | (uint64_t)length << 32;

	memcpy(key->bytes + layout->offsets[fetch], &span, sizeof(span));
	put_bytes(key, bytes, length);
}

static void put_fetch(struct buffer *key, const struct record *record, size_t index)
{
	const struct layout *layout = record->layout;
	const struct fetch *fetch = &layout->fetches.items[index];
	const uint8_t *bytes = record->bytes + layout->offsets[index];
	uint64_t span, start;

	key->bytes[layout->state_offset + index] =
		(char)record->bytes[layout->state_offset + index];
	if (!fetch_is_span(fetch)) {
		memcpy(key->bytes + layout->offsets[index], bytes,
		       fetch->kind == FETCH_NUMBER ? WORD_SIZE : fetch->size);
	} else if (fetch->kind != FETCH_STACK_COPY) {
		memcpy(&span, bytes, sizeof(span));
		start = MIN((uint32_t)span, record->size);
		put_span(key, layout, index, record->bytes + start,
			 MIN(span >> 32, record->size - start));
	}
}

/* The record without its header and its values, and with each stack unwound. */
static void make_key(struct buffer *key, struct decoder *decoder, const struct record *record,
		     const struct layout *layout)
{
	key->length = 0;
	put_repeated(key, 0, layout->fixed_size);
	((struct record_header *)key->bytes)->site = record->site->index;
	for (size_t index = 0; index < layout->fetches.count; index++)
		put_fetch(key, record, index);
	for (struct item item = {0}; next_field(record, &item);) {
		struct decoded_value stack;

		if (!item.field->fetches.count ||
		    item.field->fetches.items[0].kind != FETCH_STACK_COPY)
			continue;
		stack = decode_value(decoder, &item);
		if (stack.kind != DECODED_STACK)
			continue;
		key->bytes[layout->state_offset + item.first_fetch] =
			stack.is_cut ? STATE_CUT : STATE_OK;
		put_span(key, layout, item.first_fetch, stack.text, stack.length);
	}
}

static void put_file(struct buffer *files, struct locator *locator, uint64_t address)
{
	const struct mapped_address *found = locate_address(locator, address);
	const uint64_t file[] = {(uintptr_t)found->path, (uintptr_t)found->binary,
				 address - found->offset};

	if (found->path &&
	    (files->length < sizeof(file) ||
	     memcmp(files->bytes + files->length - sizeof(file), file, sizeof(file)) != 0))
		put_bytes(files, file, sizeof(file));
}

/* Libraries can take turns at one address, so the files behind the addresses belong to the key. */
static void put_files(struct buffer *files, struct decoder *decoder, const struct item *item)
{
	const struct record *key = item->record;
	const struct fetch *fetch = &key->layout->fetches.items[item->first_fetch];
	struct locator locator = locator_for(&decoder->symbolizer, item);
	uint64_t start = key->layout->offsets[item->first_fetch], word;
	uint64_t end = key->layout->offsets[item->first_fetch + item->field->fetches.count - 1];

	if (fetch_is_span(fetch)) {
		memcpy(&word, key->bytes + start, sizeof(word));
		start = (uint32_t)word;
		end = start + (word >> 32);
	}
	for (; start + sizeof(word) <= end; start += sizeof(word)) {
		memcpy(&word, key->bytes + start, sizeof(word));
		put_file(files, &locator, word);
	}
}

static void add_files_to_key(struct user_aggregation *user_aggregation, struct decoder *decoder,
			     const struct record *key)
{
	user_aggregation->files.length = 0;
	for (struct item item = {0}; next_field(key, &item);)
		if (item.display->has_exec_id)
			put_files(&user_aggregation->files, decoder, &item);
	put_bytes(&user_aggregation->key, buffer_text(&user_aggregation->files),
		  user_aggregation->files.length);
}

void aggregate_record(struct user_aggregation *user_aggregation, struct decoder *decoder,
		      const struct record *record)
{
	const struct event *event = record->site->event;
	struct row_set *set = &user_aggregation->sets[record->action->aggregation->index];
	const struct layout *layout = key_layout(user_aggregation, record);
	struct buffer *key = &user_aggregation->key;
	struct aggregation_row *row;

	make_key(key, decoder, record, layout);
	add_files_to_key(user_aggregation, decoder,
			 &(struct record){.bytes = (const uint8_t *)key->bytes,
					  .size = key->length,
					  .site = record->site,
					  .action = record->action,
					  .layout = layout,
					  .time = record->time});
	row = table_get(&set->by_key, key->bytes, key->length);
	if (!row && set->rows.count >= user_aggregation->max_keys) {
		user_aggregation->lost[event->index]++;
		return;
	}
	if (!row)
		row = *table_slot(set->arena, &set->by_key, key->bytes, key->length) =
			add_row(set, event,
				&(struct record){.bytes = (const uint8_t *)key->bytes,
						 .size = key->length,
						 .site = record->site,
						 .action = record->action,
						 .layout = layout,
						 .time = record->time});
	for (size_t accumulator = 0; accumulator < set->aggregation->accumulators.count;
	     accumulator++) {
		size_t fetch = layout->fetches.count + accumulator;
		uint64_t value;

		memcpy(&value, record->bytes + layout->offsets[fetch], sizeof(value));
		if (!is_unknown(record->bytes[layout->state_offset + fetch]))
			add_value(set, row, accumulator, value);
	}
}

uint64_t user_aggregation_lost(const struct user_aggregation *user_aggregation,
			       const struct event *event)
{
	return user_aggregation ? user_aggregation->lost[event->index] : 0;
}

void take_user_aggregation(struct user_aggregation *user_aggregation, struct decoder *decoder,
			   struct row_set *sets)
{
	for (size_t index = 0; index < user_aggregation->model->aggregations.count; index++)
		vec_each(row, &user_aggregation->sets[index].rows)
			merge_row(decoder, &sets[index], *row);
	clear_rows(user_aggregation);
}
