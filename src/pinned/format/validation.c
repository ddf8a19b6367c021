#include "pinned/format/validation.h"

#include "base/limits.h"
#include "bpf/abi/buckets.h"

#define RECORD_BITS ((uint64_t)FIXED_RECORD_MAX * 8)

/* Where the part of a field that is being checked lies. */
struct placing {
	const struct layout *layout;
	size_t first_cell, cell_count;
	uint64_t last_bit_base, repeats; /* over the arrays around it */
};

static bool tally_is_sound(const struct tally *tally)
{
	switch (tally->kind) {
	case TALLY_COUNT:
	case TALLY_SUM:
	case TALLY_MIN:
	case TALLY_MAX:
	case TALLY_POWERS:
	case TALLY_SKETCH:
		return true;
	case TALLY_LINEAR:
		return tally->step && tally->step_count <= LINEAR_BUCKET_MAX &&
		       ordered(tally->low, tally->is_signed) <
			       ordered(tally->high, tally->is_signed) &&
		       (tally->high - tally->low - 1) / tally->step < tally->step_count;
	}
	return false;
}

static bool summary_is_sound(const struct summary *summary)
{
	vec_each(tally, &summary->tallies)
		if (!tally_is_sound(tally))
			return false;
	vec_each(aggregate, &summary->aggregates)
		if (!aggregate->name || aggregate->tally >= summary->tallies.count)
			return false;
	return summary->aggregates.count && summary->tallies.count <= AGGREGATE_COUNT &&
	       summary->events.count;
}

static bool layout_is_sound(const struct layout *layout, bool is_key)
{
	size_t header = is_key ? sizeof(struct key_header) : sizeof(struct record_header);

	for (size_t index = 0; index < layout->cells.count; index++) {
		const struct cell *cell = &layout->cells.items[index];
		uint64_t size = is_key && cell_is_span(cell) ? sizeof(struct link) : WORD_SIZE;

		if (cell->kind == CELL_STACK_COPY || layout->offsets[index] % WORD_SIZE ||
		    layout->offsets[index] < header ||
		    layout->offsets[index] + size > layout->fixed_size)
			return false;
	}
	return layout->state_offset == header &&
	       header + layout->cells.count <= layout->fixed_size &&
	       layout->fixed_size <= FIXED_RECORD_MAX;
}

/* One that is read from a cell, or at least takes its state from there. */
static bool value_is_sound(const struct shape *shape, const struct placing *placing)
{
	const struct layout *layout = placing->layout;
	size_t index = placing->first_cell + shape->cell;
	const struct cell *cell;

	if (shape->cell >= placing->cell_count)
		return false;
	cell = &layout->cells.items[index];
	if (cell->kind == CELL_NUMBER &&
	    (shape->bits + 63) / 64 > placing->cell_count - shape->cell)
		return false;
	if (is_composite(shape->kind))
		return true;
	return (shape->style != STYLE_ENUM || shape->enumeration) &&
	       (shape->style != STYLE_BIG_ENDIAN || (shape->bits && shape->bits <= 64)) &&
	       (shape->style != STYLE_IP6 || (!cell_is_span(cell) && shape->bits == 128)) &&
	       layout->offsets[index] * 8ull + placing->last_bit_base + shape->bit_offset +
			       (shape->bits ?: 1) <=
		       layout->fixed_size * 8ull;
}

static bool shape_is_sound(const struct shape *shape, struct placing placing)
{
	if (shape->kind == SHAPE_LITERAL)
		return shape->literal;
	if (shape->bits > RECORD_BITS || shape->bit_offset > RECORD_BITS ||
	    shape->stride_bits > RECORD_BITS || shape->count > RECORD_BITS ||
	    (shape->has_image && !placing.cell_count))
		return false;
	if ((!is_composite(shape->kind) || shape->stride_bits || shape->bits) &&
	    !value_is_sound(shape, &placing))
		return false;
	if (!is_composite(shape->kind) || !shape->count)
		return true;
	if (shape->stride_bits) {
		placing.last_bit_base += (shape->count - 1) * shape->stride_bits;
		placing.repeats *= shape->count;
	}
	if (!shape->children || placing.repeats > RECORD_BITS)
		return false;
	for (size_t index = 0; index < (shape->stride_bits ? 1 : shape->count); index++)
		if ((shape->kind == SHAPE_STRUCT && !shape->children[index].name) ||
		    !shape_is_sound(&shape->children[index], placing))
			return false;
	return true;
}

static bool site_is_sound(const struct site *site, const struct layout *layout)
{
	size_t first_cell = 0;

	if (!site->label || !site->function || !site->spec->text ||
	    (site->kind == SITE_KERNEL && site->is_return && !site->symbol) ||
	    !layout_is_sound(layout, site->event->summary))
		return false;
	vec_each(field, &site->recipe.fields) {
		if (!field->name ||
		    !shape_is_sound(&field->shape,
				    (struct placing){.layout = layout,
						     .first_cell = first_cell,
						     .cell_count = field->cells.count,
						     .last_bit_base = 0,
						     .repeats = 1}))
			return false;
		first_cell += field->cells.count;
	}
	return true;
}

bool model_is_sound(const struct model *model, const struct compiled *compiled)
{
	bool is_sound = true;

	vec_each(summary, &model->summaries)
		is_sound &= (*summary)->index == (size_t)(summary - model->summaries.items) &&
			    summary_is_sound(*summary);
	vec_each(mark, &model->marks)
		is_sound &= (*mark)->name && (*mark)->first_site;
	vec_each(event, &model->events)
		is_sound &= (*event)->index == (size_t)(event - model->events.items) &&
			    (*event)->name && (*event)->sites.count;
	vec_each(site, &model->sites)
		is_sound &= (*site)->index == (size_t)(site - model->sites.items) &&
			    site_is_sound(*site, layout_of(compiled, *site));
	return is_sound;
}
