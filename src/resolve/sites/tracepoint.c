/* The sites of tracepoints. */
#include "base/text.h"
#include "resolve/sites/provider.h"
#include "resolve/sites/search.h"

static FALLIBLE no_such_tracepoint(struct arena *arena, const struct place *place)
{
	struct suggestion suggestion = {
		.typed = arena_printf(arena, "%s:%s", place->category ?: "*", place->name)};
	tracepoint_vec all = {0};

	TRY(tracepoints_find(arena, "*", "*", &all));
	vec_each(each, &all) {
		const char *whole = arena_printf(arena, "%s:%s", each->system, each->name);

		suggest_consider(&suggestion,
				 place->category ? whole : arena_printf(arena, "*:%s", each->name));
		if (same(each->name, place->name))
			suggestion = (struct suggestion){.typed = suggestion.typed, .best = whole};
	}
	return error_suggest(
		error_hint(error_of_absence(error_at(place->span, "there is no tracepoint %s",
						     suggestion.typed)),
			   "`bprobe list 't:*'` shows them all"),
		&suggestion);
}

static FALLIBLE find_tracepoint_sites(struct site_search *search)
{
	const struct place *place = search->place;
	struct resolver *resolver = search->resolver;
	tracepoint_vec matches = {0};

	TRY(tracepoints_find(resolver->arena, place->category ?: "*", place->name, &matches));
	if (!matches.count && !search->is_listing)
		return no_such_tracepoint(resolver->arena, place);
	vec_each(tracepoint, &matches) {
		if (!is_wanted(search, tracepoint->name))
			continue;
		add_site(search,
			 &(struct site){
				 .kind = SITE_TRACEPOINT,
				 .match.is_optional = place->is_glob,
				 .function = tracepoint->name,
				 .label = arena_printf(resolver->arena, "%s:%s", tracepoint->system,
						       tracepoint->name),
				 .target.tracepoint = tracepoint,
			 });
		if (!search->is_listing)
			TRY(tracepoint_read_format(&resolver->kernel, tracepoint));
	}
	return NULL;
}

const struct site_provider tracepoint_sites = {.find = find_tracepoint_sites};
