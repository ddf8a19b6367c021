#include "resolve/sites.h"

#include "base/limits.h"
#include "base/text.h"

#define EXAMPLES_SHOWN 3

void add_site(struct site_search *search, const struct site *site)
{
	struct arena *arena = search->resolver->arena;
	const uint64_t identity[] = {(uintptr_t)site->binary, site->address};
	struct site *copy = arena_copy(arena, site, sizeof(*site));
	void **seen = table_slot(arena, &search->seen, identity, sizeof(identity));

	if (*seen && site->address && !search->is_listing)
		return;
	*seen = copy;
	copy->is_return = search->place->is_return;
	vec_push(arena, &search->found, copy);
}

struct bprobe_error *skip_site(struct site_search *search, const char *name,
			       struct bprobe_error *reason)
{
	struct skipped *skipped = &search->skipped;

	if (!is_glob(search->place->name ?: "") && !search->is_listing)
		return error_locate(reason, search->place->name_span);
	if (skipped->count++ < EXAMPLES_SHOWN)
		skipped->examples = arena_printf(search->resolver->arena, "%s\n  %s: %s",
						 skipped->examples ?: "", name, reason->message);
	error_discard(reason);
	return NULL;
}

bool is_wanted(const struct site_search *search, const char *function)
{
	const char *name = search->place->name;

	if (!same(name, function) && !glob_matches(name, function))
		return false;
	vec_each(excluded, &search->resolver->excluded)
		if (glob_matches(*excluded, function))
			return false;
	return true;
}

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
		return error_at(place->target_span, "there is no library or program '%s'",
				place->target);
	return NULL;
}

static FALLIBLE find_code_sites(struct site_search *search)
{
	const struct place *place = search->place;
	struct binary *binary;

	TRY(find_target_binary(search->resolver, place, &binary));
	if (place->kind == PLACE_LINE || place->kind == PLACE_PATTERN || place->source_file)
		return error_at(place->span, "this place needs debug information");
	if (place->is_return && place->number && place->kind == PLACE_FUNCTION && binary)
		return error_at(place->span, "a return probe goes on a function, with no offset");
	if (binary)
		return find_user_sites(search, binary);
	return find_kernel_sites(
		search, place->target ? module_name(search->resolver->arena, place->target) : NULL);
}

struct bprobe_error *find_sites(struct site_search *search)
{
	const struct place *place = search->place;
	const struct skipped *skipped = &search->skipped;

	if (place->kind == PLACE_USDT)
		TRY(find_usdt_sites(search));
	else if (place->kind == PLACE_TRACEPOINT)
		TRY(find_tracepoint_sites(search));
	else
		TRY(find_code_sites(search));
	if (search->is_listing)
		return NULL;
	if (!search->found.count)
		return error_at(place->name_span, "nothing that matches '%s' can be probed%s",
				place->name, skipped->examples ?: "");
	if (search->found.count > SITE_COUNT_MAX)
		return error_at(place->name_span, "this matches %zu sites; the limit is %d",
				search->found.count, SITE_COUNT_MAX);
	if (skipped->count)
		notify(search->resolver->notices, "skipped %zu of the matches of '%s'%s%s",
		       skipped->count, place->name,
		       skipped->count > EXAMPLES_SHOWN ? ", among them:" : ":", skipped->examples);
	return NULL;
}
