/* --sort. */
#include "base/text.h"
#include "decode/rows.h"

struct sorted_row {
	struct aggregation_row *row;
	size_t place; /* in the order before, which decides a tie */
	bool is_unknown;
	long double number;
	const char *text;
};

static const struct aggregate *aggregate_named(const struct aggregation *aggregation,
					       const char *name)
{
	vec_each(aggregate, &aggregation->aggregates)
		if (same(aggregate->name, name))
			return aggregate;
	return NULL;
}

bool can_sort_by(const struct aggregation *aggregation, const field_vec *keys, const char *name)
{
	vec_each(key, keys)
		if (same(key->name, name))
			return !is_composite(key->display.kind) &&
			       !IS_ONE_OF(key->display.kind, DISPLAY_STACK, DISPLAY_STREAM);
	return aggregate_named(aggregation, name);
}

static void rank_by_key(struct decoder *decoder, struct arena *arena, const char *name,
			struct sorted_row *sorted)
{
	for (struct item item = {0}; next_field(&sorted->row->key, &item);) {
		struct decoded_value key;

		if (!same(item.field->name, name))
			continue;
		key = decode_value(decoder, &item);
		sorted->is_unknown = key.kind == DECODED_UNKNOWN;
		if (is_real(item.display) && !sorted->is_unknown)
			sorted->number = decode_real(&item);
		else if (key.text)
			sorted->text = arena_strndup(arena, key.text, key.length);
		else
			sorted->number = key.kind == DECODED_SIGNED
						 ? (long double)(int64_t)key.number
						 : (long double)key.number;
	}
}

static int in_order(const void *left_pointer, const void *right_pointer)
{
	const struct sorted_row *left = left_pointer, *right = right_pointer;

	return COMPARE(left->is_unknown, right->is_unknown) ?: strverscmp(left->text ?: "", right->text ?: "")
	       ?: COMPARE(left->number, right->number) ?: COMPARE(left->place, right->place);
}

void sort_rows_by(struct decoder *decoder, struct row_set *set, const char *name)
{
	const struct aggregate *aggregate = aggregate_named(set->aggregation, name);
	AUTO_ARENA struct arena arena = {0};
	VEC(struct sorted_row) rows = {0};

	vec_each(row, &set->rows) {
		struct sorted_row *sorted =
			vec_push(&arena, &rows, {.row = *row, .place = rows.count});
		struct aggregate_result result;

		if (!aggregate) {
			rank_by_key(decoder, &arena, name, sorted);
			continue;
		}
		result = aggregate_result(set->aggregation, *row, aggregate);
		sorted->is_unknown = !result.is_known;
		sorted->number = -result.value;
	}
	vec_sort(&rows, in_order);
	for (size_t index = 0; index < rows.count; index++)
		set->rows.items[index] = rows.items[index].row;
}
