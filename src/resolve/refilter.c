#include "resolve/refilter.h"

#include "resolve/probe_ir.h"
#include "resolve/sites/search.h"
#include "resolve/sites/sites.h"
#include "spec/cursor.h"

static FALLIBLE parse_filter(struct arena *arena, size_t start, struct spec *spec)
{
	struct cursor cursor = {.arena = arena, .text = spec->text, .at = start};

	spec->predicate = NULL;
	skip_spaces(&cursor);
	if (at_end(&cursor))
		return NULL;
	accept_keyword(&cursor, "if");
	TRY(parse_expression(&cursor, &spec->predicate));
	skip_spaces(&cursor);
	return at_end(&cursor) ? NULL : expected(&cursor, "the end of the filter");
}

/* The filter's text follows the spec's, so that the spans of both hold. */
struct bprobe_error *resolve_with_filter(struct resolver *resolver, struct model *model,
					 struct site *site, const char *filter)
{
	const struct spec *original = site->spec;
	struct spec *spec = arena_copy(resolver->arena, original, sizeof(*spec));
	size_t start = strlen(original->text) + 1;
	const struct mark *mark = site->ir.mark;
	struct bprobe_error *error;
	expr_vec replaced;

	TRY(error_in_source(resolve_ir(resolver, model, site, &(struct aggregation){0}),
			    original->text, NULL));
	replaced = site->ir.conditions;
	spec->text = arena_printf(resolver->arena, "%s %s", original->text, filter);
	site->spec = spec;
	error = parse_filter(resolver->arena, start, spec)
			?: resolve_ir(resolver, model, site, &(struct aggregation){0});
	site->spec = original;
	site->ir.replaced_conditions = replaced;
	site->ir.mark = mark;
	if (!error || error->span.start < start)
		return error_in_source(error, original->text, NULL);
	error->span =
		(struct span){.start = error->span.start - start, .end = error->span.end - start};
	return error_in_source(error, filter, NULL);
}

struct bprobe_error *find_sites_again(struct resolver *resolver, const struct spec *stored,
				      const char *target, site_vec *found)
{
	struct spec *spec = NEW_ARRAY(resolver->arena, struct spec, 1);
	struct site_search search = {
		.resolver = resolver, .place = &spec->place, .form = stored->form};
	const struct notices *notices = resolver->notices;
	struct bprobe_error *error;

	TRY(spec_parse(resolver->arena, stored->text, stored->form, spec));
	spec->place.target = target;
	/* Silence the notices, which the user saw when the spec was attached. */
	resolver->notices = &(struct notices){0};
	error = find_sites(&search);
	resolver->notices = notices;
	vec_each(site, &search.found)
		(*site)->spec = spec;
	*found = search.found;
	return error_in_source(error, spec->text, NULL);
}
