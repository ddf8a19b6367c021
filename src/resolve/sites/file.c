#include "resolve/sites/file.h"

#include <inttypes.h>

#include "base/text.h"
#include "elf/symtab.h"
#include "resolve/resolver.h"
#include "resolve/sites/aliases.h"
#include "resolve/sites/function_names.h"
#include "resolve/sites/locate.h"
#include "resolve/sites/search.h"
#include "resolve/sites/source.h"
#include "resolve/sites/user.h"

bool needs_debug_search(const struct site_search *search)
{
	return means_every_copy(search) || search->place->source_file || !search->found.count;
}

void warn_of_clones(const struct site_search *search, const symbol_vec *symbols)
{
	const struct place *place = search->place;
	struct site_search short_form = *search;

	if (search->form != FORM_KERNEL || !search->found.count || place->is_glob)
		return;
	short_form.form = FORM_SHORT;
	vec_each(symbol, symbols)
		if (symbol->kind != SYMBOL_DATA && strchr(symbol->name, '.') &&
		    names_source_of(&short_form, symbol->name) && symbol_is_clone(symbol->name) &&
		    !symbol_is_part(symbol->name))
			notify_once(search->resolver,
				    "the calls that go to %s are left out, since a place after an "
				    "event's name means one symbol; without the name, it covers "
				    "clones and inlined copies",
				    symbol->name);
}

void name_function(const struct site_search *search, struct site *site)
{
	struct arena *arena = search->resolver->arena;

	if (names_source_of(search, site->target.symbol)) {
		site->function = arena_strndup(arena, site->target.symbol,
					       symbol_source_length(site->target.symbol));
		site->match.is_clone = symbol_is_clone(site->target.symbol);
	}
	site->function = source_name(arena, site->function);
}

void drop_later_halves(struct site_search *search)
{
	AUTO_ARENA struct arena arena = {0};
	struct table has_first_half = {0};
	size_t kept = 0;

	vec_each(site, &search->found)
		if (!symbol_is_part((*site)->target.symbol))
			*table_slot(&arena, &has_first_half, (*site)->target.symbol,
				    symbol_source_length((*site)->target.symbol)) = *site;
	vec_each(site, &search->found)
		if (!symbol_is_part((*site)->target.symbol) ||
		    !table_get(&has_first_half, (*site)->target.symbol,
			       symbol_source_length((*site)->target.symbol)))
			search->found.items[kept++] = *site;
	search->found.count = kept;
}

static FALLIBLE add_function(struct site_search *search, struct binary *binary,
			     const struct symbol *symbol)
{
	uint64_t offset = search->place->number;
	struct site site = {
		.function = symbol->name,
		.target.symbol = symbol->name,
		.target.symbol_offset = offset,
		.target.symbol_size = symbol->size,
		.target.address = symbol->address + offset,
	};

	if (symbol->kind == SYMBOL_IFUNC)
		return add_ifunc(search, binary, symbol);
	if (offset && offset >= symbol->size)
		return error_input("%s is only %" PRIu64 " bytes long", symbol->name, symbol->size);
	name_function(search, &site);
	TRY(locate_file_site(search, binary, &site));
	add_site(search, &site);
	return NULL;
}

static bool is_named(const struct site_search *search, const struct symbol *symbol, const char *at)
{
	const char *name = search->place->name;

	if (symbol->kind == SYMBOL_DATA)
		return false;
	if (!at)
		return names_symbol(search, symbol->name) &&
		       !(search->place->is_glob &&
			 (symbol_is_cold(symbol->name) || symbol_is_padding(symbol->name)));
	return same(symbol->owner, at + strspn(at, "@")) &&
	       strlen(symbol->name) == (size_t)(at - name) && starts_with(name, symbol->name);
}

static FALLIBLE add_symbols(struct site_search *search, struct binary *binary)
{
	const char *version = strchr(search->place->name, '@');
	const struct symbol *previous = NULL;

	vec_each(symbol, binary_symbols(binary)) {
		struct bprobe_error *error;

		if (!is_named(search, symbol, version) ||
		    (previous && previous->address == symbol->address &&
		     same(previous->name, symbol->name)))
			continue;
		previous = symbol;
		if (!version && !search->place->has_offset && !search->is_listing &&
		    !is_mangled(search->place->name) && forwards_to_variant(binary, symbol)) {
			remember_site(search, NEW(search->resolver->arena, struct site,
						  .target.binary = binary,
						  .target.address = symbol->address));
			continue;
		}
		error = add_function(search, binary, symbol);
		if (error)
			TRY(skip_site(search, symbol->name, error));
	}
	drop_later_halves(search);
	return NULL;
}

static FALLIBLE find_image_address(struct site_search *search, struct binary *image)
{
	struct site site = {.target.address = search->place->number};

	if (image->kernel.module)
		return error_input("in a module, a place is a function, not an address");
	TRY(locate_file_site(search, image, &site));
	add_site(search, &site);
	return NULL;
}

static FALLIBLE add_functions(struct site_search *search, struct binary *binary)
{
	TRY(add_symbols(search, binary));
	warn_of_clones(search, binary_symbols(binary));
	return needs_debug_search(search) ? add_copies(search, binary) : NULL;
}

static bool is_fruitless(const struct site_search *search)
{
	return !search->found.count && !search->skipped.count && !search->place->is_glob;
}

struct bprobe_error *find_file_sites(struct site_search *search, struct binary *binary)
{
	const struct place *place = search->place;

	if (place->kind == PLACE_ADDRESS)
		return error_locate(
			(binary->is_kernel ? find_image_address : find_offset_site)(search, binary),
			place->name_span);
	TRY(error_locate(binary_require_elf(binary), place->target_span));
	TRY(add_functions(search, binary));
	if (is_fruitless(search) && has_namespaces(binary)) {
		search->pattern.is_loose = true;
		TRY(add_functions(search, binary));
	}
	return is_fruitless(search) ? error_of_absence(no_such_function(search, binary)) : NULL;
}
