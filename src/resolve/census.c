#include "resolve/census.h"

#include "base/limits.h"
#include "base/text.h"
#include "resolve/sites/search.h"
#include "resolve/sites/sites.h"

/* Below this, a count would cost more than it can save. */
#define COUNTED_FROM 1000

struct bprobe_error *too_many_sites(const struct spec *spec)
{
	return error_at(spec->place.span, "a run can have %d sites", SITE_COUNT_MAX);
}

/* NULL unless the line is a glob of a file's functions, and can be nothing else. */
static const struct spec *sole_glob(const struct script_line *line)
{
	const struct spec *spec = spec_of_line(line);

	return !line->fallback && !(line->readings[FORM_SHORT] && line->readings[FORM_KERNEL]) &&
			       spec->place.kind == PLACE_FUNCTION && spec->place.is_glob &&
			       spec->place.target && !spec->place.members.count
		       ? spec
		       : NULL;
}

static size_t **count_slot(struct census *census, const struct spec *spec)
{
	AUTO_ARENA struct arena arena = {0};

	return (size_t **)table_name_slot(census->resolver->arena, &census->counts,
					  arena_printf(&arena, "%d %d %s %s %s", spec->form,
						       spec->place.is_return, spec->place.target,
						       spec->place.name, spec_body(&arena, spec)));
}

void note_site_count(struct census *census, const struct script_line *line, size_t count)
{
	if (sole_glob(line))
		*count_slot(census, sole_glob(line)) = NEW(census->resolver->arena, size_t, count);
}

/* A glob leaves out each function that lacks what the spec reads. */
static bool can_be_lacking(const struct node *node, void *context)
{
	(void)context;
	if (node->kind == NODE_BUILTIN)
		return !is_builtin(node, "pid") && !is_builtin(node, "tid") &&
		       !is_builtin(node, "comm") && !is_builtin(node, "cpu") &&
		       !is_builtin(node, "func") && !is_builtin(node, "latency");
	return !IS_ONE_OF(node->kind, NODE_NUMBER, NODE_STRING, NODE_UNARY, NODE_BINARY,
			  NODE_GROUP);
}

static bool find_entries(struct site_search *search)
{
	struct resolver *resolver = search->resolver;
	bool no_inlines = resolver->no_inlines, keeps_return_probes = resolver->keeps_return_probes;
	bool is_found;

	/* Inlined copies, and the ways out of a function, are what takes the time. */
	resolver->no_inlines = resolver->keeps_return_probes = true;
	is_found = succeeded(find_sites_quietly(search));
	resolver->no_inlines = no_inlines;
	resolver->keeps_return_probes = keeps_return_probes;
	return is_found;
}

/* Leaves out the parts that the compiler split off, which an inlined copy can stand for. */
static size_t count_functions(struct resolver *resolver, const struct spec *spec)
{
	struct site_search search = {
		.resolver = resolver, .place = &spec->place, .form = spec->form};
	size_t count = 0;

	if (spec_has_node(spec, can_be_lacking, NULL) || !find_entries(&search))
		return 0;
	vec_each(site, &search.found)
		count += is_user_site(*site) && (*site)->target.symbol &&
			 !strstr((*site)->target.symbol, ".part.");
	return count;
}

struct bprobe_error *check_room_for_sites(struct census *census, size_t present,
					  const script_line_vec *waiting)
{
	if (census->is_taken || present < COUNTED_FROM)
		return NULL;
	census->is_taken = true;
	vec_each(line, waiting) {
		const struct spec *spec = sole_glob(*line);

		if (!spec)
			continue;
		if (!*count_slot(census, spec))
			note_site_count(census, *line, count_functions(census->resolver, spec));
		present += **count_slot(census, spec);
		if (present > SITE_COUNT_MAX)
			return error_in_source(too_many_sites(spec), spec->text, spec->origin);
	}
	return NULL;
}
