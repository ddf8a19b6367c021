#include "compile/record.h"

#include <sys/param.h>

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

const uint8_t *span_bytes(const struct item *item, size_t fetch, size_t *length)
{
	const struct record *record = item->record;
	uint64_t span = record_word(fetch_bytes(item, fetch));
	size_t offset = MIN((uint32_t)span, record->size);

	*length = MIN(span >> 32, record->size - offset);
	return record->bytes + offset;
}

/* The node at `*at` within the bytes of another, and then the place of the next. */
static struct stream_node take_node(const struct stream_node *outer, size_t *at)
{
	struct stream_node node = {.bytes = outer->bytes, .is_missing = true};
	struct node_header header;

	if (*at + sizeof(header) > outer->size)
		return node;
	memcpy(&header, outer->bytes + *at, sizeof(header));
	*at += sizeof(header);
	node = (struct stream_node){.bytes = outer->bytes + *at,
				    .size = MIN(header.size, outer->size - *at),
				    .tag = header.tag,
				    .state = (uint8_t)header.state};
	if (node.size < header.size)
		node.state = worse_state(node.state, STATE_CUT);
	*at += roundup(node.size, WORD_SIZE);
	return node;
}

static struct stream_node first_node(const struct item *stream)
{
	const struct record *record = stream->record;
	struct stream_node whole = {
		.state = record->bytes[record->layout->state_offset + stream->first_fetch +
				       stream->display->fetch]};

	whole.bytes = span_bytes(stream, stream->display->fetch, &whole.size);
	return is_unknown(whole.state) ? whole : take_node(&whole, &(size_t){0});
}

static struct item nested_part(const struct item *whole, size_t child, size_t nodes_before)
{
	struct item part = *whole;
	size_t at = 0;

	part.display = &whole->display->children[child];
	if (part.display->kind == DISPLAY_LITERAL)
		part.node = (struct stream_node){.bytes = whole->node.bytes};
	for (size_t index = 0; part.display->kind != DISPLAY_LITERAL && index <= nodes_before;
	     index++)
		part.node = take_node(&whole->node, &at);
	return part;
}

struct item item_inside(const struct item *item)
{
	struct item inside = *item;

	if (item->display->kind == DISPLAY_STREAM) {
		inside.node = first_node(item);
		inside.display = item->display->children;
	}
	while (inside.display->kind == DISPLAY_VARIANT && !is_unknown(inside.node.state) &&
	       !inside.node.is_missing) {
		if (inside.node.tag < inside.display->count)
			inside = nested_part(&inside, inside.node.tag, 0);
		else
			inside.node.is_missing = true;
	}
	return inside;
}

size_t count_parts(const struct item *inside)
{
	size_t count = 0;

	if (inside->display->kind != DISPLAY_SEQUENCE)
		return inside->display->count;
	if (inside->display->stride_bits)
		return inside->node.size * 8 / inside->display->stride_bits;
	for (size_t at = 0; !take_node(&inside->node, &at).is_missing;)
		count++;
	return count;
}

struct item item_part(const struct item *whole, size_t index)
{
	struct item part = item_inside(whole);
	const struct display_type *display = part.display;
	size_t nodes_before = 0;

	if (display->kind == DISPLAY_SEQUENCE && !display->stride_bits)
		return nested_part(&part, 0, index);
	if (display->kind == DISPLAY_RECORD) {
		for (size_t earlier = 0; earlier < index; earlier++)
			nodes_before += display->children[earlier].kind != DISPLAY_LITERAL;
		return nested_part(&part, index, nodes_before);
	}
	part.display = &display->children[display->stride_bits ? 0 : index];
	part.bit_base += display->stride_bits * index;
	return part;
}

uint64_t item_exec_id(const struct item *item)
{
	return record_word(fetch_bytes(item, item->field->fetches.count - 1));
}
