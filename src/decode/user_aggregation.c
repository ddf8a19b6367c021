/* Rows go by their raw addresses at first, since naming those is slow and can wait. */
#include "decode/user_aggregation.h"

#include <sys/param.h>

#include "stack/locator.h"

struct gathering {
	struct arena *arena;
	const struct model *model;
	size_t max_keys;
	struct arena rows_arena;
	struct row_set *sets;	 /* by summary */
	struct layout **layouts; /* by site: of a key, whose stacks are lists of addresses */
	uint64_t *lost;		 /* by event */
	struct buffer key, files;
};

static void release_gathering(void *argument)
{
	struct gathering *gathering = argument;

	arena_release(&gathering->rows_arena);
	buffer_release(&gathering->key);
	buffer_release(&gathering->files);
}

static void clear_rows(struct gathering *gathering)
{
	arena_release(&gathering->rows_arena);
	vec_each(summary, &gathering->model->summaries)
		gathering->sets[(*summary)->index] =
			(struct row_set){.arena = &gathering->rows_arena, .summary = *summary};
}

struct gathering *gathering_for(struct arena *arena, const struct model *model, size_t max_keys)
{
	struct gathering *gathering;
	bool is_needed = false;

	vec_each(summary, &model->summaries)
		is_needed |= (*summary)->is_gathered;
	if (!is_needed)
		return NULL;
	gathering =
		NEW(arena, struct gathering, .arena = arena, .model = model, .max_keys = max_keys,
		    .sets = NEW_ARRAY(arena, struct row_set, model->summaries.count),
		    .layouts = NEW_ARRAY(arena, struct layout *, model->sites.count),
		    .lost = NEW_ARRAY(arena, uint64_t, model->events.count));
	arena_defer(arena, release_gathering, gathering);
	clear_rows(gathering);
	return gathering;
}

static const struct layout *key_layout(struct gathering *gathering, const struct record *record)
{
	struct layout **known = &gathering->layouts[record->site->index];

	if (*known)
		return *known;
	*known = arena_copy(gathering->arena, record->layout, sizeof(**known));
	(*known)->cells.count -= record->site->recipe.tally_values.count;
	(*known)->cells.items = arena_copy(gathering->arena, record->layout->cells.items,
					   (*known)->cells.count * sizeof(struct cell));
	vec_each(cell, &(*known)->cells)
		if (cell->kind == CELL_STACK_COPY)
			cell->kind = CELL_USER_STACK;
	return *known;
}

static void put_span(struct buffer *key, const struct layout *layout, size_t cell,
		     const void *bytes, size_t length)
{
	uint64_t span = key->length | (uint64_t)length << 32;

	memcpy(key->bytes + layout->offsets[cell], &span, sizeof(span));
	put_bytes(key, bytes, length);
}

static void put_cell(struct buffer *key, const struct record *record, size_t index)
{
	const struct layout *layout = record->layout;
	const struct cell *cell = &layout->cells.items[index];
	const uint8_t *bytes = record->bytes + layout->offsets[index];
	uint64_t span, start;

	key->bytes[layout->state_offset + index] =
		(char)record->bytes[layout->state_offset + index];
	if (!cell_is_span(cell)) {
		memcpy(key->bytes + layout->offsets[index], bytes,
		       cell->kind == CELL_NUMBER ? WORD_SIZE : cell->size);
	} else if (cell->kind != CELL_STACK_COPY) {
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
	for (size_t index = 0; index < layout->cells.count; index++)
		put_cell(key, record, index);
	for (struct item item = {0}; next_field(record, &item);) {
		struct datum stack;

		if (!item.field->cells.count || item.field->cells.items[0].kind != CELL_STACK_COPY)
			continue;
		stack = read_datum(decoder, &item);
		if (stack.kind != DATUM_STACK)
			continue;
		key->bytes[layout->state_offset + item.first_cell] =
			stack.is_cut ? STATE_CUT : STATE_OK;
		put_span(key, layout, item.first_cell, stack.text, stack.length);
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
	const struct cell *cell = &key->layout->cells.items[item->first_cell];
	struct locator locator = locator_for(decoder, item);
	uint64_t start = key->layout->offsets[item->first_cell], word;
	uint64_t end = key->layout->offsets[item->first_cell + item->field->cells.count - 1];

	if (cell_is_span(cell)) {
		memcpy(&word, key->bytes + start, sizeof(word));
		start = (uint32_t)word;
		end = start + (word >> 32);
	}
	for (; start + sizeof(word) <= end; start += sizeof(word)) {
		memcpy(&word, key->bytes + start, sizeof(word));
		put_file(files, &locator, word);
	}
}

static void add_files_to_key(struct gathering *gathering, struct decoder *decoder,
			     const struct record *key)
{
	gathering->files.length = 0;
	for (struct item item = {0}; next_field(key, &item);)
		if (item.shape->has_image)
			put_files(&gathering->files, decoder, &item);
	put_bytes(&gathering->key, buffer_text(&gathering->files), gathering->files.length);
}

void gather(struct gathering *gathering, struct decoder *decoder, const struct record *record)
{
	const struct event *event = record->site->event;
	struct row_set *set = &gathering->sets[event->summary->index];
	const struct layout *layout = key_layout(gathering, record);
	struct buffer *key = &gathering->key;
	struct summary_row *row;

	make_key(key, decoder, record, layout);
	add_files_to_key(gathering, decoder,
			 &(struct record){.bytes = (const uint8_t *)key->bytes,
					  .size = key->length,
					  .site = record->site,
					  .layout = layout,
					  .time = record->time});
	row = table_get(&set->by_key, key->bytes, key->length);
	if (!row && set->rows.count >= gathering->max_keys) {
		gathering->lost[event->index]++;
		return;
	}
	if (!row)
		row = *table_slot(set->arena, &set->by_key, key->bytes, key->length) =
			add_row(set, event,
				&(struct record){.bytes = (const uint8_t *)key->bytes,
						 .size = key->length,
						 .site = record->site,
						 .layout = layout,
						 .time = record->time});
	for (size_t tally = 0; tally < set->summary->tallies.count; tally++) {
		size_t cell = layout->cells.count + tally;
		uint64_t value;

		memcpy(&value, record->bytes + layout->offsets[cell], sizeof(value));
		if (!is_unknown(record->bytes[layout->state_offset + cell]))
			add_value(set, row, tally, value);
	}
}

uint64_t gathering_lost(const struct gathering *gathering, const struct event *event)
{
	return gathering ? gathering->lost[event->index] : 0;
}

void take_gathered(struct gathering *gathering, struct decoder *decoder, struct row_set *sets)
{
	for (size_t index = 0; index < gathering->model->summaries.count; index++)
		vec_each(row, &gathering->sets[index].rows)
			merge_row(decoder, &sets[index], *row);
	clear_rows(gathering);
}
