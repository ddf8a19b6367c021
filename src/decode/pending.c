#include "decode/pending.h"

#include "bpf/abi/alu.h"
#include "engine/read/dump.h"

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct record *)left)->time, ((const struct record *)right)->time);
}

record_vec pending_records(const struct decoder *decoder, struct arena *arena,
			   const struct map_dump *dump)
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

static uint8_t saved_state(const struct record *mark, const struct fetch *fetch)
{
	return mark->bytes[mark->layout->state_offset + fetch->mark_index];
}

static uint64_t builtin_of(enum builtin builtin, const struct record_header *header)
{
	return builtin == BUILTIN_PID	 ? header->pid
	       : builtin == BUILTIN_TID	 ? header->tid
	       : builtin == BUILTIN_CPU	 ? header->cpu
	       : builtin == BUILTIN_SITE ? header->site
					 : monotonic_time();
}

/*
 * Evaluates the few kinds of expression that the resolver allows here. False if the value is
 * unknown.
 */
static bool compute(const struct expr *expr, const struct record *mark, uint64_t *value)
{
	uint64_t left = 0, right = 0;

	if ((expr->left && !compute(expr->left, mark, &left)) ||
	    (expr->right && !compute(expr->right, mark, &right)) ||
	    (expr->kind == EXPR_ALU && alu_divides(expr->alu) && !right))
		return false;
	if (expr->kind == EXPR_SAVED) {
		memcpy(value, mark->bytes + mark->layout->offsets[expr->fetch->mark_index],
		       sizeof(*value));
		return saved_state(mark, expr->fetch) == STATE_OK;
	}
	*value = expr->kind == EXPR_ALU ? alu_result(expr->alu, left, right)
		 : expr->kind == EXPR_BITS
			 ? extract_bits(left, expr->number, expr->bits, expr->is_signed)
		 : expr->kind == EXPR_BUILTIN	 ? builtin_of(expr->builtin, header_of(mark))
		 : expr->kind == EXPR_SAVED_TIME ? mark->time
						 : expr->number;
	return true;
}

/* The key is the mark's record, followed by a state for each fetch and any computed fetches. */
static struct record make_key(struct arena *arena, const struct site *site,
			      const struct record *mark, struct buffer *bytes)
{
	struct layout *layout = NEW(arena, struct layout, .state_offset = mark->size);

	vec_each(field, &site->ir.fields)
		vec_each(fetch, &field->fetches)
			vec_push(arena, &layout->fetches, *fetch);
	layout->offsets = NEW_ARRAY(arena, uint32_t, layout->fetches.count);
	put_bytes(bytes, mark->bytes, mark->size);
	put_repeated(bytes, STATE_OK, layout->fetches.count);
	for (size_t index = 0; index < layout->fetches.count; index++) {
		const struct fetch *fetch = &layout->fetches.items[index];
		uint64_t value = 0;

		if (fetch->time == FETCH_AT_MARK) {
			layout->offsets[index] = mark->layout->offsets[fetch->mark_index];
			bytes->bytes[mark->size + index] = (char)saved_state(mark, fetch);
		} else if (fetch->kind == FETCH_COMM) {
			layout->offsets[index] = offsetof(struct record_header, comm);
		} else {
			layout->offsets[index] = bytes->length;
			bytes->bytes[mark->size + index] =
				compute(fetch->expr, mark, &value) ? STATE_OK : STATE_UNAVAILABLE;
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
		 const struct pending_aggregation *pending, const struct record *mark)
{
	const expr_vec *values = &pending->site.ir.accumulator_values;
	AUTO_BUFFER struct buffer bytes = {0};
	struct record key = make_key(set->arena, &pending->site, mark, &bytes);
	struct aggregation_row *row = row_for(decoder, set, pending->site.event, &key);

	for (size_t accumulator = 0; accumulator < values->count; accumulator++) {
		uint64_t value = 0;

		if (!values->items[accumulator] ||
		    compute(values->items[accumulator], mark, &value))
			add_value(set, row, accumulator, value);
	}
}
