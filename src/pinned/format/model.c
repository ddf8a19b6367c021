/* The part of a model that decodes its records. Terms are left out: the plans stand for them. */
#include "pinned/format/manifest.h"

#include "pinned/format/codes.h"
#include "pinned/format/validation.h"

/* Far more than the fields of any spec nest. */
#define SHAPE_DEPTH_MAX 256

static const struct type *archive_enumeration(struct archive *archive, const struct type *known)
{
	struct type type = {.kind = TYPE_ENUM};

	if (!archive_number(archive, known != NULL))
		return NULL;
	if (known)
		type = (struct type){.kind = TYPE_ENUM,
				     .name = known->name,
				     .size = known->size,
				     .is_signed = known->is_signed,
				     .members = *type_members(known)};
	ARCHIVE_TEXT(archive, type.name);
	ARCHIVE_NUMBER(archive, type.size);
	ARCHIVE_NUMBER(archive, type.is_signed);
	archive_each(archive, constant, &type.members) {
		ARCHIVE_TEXT(archive, constant->name);
		ARCHIVE_NUMBER(archive, constant->value);
	}
	return known ?: arena_copy(archive->arena, &type, sizeof(type));
}

static void archive_shape(struct archive *archive, struct shape *shape, unsigned depth)
{
	VEC(struct shape) children = {.items = (struct shape *)shape->children};

	archive_shape_kind(archive, &shape->kind);
	archive_style(archive, &shape->style);
	ARCHIVE_TEXT(archive, shape->name);
	ARCHIVE_TEXT(archive, shape->literal);
	shape->enumeration = archive_enumeration(archive, shape->enumeration);
	ARCHIVE_NUMBER(archive, shape->is_signed);
	ARCHIVE_NUMBER(archive, shape->is_time);
	ARCHIVE_NUMBER(archive, shape->has_image);
	ARCHIVE_NUMBER(archive, shape->cell);
	ARCHIVE_NUMBER(archive, shape->bit_offset);
	ARCHIVE_NUMBER(archive, shape->bits);
	ARCHIVE_NUMBER(archive, shape->count);
	ARCHIVE_NUMBER(archive, shape->stride_bits);
	children.count = !shape->children ? 0 : shape->stride_bits ? 1 : shape->count;
	archive->is_damaged |= depth > SHAPE_DEPTH_MAX;
	archive_each(archive, child, &children)
		archive_shape(archive, child, depth + 1);
	archive->is_damaged |=
		children.count && children.count != (shape->stride_bits ? 1 : shape->count);
	shape->children = children.count ? children.items : NULL;
}

static void archive_field(struct archive *archive, struct field *field)
{
	ARCHIVE_TEXT(archive, field->name);
	ARCHIVE_TEXT(archive, field->type_name);
	ARCHIVE_TEXT(archive, field->source);
	archive_shape(archive, &field->shape, 0);
	archive_each(archive, cell, &field->cells) {
		archive_cell_kind(archive, &cell->kind);
		ARCHIVE_NUMBER(archive, cell->size);
	}
}

static void archive_layout(struct archive *archive, const field_vec *fields, struct layout *layout)
{
	if (is_reading(archive)) {
		vec_each(field, fields)
			vec_each(cell, &field->cells)
				vec_push(archive->arena, &layout->cells, *cell);
		layout->offsets = NEW_ARRAY(archive->arena, uint32_t, layout->cells.count);
		layout->limits = NEW_ARRAY(archive->arena, uint32_t, layout->cells.count);
	}
	for (size_t index = 0; index < layout->cells.count; index++) {
		ARCHIVE_NUMBER(archive, layout->offsets[index]);
		ARCHIVE_NUMBER(archive, layout->limits[index]);
	}
	ARCHIVE_NUMBER(archive, layout->state_offset);
	ARCHIVE_NUMBER(archive, layout->fixed_size);
	ARCHIVE_NUMBER(archive, layout->full_size);
}

/* A reference to one of `items`, or to none. */
static void *archive_choice(struct archive *archive, void *const *items, size_t count,
			    const void *chosen)
{
	size_t number = chosen ? count : 0;

	while (number && items[number - 1] != chosen)
		number--;
	archive->is_damaged |= ARCHIVE_NUMBER(archive, number) > count;
	return number && number <= count ? items[number - 1] : NULL;
}

#define ARCHIVE_CHOICE(archive, vec, chosen)                                                       \
	((chosen) = archive_choice(archive, (void *const *)(vec)->items, (vec)->count, chosen))
#define ALLOCATED(archive, pointer)                                                                \
	((pointer) = (pointer) ?: arena_alloc((archive)->arena, sizeof(*(pointer))))

static void archive_summary(struct archive *archive, struct summary *summary)
{
	ARCHIVE_NUMBER(archive, summary->index);
	archive_each(archive, aggregate, &summary->aggregates) {
		ARCHIVE_TEXT(archive, aggregate->name);
		archive_aggregate_kind(archive, &aggregate->kind);
		archive_bytes(archive, &aggregate->percentile, sizeof(aggregate->percentile));
		ARCHIVE_NUMBER(archive, aggregate->is_time);
		ARCHIVE_NUMBER(archive, aggregate->tally);
	}
	archive_each(archive, tally, &summary->tallies)
		archive_bytes(archive, tally, sizeof(*tally));
}

static void archive_event(struct archive *archive, struct model *model, struct event *event)
{
	ARCHIVE_NUMBER(archive, event->index);
	ARCHIVE_TEXT(archive, event->name);
	ARCHIVE_TEXT(archive, event->group);
	ARCHIVE_NUMBER(archive, event->is_disabled);
	ARCHIVE_NUMBER(archive, event->is_detached);
	ARCHIVE_TEXT(archive, event->filter);
	ARCHIVE_CHOICE(archive, &model->summaries, event->summary);
	if (is_reading(archive) && event->summary)
		vec_push(archive->arena, &event->summary->events, event);
}

/* It is not parsed again for reading, so a set does not depend on a later grammar. */
static void archive_spec(struct archive *archive, struct site *site)
{
	struct spec spec = site->spec ? *site->spec : (struct spec){0};

	ARCHIVE_TEXT(archive, spec.text);
	archive_head_form(archive, &spec.form);
	ARCHIVE_TEXT(archive, spec.place.name);
	if (!is_reading(archive))
		return;
	if (site->recipe.mark)
		spec.mark =
			NEW(archive->arena, struct mark_syntax, .name = site->recipe.mark->name);
	site->spec = arena_copy(archive->arena, &spec, sizeof(spec));
}

static void archive_place(struct archive *archive, struct site *site)
{
	ARCHIVE_NUMBER(archive, site->index);
	archive_site_kind(archive, &site->kind);
	ARCHIVE_NUMBER(archive, site->is_return);
	ARCHIVE_NUMBER(archive, site->is_raw);
	ARCHIVE_NUMBER(archive, site->is_deferred);
	ARCHIVE_NUMBER(archive, site->is_optional);
	ARCHIVE_TEXT(archive, site->function);
	ARCHIVE_TEXT(archive, site->symbol);
	ARCHIVE_NUMBER(archive, site->symbol_offset);
	ARCHIVE_NUMBER(archive, site->symbol_size);
	ARCHIVE_NUMBER(archive, site->address);
	ARCHIVE_TEXT(archive, site->label);
	ARCHIVE_TEXT(archive, site->module);
	ARCHIVE_NUMBER(archive, site->file_offset);
	ARCHIVE_NUMBER(archive, site->moved.bytes);
	ARCHIVE_NUMBER(archive, site->moved.stack);
	archive_return_method(archive, &site->return_method);
}

static void archive_site(struct archive *archive, struct model *model, struct site *site)
{
	size_t event = archive_number(archive, site->event ? site->event->index : 0);
	struct mark *mark = (struct mark *)site->recipe.mark;

	archive_place(archive, site);
	site->recipe.mark = ARCHIVE_CHOICE(archive, &model->marks, mark);
	archive_spec(archive, site);
	archive_each(archive, field, &site->recipe.fields)
		archive_field(archive, field);
	archive->is_damaged |= event >= model->events.count;
	if (!is_reading(archive) || archive->is_damaged)
		return;
	site->event = model->events.items[event];
	vec_push(archive->arena, &site->event->sites, site);
	if (mark && !mark->first_site)
		mark->first_site = site;
}

void archive_model(struct archive *archive, struct model *model, struct compiled *compiled)
{
	archive_each(archive, summary, &model->summaries)
		archive_summary(archive, ALLOCATED(archive, *summary));
	archive_each(archive, mark, &model->marks) {
		ALLOCATED(archive, *mark);
		ARCHIVE_TEXT(archive, (*mark)->name);
		ARCHIVE_NUMBER(archive, (*mark)->key_count);
	}
	archive_each(archive, event, &model->events)
		archive_event(archive, model, ALLOCATED(archive, *event));
	archive_each(archive, site, &model->sites)
		archive_site(archive, model, ALLOCATED(archive, *site));
	if (is_reading(archive))
		compiled->layouts = NEW_ARRAY(archive->arena, struct layout, model->sites.count);
	for (size_t index = 0; index < model->sites.count; index++)
		archive_layout(archive, &model->sites.items[index]->recipe.fields,
			       &compiled->layouts[index]);
	if (is_reading(archive) && !archive->is_damaged)
		archive->is_damaged = !model_is_sound(model, compiled);
}
