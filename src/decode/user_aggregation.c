/*
 * Rows are keyed by raw addresses at first, since naming them is slow and can wait. When there are
 * many, they are merged by their names, so that memory follows the output and not the run's length.
 */
#include "decode/user_aggregation.h"

#include <sys/param.h>

#include "bpf/abi/unwind.h"
#include "stack/locator.h"
#include "stack/unwind.h"

#define RAW_ROWS_MAX 4096

struct tier {
	struct arena arena;
	struct row_set *sets; /* by aggregation */
};

struct user_aggregation {
	const struct model *model;
	size_t max_keys, raw_count;
	struct tier raw, named;
	uint64_t *lost; /* by event */
	struct buffer key, files;
};

static void release_user_aggregation(void *argument)
{
	struct user_aggregation *user_aggregation = argument;

	arena_release(&user_aggregation->raw.arena);
	arena_release(&user_aggregation->named.arena);
	buffer_release(&user_aggregation->key);
	buffer_release(&user_aggregation->files);
}

static void clear_tier(const struct model *model, struct tier *tier)
{
	arena_release(&tier->arena);
	tier->sets = new_row_sets(&tier->arena, model);
}

struct user_aggregation *user_aggregation_for(struct arena *arena, const struct model *model,
					      size_t max_keys)
{
	struct user_aggregation *user_aggregation;
	bool is_needed = false;

	vec_each(aggregation, &model->aggregations)
		is_needed |= (*aggregation)->can_spill;
	if (!is_needed)
		return NULL;
	user_aggregation = NEW(arena, struct user_aggregation, .model = model, .max_keys = max_keys,
			       .lost = NEW_ARRAY(arena, uint64_t, model->events.count));
	arena_defer(arena, release_user_aggregation, user_aggregation);
	clear_tier(model, &user_aggregation->raw);
	clear_tier(model, &user_aggregation->named);
	return user_aggregation;
}

/* The spilled key, with a span in the place of each head chunk, and with each copy unwound. */
static void make_key(struct buffer *key, struct decoder *decoder, const struct record *spilled)
{
	const struct layout *layout = spilled->layout;

	key->length = 0;
	put_bytes(key, spilled->bytes, layout->fixed_size);
	((struct key_header *)key->bytes)->event = spilled->site->event->index;
	for (struct item item = {0}; next_field(spilled, &item);) {
		for (size_t part = 0; part < item.field->fetches.count; part++) {
			const struct fetch *fetch = &item.field->fetches.items[part];
			uint32_t offset = layout->offsets[item.first_fetch + part];
			uint64_t span, start = key->length;
			struct stack_bytes text;

			if (!fetch_is_span(fetch))
				continue;
			span = record_word(spilled->bytes + offset + sizeof(struct chunk));
			text.bytes =
				(const char *)spilled->bytes + MIN((uint32_t)span, spilled->size);
			text.size =
				MIN(span >> 32, spilled->size - MIN((uint32_t)span, spilled->size));
			if (fetch->kind == FETCH_UNWOUND_STACK)
				text = unwound_form(&decoder->symbolizer, &item, text);
			put_bytes(key, text.bytes, text.size);
			span = start | text.size << 32;
			memset(key->bytes + offset, 0, sizeof(struct chunk) + WORD_SIZE);
			memcpy(key->bytes + offset, &span, sizeof(span));
		}
	}
}

static void put_file(struct buffer *files, struct locator *locator, uint64_t address)
{
	const struct mapped_address *found = locate_address(locator, address);
	const uint64_t file[] = {(uintptr_t)found->path, (uintptr_t)found->binary,
				 address - found->offset};

	if (!found->binary || !found->binary->elf) {
		const struct jit_symbol *symbol = locate_generated(locator, address);

		put_bytes(files, (const void *)&symbol, sizeof(void *));
	} else if (files->length < sizeof(file) ||
		   memcmp(files->bytes + files->length - sizeof(file), file, sizeof(file)) != 0)
		put_bytes(files, file, sizeof(file));
}

/* Libraries and a JIT's functions can take turns at one address, so they belong to the key. */
static void put_files(struct buffer *files, struct decoder *decoder, const struct item *item)
{
	const struct record *key = item->record;
	const struct fetch *fetch = &key->layout->fetches.items[item->first_fetch];
	struct locator locator = locator_for(&decoder->symbolizer, item);
	uint64_t start = key->layout->offsets[item->first_fetch], word;
	uint64_t end = key->layout->offsets[item->first_fetch + item->field->fetches.count - 1];

	if (fetch_is_span(fetch)) {
		memcpy(&word, key->bytes + start, sizeof(word));
		start = (uint32_t)word + (fetch->kind == FETCH_UNWOUND_STACK ? WORD_SIZE : 0);
		end = (uint32_t)word + (word >> 32);
	}
	for (; start + sizeof(word) <= end; start += sizeof(word)) {
		memcpy(&word, key->bytes + start, sizeof(word));
		if (!(word & FRAME_IS_PYTHON))
			put_file(files, &locator, word & ~FRAME_IS_EXACT);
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

static void lose_row(struct user_aggregation *user_aggregation, const struct row_set *set,
		     const struct aggregation_row *row)
{
	user_aggregation->lost[row->event->index] += hits_in_row(set->aggregation, row);
}

static void name_raw_rows(struct user_aggregation *user_aggregation, struct decoder *decoder)
{
	for (size_t index = 0; index < user_aggregation->model->aggregations.count; index++) {
		struct row_set *named = &user_aggregation->named.sets[index];

		named->most_rows = user_aggregation->max_keys;
		named->ignores_offsets = decoder->shows_only_functions;
		vec_each(row, &user_aggregation->raw.sets[index].rows)
			if (!merge_row(decoder, named, *row))
				lose_row(user_aggregation, named, *row);
	}
	clear_tier(user_aggregation->model, &user_aggregation->raw);
	user_aggregation->raw_count = 0;
}

void aggregate_spill(struct user_aggregation *user_aggregation, struct decoder *decoder,
		     const struct record *record)
{
	const struct spill *spill = (const struct spill *)record->bytes;
	struct buffer *bytes = &user_aggregation->key;
	struct record key = *record;
	struct aggregation_row **row;
	struct row_set *set;

	if (record->size < sizeof(*spill) + record->layout->fixed_size)
		return;
	if (user_aggregation->raw_count == RAW_ROWS_MAX)
		name_raw_rows(user_aggregation, decoder);
	set = &user_aggregation->raw.sets[record->action->aggregation->index];
	key.bytes += sizeof(*spill);
	key.size -= sizeof(*spill);
	make_key(bytes, decoder, &key);
	key.bytes = (const uint8_t *)bytes->bytes;
	key.size = bytes->length;
	add_files_to_key(user_aggregation, decoder, &key);
	key.bytes = (const uint8_t *)bytes->bytes;
	row = (struct aggregation_row **)table_slot(set->arena, &set->by_key, bytes->bytes,
						    bytes->length);
	user_aggregation->raw_count += !*row;
	*row = *row ?: add_row(set, record->site->event, &key);
	for (size_t index = 0; index < set->aggregation->accumulators.count; index++)
		if (set->aggregation->accumulators.items[index].kind == ACCUMULATOR_COUNT ||
		    !is_unknown(spill->states[index]))
			add_value(set, *row, index, spill->values[index]);
}

uint64_t user_aggregation_lost(const struct user_aggregation *user_aggregation,
			       const struct event *event)
{
	return user_aggregation ? user_aggregation->lost[event->index] : 0;
}

static void take_tier(const struct model *model, struct tier *tier, struct decoder *decoder,
		      struct row_set *sets)
{
	for (size_t index = 0; index < model->aggregations.count; index++)
		vec_each(row, &tier->sets[index].rows)
			merge_row(decoder, &sets[index], *row);
	clear_tier(model, tier);
}

void take_user_aggregation(struct user_aggregation *user_aggregation, struct decoder *decoder,
			   struct row_set *sets)
{
	take_tier(user_aggregation->model, &user_aggregation->named, decoder, sets);
	take_tier(user_aggregation->model, &user_aggregation->raw, decoder, sets);
	user_aggregation->raw_count = 0;
}

void drop_excess_rows(struct user_aggregation *user_aggregation, struct row_set *set)
{
	while (set->rows.count > user_aggregation->max_keys)
		lose_row(user_aggregation, set, set->rows.items[--set->rows.count]);
}
