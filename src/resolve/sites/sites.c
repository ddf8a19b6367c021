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
	}
	__builtin_unreachable();
}

struct bprobe_error *find_sites(struct site_search *search)
{
	const struct place *place = search->place;
	const struct site_provider *provider = provider_of(place->kind);
	const struct skipped *skipped = &search->skipped;
	const char *name = place->name ?: place->source_file;

	prepare_pattern(search);
	TRY(provider->find(search));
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
		search->found.items[index]->match.sibling =
			search->found.items[(index + 1) % search->found.count];
	if (skipped->count)
		notify(search->resolver->notices, "skipped %zu of the matches of '%s'%s%s",
		       skipped->count, name,
		       skipped->count > EXAMPLES_SHOWN ? ", among them:" : ":", skipped->examples);
	if (search->spec) {
		warn_of_folded_functions(search);
		warn_of_unreached_sites(search);
		if (provider->warn)
			provider->warn(search);
	}
	return NULL;
}
