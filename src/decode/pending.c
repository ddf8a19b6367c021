#include "decode/pending.h"

#include "bpf/abi/alu.h"

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct record *)left)->time, ((const struct record *)right)->time);
}

record_vec pending_records(const struct decoder *decoder, struct arena *arena,
			   const struct table_dump *dump)
{
	record_vec records = {0};
	struct record record;

	for (size_t index = 0; index < dump->count; index++)
		if (decode_record(decoder, dump->values + index * dump->value_size,
				  dump->value_size, &record) &&
		    record.time != TIME_TAKEN)
			vec_push(arena, &records, record);
	vec_sort(&records, by_time);
	return records;
}

static uint8_t saved_state(const struct record *mark, const struct cell *cell)
{
	return mark->bytes[mark->layout->state_offset + cell->mark_index];
}

static uint64_t builtin_of(enum builtin builtin, const struct record_header *header)
{
	return builtin == BUILTIN_PID	 ? header->pid
	       : builtin == BUILTIN_TID	 ? header->tid
	       : builtin == BUILTIN_CPU	 ? header->cpu
	       : builtin == BUILTIN_SITE ? header->site
					 : monotonic_time();
}

/* The few kinds of term that the resolver lets through. False if the value is not known. */
static bool compute(const struct term *term, const struct record *mark, uint64_t *value)
{
	uint64_t left = 0, right = 0;

	if ((term->left && !compute(term->left, mark, &left)) ||
	    (term->right && !compute(term->right, mark, &right)) ||
	    (term->kind == TERM_ALU && alu_divides(term->alu) && !right))
		return false;
	if (term->kind == TERM_SAVED) {
		memcpy(value, mark->bytes + mark->layout->offsets[term->cell->mark_index],
		       sizeof(*value));
		return saved_state(mark, term->cell) == STATE_OK;
	}
	*value = term->kind == TERM_ALU ? alu_result(term->alu, left, right)
		 : term->kind == TERM_BITS
			 ? extract_bits(left, term->number, term->bits, term->is_signed)
		 : term->kind == TERM_BUILTIN	 ? builtin_of(term->builtin, header_of(mark))
		 : term->kind == TERM_SAVED_TIME ? mark->time
						 : term->number;
	return true;
}

/* The key is the mark's record, with a state for each of its cells, and any computed ones, added.
 */
static struct record make_key(struct arena *arena, const struct site *site,
			      const struct record *mark, struct buffer *bytes)
{
	struct layout *layout = NEW(arena, struct layout, .state_offset = mark->size);

	vec_each(field, &site->recipe.fields)
		vec_each(cell, &field->cells)
			vec_push(arena, &layout->cells, *cell);
	layout->offsets = NEW_ARRAY(arena, uint32_t, layout->cells.count);
	put_bytes(bytes, mark->bytes, mark->size);
	put_repeated(bytes, STATE_OK, layout->cells.count);
	for (size_t index = 0; index < layout->cells.count; index++) {
		const struct cell *cell = &layout->cells.items[index];
		uint64_t value = 0;

		if (cell->time == CELL_AT_MARK) {
			layout->offsets[index] = mark->layout->offsets[cell->mark_index];
			bytes->bytes[mark->size + index] = (char)saved_state(mark, cell);
		} else if (cell->kind == CELL_COMM) {
			layout->offsets[index] = offsetof(struct record_header, comm);
		} else {
			layout->offsets[index] = bytes->length;
			bytes->bytes[mark->size + index] =
				compute(cell->term, mark, &value) ? STATE_OK : STATE_UNAVAILABLE;
			put_bytes(bytes, &value, sizeof(value));
		}
	}
	return (struct record){.bytes = (const uint8_t *)bytes->bytes,
			       .size = bytes->length,
			       .site = site,
			       .layout = layout,
			       .time = mark->time};
}

void add_pending(struct decoder *decoder, struct row_set *set,
		 const struct pending_summary *pending, const struct record *mark)
{
	const term_vec *values = &pending->site.recipe.tally_values;
	AUTO_BUFFER struct buffer bytes = {0};
	struct record key = make_key(set->arena, &pending->site, mark, &bytes);
	struct summary_row *row = row_for(decoder, set, pending->site.event, &key);

	for (size_t tally = 0; tally < values->count; tally++) {
		uint64_t value = 0;

		if (!values->items[tally] || compute(values->items[tally], mark, &value))
			add_value(set, row, tally, value);
	}
}
