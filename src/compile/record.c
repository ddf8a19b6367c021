#include "compile/record.h"

bool next_field(const struct record *record, struct item *item)
{
	const field_vec *fields = &record->action->fields;
	size_t index = item->field ? item->field - fields->items + 1 : 0;

	if (index == fields->count)
		return false;
	*item = (struct item){
		.record = record,
		.field = &fields->items[index],
		.display = &fields->items[index].display,
		.first_fetch = item->field ? item->first_fetch + item->field->fetches.count : 0};
	return true;
}

struct item item_part(const struct item *whole, size_t index)
{
	struct item part = *whole;

	part.display = &whole->display->children[whole->display->stride_bits ? 0 : index];
	part.bit_base += whole->display->stride_bits * index;
	return part;
}

uint64_t item_exec_id(const struct item *item)
{
	return record_word(fetch_bytes(item, item->field->fetches.count - 1));
}
