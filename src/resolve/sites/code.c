#include "resolve/sites/code.h"

#include "base/text.h"
#include "process/mapped_files.h"
#include "resolve/sites/file.h"
#include "resolve/sites/kernel.h"
#include "resolve/sites/kernel_image.h"
#include "resolve/sites/prologue.h"
#include "resolve/sites/provider.h"
#include "resolve/sites/search.h"
#include "resolve/sites/source.h"
#include "resolve/sites/target.h"
#include "resolve/sites/target_files.h"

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

/* An unloaded module's file has its symbols, even without debug information. */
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

	if (lists_process(search)) {
		list_mapped_functions(search);
		return NULL;
	}
	if (same(place->target, "*") && place->kind == PLACE_FUNCTION && !place->has_offset)
		return search_traced_files(search, find_sites_in);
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

const struct site_provider code_sites = {.find = find_code_sites};
