#include "resolve/sites/search.h"

#include "base/text.h"

/* Inlined copies can start at one address, and each is a call. */
struct identity {
	const void *file, *copy;
	uint64_t address;
};

static const void *copy_of(const struct point *point)
{
	return point && point->is_inlined ? point_copy_id(point) : NULL;
}

bool has_site_at(const struct site_search *search, const struct binary *binary,
		 const struct point *point)
{
	return table_get(&search->seen,
			 &(struct identity){.file = binary,
					    .copy = copy_of(point),
					    .address = point_probe_address(point)},
			 sizeof(struct identity));
}

bool remember_site(struct site_search *search, struct site *site)
{
	struct identity identity = {.file = site->target.image ?: site->target.binary,
				    .copy = copy_of(site->match.point),
				    .address = site->target.image ? site->target.image_address
								  : site->target.address};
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
