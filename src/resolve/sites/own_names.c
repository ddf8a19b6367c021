#include "resolve/sites/own_names.h"

struct copying {
	struct arena *arena;
	struct table copies; /* a type or a list of display types, by its address, to its copy */
};

static void **copy_of(struct copying *copying, const void *original)
{
	return table_slot(copying->arena, &copying->copies, (const void *)&original,
			  sizeof(original));
}

static void own_text(struct copying *copying, const char **text)
{
	if (*text)
		*text = arena_strdup(copying->arena, *text);
}

static const struct type *own_enumeration(struct copying *copying, const struct type *type)
{
	struct type **copy = (struct type **)copy_of(copying, type);

	if (*copy)
		return *copy;
	*copy = NEW(copying->arena, struct type, .kind = type->kind, .name = type->name,
		    .size = type->size, .is_signed = type->is_signed);
	own_text(copying, &(*copy)->name);
	vec_each(constant, type_members(type))
		own_text(copying, &vec_push(copying->arena, &(*copy)->members, *constant)->name);
	return *copy;
}

static void own_display(struct copying *copying, struct display_type *display)
{
	size_t count = !display->children ? 0 : display->stride_bits ? 1 : display->count;
	struct display_type **children =
		count ? (struct display_type **)copy_of(copying, display->children) : NULL;

	own_text(copying, &display->name);
	own_text(copying, &display->literal);
	if (display->enumeration)
		display->enumeration = own_enumeration(copying, display->enumeration);
	if (!children)
		return;
	if (!*children) {
		*children = arena_copy(copying->arena, display->children, count * sizeof(*display));
		for (size_t index = 0; index < count; index++)
			own_display(copying, &(*children)[index]);
	}
	display->children = *children;
}

static void own_site(struct copying *copying, struct site *site)
{
	own_text(copying, &site->function);
	own_text(copying, &site->target.symbol);
	own_text(copying, &site->label);
	each_field(field, &site->ir) {
		own_text(copying, &field->name);
		own_text(copying, &field->type_name);
		own_display(copying, &field->display);
	}
}

struct bprobe_error *own_names(struct arena *arena, const struct model *model)
{
	struct copying copying = {.arena = arena};
	const struct binary *checked = NULL;

	vec_each(event, &model->events) {
		own_text(&copying, &(*event)->name);
		own_text(&copying, &(*event)->group);
	}
	vec_each(site, &model->sites)
		own_site(&copying, *site);
	vec_each(site, &model->sites) {
		const struct binary *file = (*site)->target.binary ?: (*site)->target.image;

		if (file && file != checked && !binary_is_intact(checked = file))
			return error_hint(
				error_system(0, "%s, or its debug file, changed while it was read",
					     file->path),
				"try again");
	}
	return NULL;
}
