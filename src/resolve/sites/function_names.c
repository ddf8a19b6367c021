#include "resolve/sites/function_names.h"

#include "base/text.h"
#include "elf/symtab.h"
#include "process/file_search.h"
#include "resolve/sites/folding.h"
#include "resolve/sites/search.h"

#define SYMBOL_NAME_MAX 4096
#define SUGGESTED_AMONG_MAX 200000

bool names_source_of(const struct site_search *search, const char *symbol)
{
	size_t length = symbol_source_length(symbol);
	char name[SYMBOL_NAME_MAX];

	if (!symbol[length] || length >= sizeof(name) || symbol_is_cold(symbol) ||
	    !means_every_copy(search))
		return false;
	*(char *)mempcpy(name, symbol, length) = '\0';
	return is_wanted(search, name);
}

static const char *why_names_lack(struct binary *binary)
{
	const struct debug_search *search = binary_debug_search(binary);
	GElf_Shdr header;

	if (search->found || binary_section(binary, ".symtab", &header))
		return "";
	return arena_printf(binary->arena, "; the file is stripped, and %s%s%s",
			    search->met_other_build
				    ? "the debug information that was found does not match it"
				    : "has no debug information",
			    search->tried ? "; tried:" : "", search->tried ?: "");
}

static bool is_of_the_c_library(const struct site_search *search, const struct binary *binary)
{
	struct binary *library =
		binary->is_kernel ? NULL : files_find(&search->resolver->files, "libc");

	if (library && library != binary)
		vec_each(symbol, binary_symbols(library))
			if (symbol->is_global && symbol->kind != SYMBOL_DATA &&
			    same(symbol->name, search->place->name))
				return true;
	return false;
}

/* As the user would have had to type it. */
static const char *spelled_as(const struct site_search *search, struct binary *binary,
			      const char *symbol)
{
	if (is_mangled(search->place->name) || binary_symbols(binary)->count > SUGGESTED_AMONG_MAX)
		return symbol;
	return (search->pattern.parameters ? source_signature : source_name)(binary->arena, symbol);
}

bool means_every_copy(const struct site_search *search)
{
	const struct place *place = search->place;

	return place->kind != PLACE_FUNCTION ||
	       (search->form != FORM_KERNEL && !place->has_offset && !search->is_listing &&
		!strchr(place->name, '@'));
}

bool has_namespaces(struct binary *binary)
{
	vec_each(symbol, binary_symbols(binary))
		if (is_mangled(symbol->name))
			return true;
	return false;
}

bool names_symbol(const struct site_search *search, const char *symbol)
{
	const char *name = search->place->name;

	/* This runs for each of the kernel's symbols, and most fail here. */
	if (*name != *symbol && !search->place->is_glob && !is_mangled(symbol))
		return false;
	return is_wanted(search, symbol) || names_source_of(search, symbol);
}

struct bprobe_error *no_such_function(const struct site_search *search, struct binary *binary)
{
	const struct place *place = search->place;
	struct suggestion suggestion = {.typed = place->name};
	const char *lack = why_names_lack(binary);
	struct bprobe_error *error;
	struct debug *debug;

	if (binary_debug_search(binary)->found) {
		TRY(error_locate(binary_require_debug(binary, &debug), place->span));
		TRY(error_locate(debug_trouble(debug), place->span));
		TRY(check_not_folded(search, debug));
	}
	vec_each(symbol, binary_symbols(binary)) {
		if (symbol->kind == SYMBOL_DATA && same(symbol->name, place->name))
			return error_at(place->name_span, "'%s' is data, not a function",
					place->name);
		if (symbol->kind != SYMBOL_DATA && !same(symbol->name, place->name))
			suggest_consider(&suggestion, spelled_as(search, binary, symbol->name));
	}
	error = error_at(place->name_span, "%s has no function '%s'%s%s%s", binary->path,
			 place->name, place->source_file ? " in " : "", place->source_file ?: "",
			 lack);
	if (is_of_the_c_library(search, binary))
		return error_hint(error, "did you mean 'libc:%s'?", place->name);
	if (*lack)
		error = error_hint(error, "install its -dbgsym or -debuginfo package, give "
					  "--debug-dir, or set DEBUGINFOD_URLS");
	return error_suggest(error, &suggestion);
}
