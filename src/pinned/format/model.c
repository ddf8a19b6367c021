/*
 * The part of a model that decodes its records. Expressions are left out: the plans replace them.
 */
#include "pinned/format/manifest.h"

#include "pinned/format/codes.h"
#include "pinned/format/validation.h"

/* Far more than the fields of any spec nest. */
#define DISPLAY_DEPTH_MAX 256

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

static void archive_display(struct archive *archive, struct display_type *display, unsigned depth,
			    bool is_in_stream)
{
	VEC(struct display_type) children = {.items = (struct display_type *)display->children};

	archive_display_kind(archive, &display->kind);
	archive_style(archive, &display->style);
	if (is_in_stream)
		archive_notation(archive, &display->notation);
	ARCHIVE_TEXT(archive, display->name);
	ARCHIVE_TEXT(archive, display->literal);
	display->enumeration = archive_enumeration(archive, display->enumeration);
	ARCHIVE_NUMBER(archive, display->is_signed);
	ARCHIVE_NUMBER(archive, display->is_time);
	if (archive->version > 1)
		ARCHIVE_NUMBER(archive, display->is_size);
	ARCHIVE_NUMBER(archive, display->has_exec_id);
	ARCHIVE_NUMBER(archive, display->fetch);
	ARCHIVE_NUMBER(archive, display->bit_offset);
	ARCHIVE_NUMBER(archive, display->bits);
	ARCHIVE_NUMBER(archive, display->count);
	ARCHIVE_NUMBER(archive, display->stride_bits);
	children.count = !display->children ? 0 : display->stride_bits ? 1 : display->count;
	archive->is_damaged |= depth > DISPLAY_DEPTH_MAX;
	archive_each(archive, child, &children)
		archive_display(archive, child, depth + 1,
				is_in_stream || display->kind == DISPLAY_STREAM);
	archive->is_damaged |=
		children.count && children.count != (display->stride_bits ? 1 : display->count);
	display->children = children.count ? children.items : NULL;
}

static void archive_field(struct archive *archive, struct field *field)
{
	ARCHIVE_TEXT(archive, field->name);
	ARCHIVE_TEXT(archive, field->type_name);
	ARCHIVE_TEXT(archive, field->source);
	archive_display(archive, &field->display, 0, false);
	archive_each(archive, fetch, &field->fetches) {
		archive_fetch_kind(archive, &fetch->kind);
		ARCHIVE_NUMBER(archive, fetch->size);
	}
}

static void archive_layout(struct archive *archive, const field_vec *fields, struct layout *layout)
{
	if (is_reading(archive)) {
		vec_each(field, fields)
			vec_each(fetch, &field->fetches)
				vec_push(archive->arena, &layout->fetches, *fetch);
		layout->offsets = NEW_ARRAY(archive->arena, uint32_t, layout->fetches.count);
		layout->limits = NEW_ARRAY(archive->arena, uint32_t, layout->fetches.count);
	}
	for (size_t index = 0; index < layout->fetches.count; index++) {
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

static void archive_aggregation(struct archive *archive, struct aggregation *aggregation)
{
	ARCHIVE_NUMBER(archive, aggregation->index);
	archive_each(archive, aggregate, &aggregation->aggregates) {
		ARCHIVE_TEXT(archive, aggregate->name);
		archive_aggregate_kind(archive, &aggregate->kind);
		archive_bytes(archive, &aggregate->percentile, sizeof(aggregate->percentile));
		ARCHIVE_NUMBER(archive, aggregate->is_time);
		if (archive->version > 1) {
			ARCHIVE_NUMBER(archive, aggregate->is_size);
			ARCHIVE_NUMBER(archive, aggregate->asks_for_unit);
		}
		ARCHIVE_NUMBER(archive, aggregate->accumulator);
	}
	archive_each(archive, accumulator, &aggregation->accumulators)
		archive_bytes(archive, accumulator, sizeof(*accumulator));
}

/* Returns the aggregation, which version 1 keeps with the event. */
static struct aggregation *archive_event(struct archive *archive, struct model *model,
					 struct event *event)
{
	ARCHIVE_NUMBER(archive, event->index);
	ARCHIVE_TEXT(archive, event->name);
	ARCHIVE_TEXT(archive, event->group);
	ARCHIVE_NUMBER(archive, event->is_disabled);
	ARCHIVE_NUMBER(archive, event->is_detached);
	ARCHIVE_TEXT(archive, event->filter);
	return archive->version == 1
		       ? archive_choice(archive, (void *const *)model->aggregations.items,
					model->aggregations.count, NULL)
		       : NULL;
}

/* The spec is not parsed again for reading, so a set does not depend on a later grammar. */
static void archive_spec(struct archive *archive, struct site *site)
{
	struct spec spec = site->spec ? *site->spec : (struct spec){0};

	ARCHIVE_TEXT(archive, spec.text);
	archive_head_form(archive, &spec.form);
	ARCHIVE_TEXT(archive, spec.place.name);
	if (is_reading(archive))
		site->spec = arena_copy(archive->arena, &spec, sizeof(spec));
}

static void archive_place(struct archive *archive, struct site *site)
{
	ARCHIVE_NUMBER(archive, site->index);
	archive_site_kind(archive, &site->kind);
	ARCHIVE_NUMBER(archive, site->is_return);
	ARCHIVE_NUMBER(archive, site->placement.is_raw);
	ARCHIVE_NUMBER(archive, site->target.is_deferred);
	ARCHIVE_NUMBER(archive, site->match.is_optional);
	ARCHIVE_TEXT(archive, site->function);
	ARCHIVE_TEXT(archive, site->target.symbol);
	ARCHIVE_NUMBER(archive, site->target.symbol_offset);
	ARCHIVE_NUMBER(archive, site->target.symbol_size);
	ARCHIVE_NUMBER(archive, site->target.address);
	ARCHIVE_TEXT(archive, site->label);
	ARCHIVE_TEXT(archive, site->target.module);
	ARCHIVE_NUMBER(archive, site->target.file_offset);
	ARCHIVE_NUMBER(archive, site->placement.moved.bytes);
	ARCHIVE_NUMBER(archive, site->placement.moved.stack);
	if (archive->version >= 4)
		ARCHIVE_NUMBER(archive, site->placement.is_moved_for_speed);
	archive_return_method(archive, &site->placement.return_method);
}

static void archive_fields(struct archive *archive, struct action_ir *action)
{
	archive_each(archive, field, &action->fields)
		archive_field(archive, field);
}

static void read_only_action(struct archive *archive, struct model *model, struct site *site,
			     struct aggregation *aggregation)
{
	struct action_ir *action =
		vec_push(archive->arena, &site->ir.actions, {.aggregation = aggregation});

	ARCHIVE_CHOICE(archive, &model->marks, action->mark);
	action->verb = aggregation ? VERB_AGGREGATE : action->mark ? VERB_MARK : VERB_PRINT;
	archive_spec(archive, site);
	archive_fields(archive, action);
}

static void archive_actions(struct archive *archive, struct model *model, struct site *site)
{
	archive_spec(archive, site);
	archive_each(archive, action, &site->ir.actions) {
		action->index = action - site->ir.actions.items;
		archive_verb(archive, &action->verb);
		ARCHIVE_CHOICE(archive, &model->marks, action->mark);
		ARCHIVE_CHOICE(archive, &model->aggregations, action->aggregation);
		archive_fields(archive, action);
	}
}

static void join_model(struct arena *arena, struct site *site, struct event *event)
{
	site->event = event;
	vec_push(arena, &event->sites, site);
	vec_each(action, &site->ir.actions) {
		if (action->aggregation && event->sites.count == 1)
			vec_push(arena, &action->aggregation->events, event);
		if (action->mark && places_mark(action->verb) && !action->mark->first_site) {
			action->mark->first_site = site;
			action->mark->first_action = action;
		}
	}
}

static void archive_site(struct archive *archive, struct model *model, struct site *site,
			 struct aggregation **of_events)
{
	size_t event = archive_number(archive, site->event ? site->event->index : 0);

	archive->is_damaged |= event >= model->events.count;
	archive_place(archive, site);
	if (archive->version == 1)
		read_only_action(archive, model, site,
				 archive->is_damaged ? NULL : of_events[event]);
	else
		archive_actions(archive, model, site);
	if (is_reading(archive) && !archive->is_damaged)
		join_model(archive->arena, site, model->events.items[event]);
}

static void archive_layouts(struct archive *archive, const struct site *site,
			    struct layout **layouts)
{
	if (is_reading(archive))
		*layouts = NEW_ARRAY(archive->arena, struct layout, site->ir.actions.count);
	vec_each(action, &site->ir.actions)
		archive_layout(archive, &action->fields, &(*layouts)[action->index]);
}

void archive_model(struct archive *archive, struct model *model, struct compiled *compiled)
{
	AUTO_ARENA struct arena scratch = {0};
	VEC(struct aggregation *) of_events = {0};

	archive_each(archive, aggregation, &model->aggregations)
		archive_aggregation(archive, ALLOCATED(archive, *aggregation));
	archive_each(archive, mark, &model->marks) {
		ALLOCATED(archive, *mark);
		ARCHIVE_TEXT(archive, (*mark)->name);
		ARCHIVE_NUMBER(archive, (*mark)->key_count);
		if (archive->version > 1)
			ARCHIVE_NUMBER(archive, (*mark)->is_nested);
	}
	archive_each(archive, event, &model->events)
		vec_push(&scratch, &of_events,
			 archive_event(archive, model, ALLOCATED(archive, *event)));
	archive_each(archive, site, &model->sites)
		archive_site(archive, model, ALLOCATED(archive, *site), of_events.items);
	if (is_reading(archive))
		compiled->layouts = NEW_ARRAY(archive->arena, struct layout *, model->sites.count);
	for (size_t index = 0; index < model->sites.count; index++)
		archive_layouts(archive, model->sites.items[index], &compiled->layouts[index]);
	if (is_reading(archive) && !archive->is_damaged)
		archive->is_damaged = !model_is_valid(model, compiled);
}
