#include "resolve/sites/target.h"

#include "process/file_search.h"

static const char *module_name(struct arena *arena, const char *target)
{
	char *name = arena_strdup(arena, target);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

struct bprobe_error *find_target_binary(struct resolver *resolver, const struct place *place,
					struct binary **binary)
{
	const char *module;

	*binary = NULL;
	if (!place->target)
		return NULL;
	if (strchr(place->target, '/'))
		return error_locate(files_open_path(&resolver->files, place->target, binary),
				    place->target_span);
	module = module_name(resolver->arena, place->target);
	if (place->kind != PLACE_USDT && (module_is_loaded(module) || module_is_installed(module)))
		return NULL;
	*binary = files_find(&resolver->files, place->target);
	if (*binary)
		return NULL;
	if (!access(place->target, F_OK))
		return error_hint(error_at(place->target_span,
					   "'%s' is no module, library or program on PATH",
					   place->target),
				  "did you mean './%s'?", place->target);
	if (place->kind != PLACE_FUNCTION || strchr(module, '.'))
		return no_such_target(resolver, place);
	return NULL;
}

struct bprobe_error *no_such_target(struct resolver *resolver, const struct place *place)
{
	return error_suggest(
		error_of_absence(error_at(place->target_span, "there is no library or program '%s'",
					  place->target)),
		&(struct suggestion){.best = files_suggest(&resolver->files, place->target)});
}

struct bprobe_error *find_code_file(struct resolver *resolver, const struct place *place,
				    struct binary **binary)
{
	TRY(find_target_binary(resolver, place, binary));
	if (*binary && (*binary)->kernel.module)
		images_adopt_module(&resolver->images, *binary);
	if (*binary)
		return NULL;
	TRY(images_offline_kernel(&resolver->images, binary));
	if (*binary && place->target)
		return error_hint(
			error_at(place->target_span,
				 "%s is not the running kernel, so its modules are not known",
				 (*binary)->path),
			"name the module's file: ./%s.ko", place->target);
	if (*binary)
		resolver->kernel.offline_types_path = (*binary)->path;
	return NULL;
}

const char *module_of(struct resolver *resolver, const struct place *place)
{
	return place->target ? module_name(resolver->arena, place->target) : NULL;
}
