#include "resolve/sites/sites.h"

#include "base/limits.h"
#include "base/text.h"
#include "resolve/sites/reach.h"

#define EXAMPLES_SHOWN 3

/* Inlined copies can start at one address, and each is a call. */
struct identity {
	const void *file, *copy;
	uint64_t address;
};

static const void *copy_of(const struct point *point)
{
	return point && point->is_inlined ? point->copy.addr : NULL;
}

bool has_site_at(const struct site_search *search, const struct binary *binary,
		 const struct point *point)
{
	return table_get(&search->seen,
			 &(struct identity){
				 .file = binary, .copy = copy_of(point), .address = point->address},
			 sizeof(struct identity));
}

bool remember_site(struct site_search *search, struct site *site)
{
	struct identity identity = {.file = site->image ?: site->binary,
				    .copy = copy_of(site->point),
				    .address = site->image ? site->image_address : site->address};
	void **seen =
		table_slot(search->resolver->arena, &search->seen, &identity, sizeof(identity));
	bool is_new = !*seen || !identity.address;

	*seen = site;
	return is_new;
}

void add_site(struct site_search *search, const struct site *site)
{
	struct site *copy = arena_copy(search->resolver->arena, site, sizeof(*site));

	copy->is_return = search->place->is_return;
	if (remember_site(search, copy) || search->is_listing)
		vec_push(search->resolver->arena, &search->found, copy);
}

void note_skipped(struct site_search *search, const char *name, struct bprobe_error *reason)
{
	struct skipped *skipped = &search->skipped;

	if (skipped->count++ < EXAMPLES_SHOWN)
		skipped->examples = arena_printf(search->resolver->arena, "%s\n  %s: %s",
						 skipped->examples ?: "", name, reason->message);
	error_discard(reason);
}

struct bprobe_error *skip_site(struct site_search *search, const char *name,
			       struct bprobe_error *reason)
{
	if (!search->place->is_glob && !search->is_listing)
		return error_locate(reason, search->place->name_span);
	note_skipped(search, name, reason);
	return NULL;
}

void notify_once(struct resolver *resolver, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);
	void **is_told = table_name_slot(resolver->arena, &resolver->told, text);

	if (!*is_told)
		notify(resolver->notices, "%s", text);
	*is_told = resolver;
}

void prepare_pattern(struct site_search *search)
{
	const struct place *place = search->place;

	if (place->name && !search->pattern.text)
		search->pattern =
			name_pattern(search->resolver->arena, place->name, place->is_glob);
}

bool is_excluded(const struct resolver *resolver, const char *function)
{
	vec_each(excluded, &resolver->excluded)
		if (function && pattern_matches_symbol(excluded, function))
			return true;
	return false;
}

bool is_wanted(const struct site_search *search, const char *function)
{
	return pattern_matches_symbol(&search->pattern, function) &&
	       !is_excluded(search->resolver, function);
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
		return no_such_target(resolver, place);
	return NULL;
}

struct bprobe_error *no_such_target(struct resolver *resolver, const struct place *place)
{
	return error_suggest(
		error_at(place->target_span, "there is no library or program '%s'", place->target),
		&(struct suggestion){.best = files_suggest(&resolver->files, place->target)});
}

struct bprobe_error *find_code_file(struct resolver *resolver, const struct place *place,
				    struct binary **binary)
{
	TRY(find_target_binary(resolver, place, binary));
	if (*binary && (*binary)->module)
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

static const char *module_of(struct resolver *resolver, const struct place *place)
{
	return place->target ? module_name(resolver->arena, place->target) : NULL;
}

struct bprobe_error *find_source_binary(struct resolver *resolver, const struct place *place,
					struct binary **binary)
{
	const char *module = module_of(resolver, place);

	TRY(find_code_file(resolver, place, binary));
	if (*binary)
		return error_locate(binary_require_elf(*binary), place->target_span);
	if (!module && place->name)
		TRY(find_owning_module(resolver, place->name, &module));
	return error_locate(images_require(&resolver->images, module, binary), place->span);
}

static bool lists_process(const struct site_search *search)
{
	const struct place *place = search->place;

	return search->is_listing && search->resolver->files.pids.count &&
	       place->kind == PLACE_FUNCTION && (!place->target || same(place->target, "*"));
}

static void list_mapped_functions(struct site_search *search)
{
	vec_each(binary, files_mapped(&search->resolver->files))
		error_discard(find_file_sites(search, *binary));
}

/* Its file has the names, even where it has no debug information. */
static struct binary *unloaded_module(struct resolver *resolver, const struct place *place)
{
	const char *module = module_of(resolver, place);

	return module && !module_is_loaded(module)
		       ? images_open_installed(&resolver->images, module)
		       : NULL;
}

static FALLIBLE find_sites_in(struct site_search *search, struct binary *binary)
{
	const struct place *place = search->place;

	if (place->kind == PLACE_LINE || place->kind == PLACE_PATTERN) {
		TRY(error_locate(binary_require_elf(binary), place->target_span));
		TRY(find_line_sites(search, binary));
	} else {
		if (place->is_return && place->number && place->kind == PLACE_FUNCTION &&
		    !binary->is_kernel)
			return error_at(place->span,
					"a return probe goes on a function, with no offset");
		TRY(find_file_sites(search, binary));
	}
	if (binary->is_kernel)
		finish_image_sites(search, binary);
	vec_each(site, &search->found)
		wait_for_prologue(search, *site);
	return NULL;
}

static FALLIBLE find_code_sites(struct site_search *search)
{
	const struct place *place = search->place;
	struct resolver *resolver = search->resolver;
	struct binary *binary;

	if (place->kind == PLACE_LINE || place->kind == PLACE_PATTERN) {
		TRY(find_source_binary(resolver, place, &binary));
	} else {
		TRY(find_code_file(resolver, place, &binary));
		if (!binary && search->is_listing)
			binary = unloaded_module(resolver, place);
		if (!binary)
			return find_kernel_sites(search, module_of(resolver, place));
	}
	return binary->is_kernel ? find_sites_in(search, binary)
				 : search_target_files(search, binary, find_sites_in);
}

struct bprobe_error *find_sites(struct site_search *search)
{
	const struct place *place = search->place;
	const struct skipped *skipped = &search->skipped;
	const char *name = place->name ?: place->source_file;

	prepare_pattern(search);
	if (place->kind == PLACE_USDT)
		TRY(find_usdt_sites(search));
	else if (place->kind == PLACE_TRACEPOINT)
		TRY(find_tracepoint_sites(search));
	else if (lists_process(search))
		list_mapped_functions(search);
	else
		TRY(find_code_sites(search));
	if (search->is_listing)
		return NULL;
	if (!search->found.count)
		return error_at(place->name_span, "nothing that matches '%s' can be probed%s", name,
				skipped->examples ?: "");
	if (search->found.count > SITE_COUNT_MAX)
		return error_at(place->name_span, "this matches %zu sites; the limit is %d",
				search->found.count, SITE_COUNT_MAX);
	for (size_t index = 0;
	     names_code(place->kind) && !place->is_glob && index < search->found.count; index++)
		search->found.items[index]->sibling =
			search->found.items[(index + 1) % search->found.count];
	if (skipped->count)
		notify(search->resolver->notices, "skipped %zu of the matches of '%s'%s%s",
		       skipped->count, name,
		       skipped->count > EXAMPLES_SHOWN ? ", among them:" : ":", skipped->examples);
	if (search->spec) {
		warn_of_folded_functions(search);
		warn_of_unreached_sites(search);
		warn_of_semaphores(search);
	}
	return NULL;
}
