#include "resolve/sites/folding.h"

#include "base/text.h"
#include "elf/symtab.h"
#include "resolve/resolver.h"
#include "resolve/sites/search.h"

#define NAMES_SHOWN 3
#define SITES_SEARCHED 64

static const char *plain_name(struct arena *arena, const char *symbol)
{
	if (is_mangled(symbol))
		return source_signature(arena,
					arena_strndup(arena, symbol, symbol_source_length(symbol)));
	return arena_strndup(arena, symbol, strcspn(symbol, ".$"));
}

/* Without what C libraries add for the aliases of one function: __libc_open64 is open. */
static const char *stem_of(struct arena *arena, const char *name)
{
	name += strspn(name, "_");
	return arena_strndup(arena, name, strlen(name) - (ends_with(name, "64") ? 2 : 0));
}

static bool is_internal_alias(struct arena *arena, const char *name, const char *of)
{
	return *name == '_' && strstr(name, stem_of(arena, of));
}

static bool are_aliases(struct arena *arena, const char *one, const char *other)
{
	return same(stem_of(arena, one), stem_of(arena, other)) ||
	       is_internal_alias(arena, one, other) || is_internal_alias(arena, other, one);
}

static void add_name(struct arena *arena, string_vec *names, const char *name)
{
	vec_each(known, names)
		if (are_aliases(arena, *known, name))
			return;
	vec_push(arena, names, name);
}

/* A symbol's name can have scopes and parameters that the debug information leaves out. */
static bool mentions(const string_vec *names, const char *function)
{
	vec_each(name, names) {
		const char *found = strstr(*name, function);

		if (found && (found == *name || found[-1] == ':') &&
		    strchr("(<", found[strlen(function)]))
			return true;
	}
	return false;
}

struct sharers {
	string_vec names; /* the site's own function comes first */
	bool are_in_doubt;
};

/* A library's private aliases need not resemble the name that it exports. */
static bool is_private_alias(const struct symbol *symbol, const struct symbol *best_known)
{
	return *symbol->name == '_' && !is_mangled(symbol->name) && best_known->is_exported;
}

/* gold drops the symbol of a static function that it folds, so the site has the other's. */
static bool has_symbol_of_twin(const struct site *site)
{
	return site->match.point && site->match.point->name &&
	       same(site->function, site->match.point->name) &&
	       point_has_twin(site->match.point, site->target.symbol);
}

static struct sharers sharers_of(struct arena *arena, const struct site *site, bool is_wide)
{
	const symbol_vec *symbols = binary_symbols(site->target.binary);
	uint64_t start = site->target.address - site->target.symbol_offset;
	const struct symbol *first = function_symbol_at(symbols, start);
	/* Searching the units would make a wide glob slow. */
	fold_vec folds =
		site->match.point && !is_wide ? point_folds(site->match.point) : (fold_vec){0};
	struct sharers sharers = {0};

	vec_push(arena, &sharers.names,
		 !is_wide && has_symbol_of_twin(site) ? site->function
						      : plain_name(arena, site->target.symbol));
	for (const struct symbol *each = first;
	     each && each < vec_end(symbols) && each->address == start; each++)
		if (each->kind == SYMBOL_FUNCTION && !each->is_old_version &&
		    !is_private_alias(each, first))
			add_name(arena, &sharers.names, plain_name(arena, each->name));
	vec_each(fold, &folds)
		if (fold->is_certain && !mentions(&sharers.names, fold->gone))
			vec_push(arena, &sharers.names, fold->gone);
	sharers.are_in_doubt = sharers.names.count == 1;
	vec_each(fold, &folds)
		if (sharers.are_in_doubt)
			vec_push(arena, &sharers.names, fold->gone);
	return sharers;
}

static void report(struct resolver *resolver, const struct sharers *sharers, size_t more_sites)
{
	const string_vec *names = &sharers->names;
	AUTO_BUFFER struct buffer text = {0};

	for (size_t index = 1; index < names->count && index <= NAMES_SHOWN; index++) {
		put_separator(&text, ", ");
		put_text(&text, names->items[index]);
	}
	if (names->count > NAMES_SHOWN + 1)
		put_format(&text, " and %zu more", names->count - NAMES_SHOWN - 1);
	put_text(&text, sharers->are_in_doubt ? ", which GCC has dropped or folded into it"
					      : ", whose calls count too");
	if (more_sites)
		put_format(&text, "; the like holds for %zu more site%s", more_sites,
			   plural(more_sites));
	notify_once(resolver, "%s %s its code with %s", names->items[0],
		    sharers->are_in_doubt ? "may share" : "shares", buffer_text(&text));
}

/* What is left of a folded function that has to keep an address of its own. */
static void warn_of_stub(const struct site_search *search, const struct site *site)
{
	const struct fold *fold;

	if (site->match.point || search->place->is_glob || !site->target.binary->cache.debug ||
	    !site->target.at_entry)
		return;
	fold = debug_find_fold(site->target.binary->cache.debug, &search->pattern);
	if (fold)
		notify_once(search->resolver,
			    "GCC %s folded %s into %s, and calls that go straight there are missed",
			    fold->is_certain ? "has" : "may have", fold->gone, fold->kept);
}

/* An inlined copy is in another function, and aliases.c speaks for the code of an IFUNC. */
static bool is_in_own_function(const struct site *site)
{
	return site->target.binary && site->target.symbol && !site->target.usdt &&
	       !(site->match.point && site->match.point->is_inlined) &&
	       (is_mangled(site->target.symbol) ||
		starts_with(site->target.symbol, site->function) || has_symbol_of_twin(site));
}

/* The symbols of a generic Rust function's instances can differ in nothing but a hash. */
static bool has_other_instance(struct arena *arena, const struct site *site)
{
	const symbol_vec *symbols = binary_symbols(site->target.binary);
	uint64_t start = site->target.address - site->target.symbol_offset;

	for (const struct symbol *each = function_symbol_at(symbols, start);
	     each && each < vec_end(symbols) && each->address == start; each++)
		if (!same(each->name, site->target.symbol) &&
		    same(source_name(arena, each->name), source_name(arena, site->target.symbol)))
			return true;
	return false;
}

static bool warn_of_instances(struct resolver *resolver, const struct site *site, bool is_wide)
{
	const char *instance = site->match.point ? point_rust_instance(site->match.point) : NULL;
	AUTO_ARENA struct arena arena = {0};
	bool is_certain = instance && has_other_instance(&arena, site);

	if (!is_certain && (!instance || is_wide || !point_may_hide_instance(site->match.point)))
		return false;
	notify_once(resolver,
		    "%s %s its code with other instances of %s, whose calls then count too and are "
		    "shown with its types",
		    instance, is_certain ? "shares" : "may share", site->function);
	return true;
}

void warn_of_folded_functions(const struct site_search *search)
{
	AUTO_ARENA struct arena arena = {0};
	struct sharers first = {0};
	bool is_wide = search->found.count > SITES_SEARCHED, has_named_instance = false;
	size_t count = 0;

	vec_each(each, &search->found) {
		const struct site *site = *each;
		struct sharers sharers;

		if (!is_in_own_function(site) || search->place->kind == PLACE_ADDRESS)
			continue;
		sharers = sharers_of(&arena, site, is_wide);
		if (sharers.names.count > 1 && !count++)
			first = sharers;
		warn_of_stub(search, site);
		has_named_instance =
			has_named_instance || warn_of_instances(search->resolver, site, is_wide);
	}
	if (count)
		report(search->resolver, &first, count - 1);
}

struct bprobe_error *check_not_folded(const struct site_search *search, struct debug *debug)
{
	const struct fold *fold = debug_find_fold(debug, &search->pattern);

	if (!fold)
		return NULL;
	return error_hint(error_at(search->place->name_span,
				   "%s has no code of its own: GCC %s folded it into %s",
				   fold->gone, fold->is_certain ? "has" : "may have", fold->kept),
			  "probe %s, which gets the calls of both, or build with -fno-ipa-icf",
			  fold->kept);
}
