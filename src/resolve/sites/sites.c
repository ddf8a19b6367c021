#include "resolve/sites/sites.h"

#include "base/limits.h"
#include "base/text.h"
#include "resolve/sites/folding.h"
#include "resolve/sites/provider.h"
#include "resolve/sites/reach.h"
#include "resolve/sites/search.h"

static const struct site_provider *provider_of(enum place_kind kind)
{
	switch (kind) {
	case PLACE_FUNCTION:
	case PLACE_ADDRESS:
	case PLACE_LINE:
	case PLACE_PATTERN:
		return &code_sites;
	case PLACE_USDT:
		return &usdt_sites;
	case PLACE_TRACEPOINT:
		return &tracepoint_sites;
	case PLACE_PROFILE:
	case PLACE_COUNTER:
		return &sample_sites;
	case PLACE_WATCH:
		return &watchpoint_sites;
	}
	__builtin_unreachable();
}

static FALLIBLE find_in_place(struct site_search *search)
{
	const struct place *place = search->place;

	prepare_pattern(search);
	TRY(provider_of(place->kind)->find(search));
	if (search->is_listing || !search->found.count)
		return NULL;
	for (size_t index = 0;
	     names_code(place->kind) && !place->is_glob && index < search->found.count; index++)
		search->found.items[index]->match.sibling =
			search->found.items[(index + 1) % search->found.count];
	vec_each(site, &search->found)
		(*site)->match.place = place;
	return NULL;
}

static void warn_of_sites(const struct site_search *search)
{
	const struct site_provider *provider = provider_of(search->place->kind);

	if (!search->spec || !search->found.count || is_sampling_place(search->place->kind))
		return;
	warn_of_folded_functions(search);
	warn_of_unreached_sites(search);
	if (provider->warn)
		provider->warn(search);
}

/* Two members can name one site, as aliases of a function do. */
static bool is_new_in_list(struct site_search *search, struct site *site)
{
	void **known;

	if (!site->target.tracepoint)
		return remember_site(search, site);
	known = table_name_slot(search->resolver->arena, &search->seen, site->label);
	return !*known && (*known = site);
}

/* As under a glob, a member that cannot be probed is skipped, unless all are. */
static FALLIBLE find_in_list(struct site_search *search)
{
	AUTO_ERROR struct bprobe_error *first = NULL;

	vec_each(member, &search->place->members) {
		struct site_search part = {.resolver = search->resolver,
					   .place = member,
					   .form = search->form,
					   .is_listing = search->is_listing,
					   .is_optional = search->is_optional,
					   .spec = search->spec,
					   .skipped = search->skipped};
		struct bprobe_error *error = find_in_place(&part);

		search->skipped = part.skipped;
		if (error && error->kind == ERROR_SYSTEM)
			return error;
		if (error) {
			if (!error->is_absence || !search->is_optional)
				note_skipped(search, member->name ?: search->place->name,
					     error_input("%s", error->message));
			if (first)
				error_discard(error);
			first = first ?: error;
			continue;
		}
		warn_of_sites(&part);
		vec_each(site, &part.found) {
			(*site)->match.is_optional = true;
			if (is_new_in_list(search, *site) || search->is_listing)
				vec_push(search->resolver->arena, &search->found, *site);
		}
	}
	return search->found.count ? NULL : take_error(&first);
}

static bool is_list(const struct place *place)
{
	return place->members.count &&
	       !(place->target && strchr(place->target, '{') && !access(place->target, F_OK));
}

struct bprobe_error *find_sites(struct site_search *search)
{
	const struct place *place = search->place;
	const struct skipped *skipped = &search->skipped;
	const char *name = place->name ?: place->source_file;

	TRY(is_list(place) ? find_in_list(search) : find_in_place(search));
	if (search->is_listing)
		return NULL;
	if (!search->found.count) {
		struct bprobe_error *error =
			error_at(place->name_span, "nothing that matches '%s' can be probed%s",
				 name, skipped->examples ?: "");

		return skipped->count ? error : error_of_absence(error);
	}
	if (search->found.count > SITE_COUNT_MAX)
		return error_at(place->name_span, "this matches %zu sites; the limit is %d",
				search->found.count, SITE_COUNT_MAX);
	vec_each(site, &search->found)
		(*site)->match.site_count = search->found.count;
	if (skipped->count)
		notify(search->resolver->notices, "skipped %zu of the matches of '%s'%s%s",
		       skipped->count, name,
		       skipped->count > EXAMPLES_SHOWN ? ", among them:" : ":", skipped->examples);
	if (!is_list(place))
		warn_of_sites(search);
	return NULL;
}

struct bprobe_error *find_sites_quietly(struct site_search *search)
{
	const struct notices *notices = search->resolver->notices;
	struct bprobe_error *error;

	search->resolver->notices = &(struct notices){0};
	error = find_sites(search);
	search->resolver->notices = notices;
	return error;
}
