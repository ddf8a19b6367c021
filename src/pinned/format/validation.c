#include "pinned/format/validation.h"

#include "base/limits.h"
#include "bpf/abi/buckets.h"

#define RECORD_BITS ((uint64_t)FIXED_RECORD_MAX * 8)

/* Where the part of a field that is being checked lies. */
struct placing {
	const struct layout *layout;
	size_t first_fetch, fetch_count;
	uint64_t last_bit_base, repeats; /* over the arrays around it */
};

static bool accumulator_is_valid(const struct accumulator *accumulator)
{
	switch (accumulator->kind) {
	case ACCUMULATOR_COUNT:
	case ACCUMULATOR_SUM:
	case ACCUMULATOR_MIN:
	case ACCUMULATOR_MAX:
	case ACCUMULATOR_POWERS:
	case ACCUMULATOR_SKETCH:
		return true;
	case ACCUMULATOR_LINEAR:
		return accumulator->step && accumulator->step_count <= LINEAR_BUCKET_MAX &&
		       ordered(accumulator->low, accumulator->is_signed) <
			       ordered(accumulator->high, accumulator->is_signed) &&
		       (accumulator->high - accumulator->low - 1) / accumulator->step <
			       accumulator->step_count;
	}
	return false;
}

static bool aggregation_is_valid(const struct aggregation *aggregation)
{
	vec_each(accumulator, &aggregation->accumulators)
		if (!accumulator_is_valid(accumulator))
			return false;
	vec_each(aggregate, &aggregation->aggregates)
		if (!aggregate->name || aggregate->accumulator >= aggregation->accumulators.count)
			return false;
	return aggregation->aggregates.count &&
	       aggregation->accumulators.count <= AGGREGATE_COUNT && aggregation->events.count;
}

static bool layout_is_valid(const struct layout *layout, bool is_key)
{
	size_t header = is_key ? sizeof(struct key_header) : sizeof(struct record_header);

	for (size_t index = 0; index < layout->fetches.count; index++) {
		const struct fetch *fetch = &layout->fetches.items[index];
		uint64_t size = is_key && fetch_is_span(fetch) ? sizeof(struct chunk) : WORD_SIZE;

		if (layout->offsets[index] % WORD_SIZE || layout->offsets[index] < header ||
		    layout->offsets[index] + size > layout->fixed_size)
			return false;
	}
	return layout->state_offset == header &&
	       header + layout->fetches.count <= layout->fixed_size &&
	       layout->fixed_size <= FIXED_RECORD_MAX;
}

/* Checks a display type that is read from a fetch, or at least takes its state from one. */
static bool value_is_valid(const struct display_type *display, const struct placing *placing)
{
	const struct layout *layout = placing->layout;
	size_t index = placing->first_fetch + display->fetch;
	const struct fetch *fetch;

	if (display->fetch >= placing->fetch_count)
		return false;
	fetch = &layout->fetches.items[index];
	if (fetch->kind == FETCH_NUMBER &&
	    (display->bits + 63) / 64 > placing->fetch_count - display->fetch)
		return false;
	if (is_composite(display->kind))
		return true;
	return (!IS_ONE_OF(display->style, STYLE_ENUM, STYLE_FLAGS) || display->enumeration) &&
	       (display->style != STYLE_BIG_ENDIAN || (display->bits && display->bits <= 64)) &&
	       (display->style != STYLE_IP6 || (!fetch_is_span(fetch) && display->bits == 128)) &&
	       layout->offsets[index] * 8ull + placing->last_bit_base + display->bit_offset +
			       (display->bits ?: 1) <=
		       layout->fixed_size * 8ull;
}

static bool has_sane_sizes(const struct display_type *display)
{
	return display->bits <= RECORD_BITS && display->bit_offset <= RECORD_BITS &&
	       display->stride_bits <= RECORD_BITS && display->count <= RECORD_BITS;
}

static bool fits_notation(const struct display_type *display)
{
	if (display->notation == NOTATION_VARIANT)
		return display->kind == DISPLAY_RECORD && display->count == 1;
	return !IS_ONE_OF(display->notation, NOTATION_ENTRY, NOTATION_TYPED) ||
	       (display->kind == DISPLAY_RECORD && display->count == 2);
}

/* The decoder checks each read against its node. `repeats` is 0 outside a node's own bytes. */
static bool is_valid_in_stream(const struct display_type *display, uint64_t repeats)
{
	bool is_nested =
		IS_ONE_OF(display->kind, DISPLAY_SEQUENCE, DISPLAY_RECORD, DISPLAY_VARIANT);

	if (!has_sane_sizes(display) || !fits_notation(display) || (is_nested && repeats))
		return false;
	if (display->kind == DISPLAY_NUMBER)
		return display->bits && (display->style == STYLE_ENUM
						 ? display->enumeration != NULL
						 : IS_ONE_OF(display->style, STYLE_UNSIGNED,
							     STYLE_SIGNED, STYLE_HEX, STYLE_FLOAT));
	if (IS_ONE_OF(display->kind, DISPLAY_TEXT, DISPLAY_LITERAL))
		return !display->literal == (display->kind == DISPLAY_TEXT);
	if (!is_nested && !is_composite(display->kind))
		return false;
	if (!display->count)
		return display->kind != DISPLAY_SEQUENCE;
	if (!is_nested || display->stride_bits)
		repeats = (repeats ?: 1) * (display->stride_bits ? display->count : 1);
	if (!display->children || repeats > RECORD_BITS ||
	    (display->stride_bits && IS_ONE_OF(display->kind, DISPLAY_RECORD, DISPLAY_VARIANT)))
		return false;
	for (size_t index = 0; index < (display->stride_bits ? 1 : display->count); index++)
		if ((has_named_parts(display) && !display->children[index].name) ||
		    !is_valid_in_stream(&display->children[index], repeats))
			return false;
	return true;
}

static bool stream_is_valid(const struct display_type *display, const struct placing *placing)
{
	return display->fetch < placing->fetch_count && display->count == 1 && display->children &&
	       placing->layout->fetches.items[placing->first_fetch + display->fetch].kind ==
		       FETCH_STREAM &&
	       !display->has_exec_id && placing->repeats == 1 && !placing->last_bit_base &&
	       is_valid_in_stream(display->children, 0);
}

static bool display_is_valid(const struct display_type *display, struct placing placing)
{
	if (display->kind == DISPLAY_LITERAL)
		return display->literal;
	if (display->kind == DISPLAY_STREAM)
		return stream_is_valid(display, &placing);
	if (!has_sane_sizes(display) || (display->has_exec_id && !placing.fetch_count) ||
	    IS_ONE_OF(display->kind, DISPLAY_SEQUENCE, DISPLAY_RECORD, DISPLAY_VARIANT))
		return false;
	if ((!is_composite(display->kind) || display->stride_bits || display->bits) &&
	    !value_is_valid(display, &placing))
		return false;
	if (display->kind == DISPLAY_SOCKADDR)
		return placing.fetch_count == SOCKADDR_PART_COUNT &&
		       fetch_is_span(&placing.layout->fetches
					      .items[placing.first_fetch + (size_t)SOCKADDR_PATH]);
	if (display->kind == DISPLAY_CHOICE)
		return display->count == 2 && !display->stride_bits && display->children &&
		       can_be_arm(&display->children[0]) &&
		       display_is_valid(&display->children[0], placing) &&
		       can_be_arm(&display->children[1]) &&
		       display_is_valid(&display->children[1], placing);
	if (!is_composite(display->kind) || !display->count)
		return true;
	if (display->stride_bits) {
		placing.last_bit_base += (display->count - 1) * display->stride_bits;
		placing.repeats *= display->count;
	}
	if (!display->children || placing.repeats > RECORD_BITS)
		return false;
	for (size_t index = 0; index < (display->stride_bits ? 1 : display->count); index++)
		if ((display->kind == DISPLAY_STRUCT && !display->children[index].name) ||
		    !display_is_valid(&display->children[index], placing))
			return false;
	return true;
}

static bool action_is_valid(const struct action_ir *action, const struct action_ir *first,
			    const struct layout *layout)
{
	size_t first_fetch = 0;

	if (action->verb != first->verb || action->aggregation != first->aggregation ||
	    !action->aggregation != (action->verb != VERB_AGGREGATE) ||
	    !action->mark != !(places_mark(action->verb) || action->verb == VERB_UNMARK) ||
	    !layout_is_valid(layout, action->aggregation))
		return false;
	vec_each(field, &action->fields) {
		if (!field->name ||
		    !display_is_valid(&field->display,
				      (struct placing){.layout = layout,
						       .first_fetch = first_fetch,
						       .fetch_count = field->fetches.count,
						       .last_bit_base = 0,
						       .repeats = 1}))
			return false;
		first_fetch += field->fetches.count;
	}
	return true;
}

static bool site_is_valid(const struct site *site, const struct compiled *compiled)
{
	const struct probe_ir *first = ir_of_event(site->event);

	if (!site->label || !site->function || !site->spec->text ||
	    (is_kernel_code(site) && site->is_return && !site->target.symbol) ||
	    site->ir.actions.count - 1 >= RECORD_ACTION_COUNT ||
	    site->ir.actions.count != first->actions.count)
		return false;
	vec_each(action, &site->ir.actions)
		if (!action_is_valid(action, &first->actions.items[action->index],
				     layout_of(compiled, site, action)))
			return false;
	return true;
}

bool model_is_valid(const struct model *model, const struct compiled *compiled)
{
	bool is_valid = true;

	vec_each(aggregation, &model->aggregations)
		is_valid &= (*aggregation)->index ==
				    (size_t)(aggregation - model->aggregations.items) &&
			    aggregation_is_valid(*aggregation);
	vec_each(mark, &model->marks)
		is_valid &= (*mark)->name && (*mark)->first_site;
	vec_each(event, &model->events)
		is_valid &= (*event)->index == (size_t)(event - model->events.items) &&
			    (*event)->name && (*event)->sites.count;
	vec_each(site, &model->sites)
		is_valid &= (*site)->index == (size_t)(site - model->sites.items) &&
			    site_is_valid(*site, compiled);
	return is_valid;
}
