#include "resolve/sites/source.h"

#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "dwarf/line/source.h"
#include "elf/symtab.h"
#include "resolve/sites/function_names.h"
#include "resolve/sites/locate.h"
#include "resolve/sites/search.h"

#define NAMES_SHOWN 5

static bool starts_part(struct binary *binary, const struct point *point)
{
	const struct symbol *symbol = function_symbol_at(binary_symbols(binary), point->address);

	return point->starts_call && !point->is_inlined && symbol && symbol_is_part(symbol->name);
}

/* The kernel frees the code that only its start-up runs. */
static bool is_freed(const struct binary *binary, uint64_t address)
{
	GElf_Shdr header;

	return binary->kernel.running_parts.count && binary_section_at(binary, address, &header) &&
	       (starts_with(binary_section_name(binary, &header), ".init") ||
		(!binary->kernel.module &&
		 starts_with(binary_section_name(binary, &header), ".exit")));
}

static void add_point(struct site_search *search, struct binary *binary, const struct point *point,
		      bool is_one_of_many)
{
	struct arena *arena = search->resolver->arena;
	struct site site = {.function = point->name,
			    .target.address = point_probe_address(point),
			    .match.point = arena_copy(arena, point, sizeof(*point))};
	struct bprobe_error *error;

	if (is_freed(binary, point->address))
		error = error_input("it runs only at start-up, and is gone now");
	else
		error = locate_file_site(search, binary, &site);
	if (error) {
		note_skipped(search, site.label ?: point->name ?: "?", error);
		return;
	}
	/* The kernel has code that it lets nobody probe, and says so only when asked to. */
	site.match.is_optional |= is_one_of_many && binary->is_kernel;
	add_site(search, &site);
}

static int in_order_of_code(const void *left_pointer, const void *right_pointer)
{
	const struct point *left = left_pointer, *right = right_pointer;

	return COMPARE(left->address, right->address) ?: COMPARE(left->view, right->view);
}

static struct function_query query_for(const struct site_search *search, struct binary *binary)
{
	const struct place *place = search->place;
	struct function_query query = {.name = &search->pattern, .file = place->source_file};

	vec_each(symbol, binary_symbols(binary))
		if (symbol->kind == SYMBOL_FUNCTION && names_symbol(search, symbol->name))
			vec_push(search->resolver->arena, &query.symbols, symbol);
	/* A glob would bring in the kernel's thousands of small helpers, each with many copies. */
	query.only_their_units = query.symbols.count && binary->is_kernel && place->is_glob;
	return query;
}

/* A call of a split function is counted where its first half starts. */
static void drop_parts(struct site_search *search, struct binary *binary, point_vec *points)
{
	AUTO_ARENA struct arena scratch = {0};
	struct table has_first_half = {0};
	size_t kept = 0;

	vec_each(point, points)
		if (point->starts_call && !starts_part(binary, point) &&
		    !(point->is_inlined &&
		      (search->resolver->no_inlines || search->place->is_return)))
			*table_name_slot(&scratch, &has_first_half, point->name ?: "") = search;
	vec_each(point, points)
		if (!starts_part(binary, point) ||
		    !table_get_name(&has_first_half, point->name ?: ""))
			points->items[kept++] = *point;
	points->count = kept;
}

struct uncovered {
	size_t count;
	const char *hosts;
};

static void note_uncovered(struct arena *arena, struct uncovered *uncovered,
			   const struct point *point)
{
	if (uncovered->count++ < NAMES_SHOWN)
		uncovered->hosts =
			arena_printf(arena, "%s%s%s", uncovered->hosts ?: "",
				     uncovered->hosts ? ", " : "", point_host_name(point) ?: "?");
	else if (uncovered->count == NAMES_SHOWN + 1)
		uncovered->hosts = arena_printf(arena, "%s and more", uncovered->hosts);
}

static FALLIBLE report_uncovered(struct site_search *search, const struct uncovered *uncovered)
{
	const struct place *place = search->place;

	if (!uncovered->count || (!search->found.count && place->is_glob))
		return NULL;
	if (!search->found.count)
		return error_hint(error_at(place->name_span, "%s is always inlined (in %s), %s",
					   place->name, uncovered->hosts,
					   place->is_return ? "so it has no return to probe"
							    : "and --no-inlines leaves that out"),
				  "probe a function that it is inlined in");
	if (place->is_return && !search->resolver->no_inlines)
		notify(search->resolver->notices,
		       "the return probe on %s cannot cover %zu inlined cop%s, in %s", place->name,
		       uncovered->count, uncovered->count == 1 ? "y" : "ies", uncovered->hosts);
	return NULL;
}

static uint64_t linked_address(const struct site *site)
{
	return site->target.image ? site->target.image_address : site->target.address;
}

/* A pattern can match several functions that were folded into one, and the site is named by one. */
static const struct point *point_of_symbol(struct arena *arena, const struct point *found,
					   const struct site *site)
{
	struct point point;

	if (!found || !site->target.symbol)
		return found;
	point = *found;
	point_follow_symbol(&point, site->target.symbol);
	return arena_copy(arena, &point, sizeof(point));
}

/* The sites that symbols gave get their points, and go if those are in another file or a part. */
static void match_symbol_sites(struct site_search *search, struct binary *binary,
			       const point_vec *points)
{
	struct arena *arena = search->resolver->arena;
	struct table by_address = {0}, inlined = {0};
	size_t kept = 0;

	vec_each(point, points)
		if (point->is_inlined)
			*table_name_slot(arena, &inlined, point->name ?: "") = point;
		else
			*table_slot(arena, &by_address, &(uint64_t){point_probe_address(point)},
				    sizeof(uint64_t)) = point;
	vec_each(each, &search->found) {
		struct site *site = *each;
		uint64_t address = linked_address(site);
		bool is_ours = (site->target.image ?: site->target.binary) == binary;

		if (is_ours)
			site->match.point = point_of_symbol(
				arena, table_get(&by_address, &address, sizeof(address)), site);
		if (!is_ours || site->match.point ||
		    !(search->place->source_file || (symbol_is_part(site->target.symbol) &&
						     table_get_name(&inlined, site->function))))
			search->found.items[kept++] = site;
	}
	search->found.count = kept;
}

static bool has_site_named(const struct site_search *search, size_t count, const char *function)
{
	for (size_t index = 0; index < count; index++)
		if (same(search->found.items[index]->function, function))
			return true;
	return false;
}

/*
 * Warns of debug information that exists but cannot be used, since inlined copies are then missed.
 */
static void report_unusable(const struct site_search *search, struct binary *binary)
{
	const struct debug_search *files = binary_debug_search(binary);
	AUTO_ERROR struct bprobe_error *trouble = NULL;
	struct debug *debug;

	if (!search->found.count || !means_every_copy(search) ||
	    (!files->found && !files->met_other_build))
		return;
	trouble = binary_require_debug(binary, &debug) ?: debug_trouble(debug);
	if (trouble)
		notify(search->resolver->notices, "inlined copies of %s may be missed: %.*s",
		       search->place->name, (int)strcspn(trouble->message, ";\n"),
		       trouble->message);
}

static FALLIBLE add_other_points(struct site_search *search, struct binary *binary,
				 const point_vec *points, bool needs_symbol)
{
	struct resolver *resolver = search->resolver;
	size_t by_symbol = search->found.count;
	struct uncovered uncovered = {0};

	vec_each(point, points) {
		if (is_excluded(resolver, point->name) ||
		    (point_is_in_wrapper(point) &&
		     has_site_named(search, by_symbol, point->name)) ||
		    (needs_symbol &&
		     (!point->is_inlined || !has_site_named(search, by_symbol, point->name))))
			continue;
		if (point->is_inlined && (search->place->is_return || resolver->no_inlines))
			note_uncovered(resolver->arena, &uncovered, point);
		else if (!has_site_at(search, binary, point))
			add_point(search, binary, point, points->count > 1);
	}
	return report_uncovered(search, &uncovered);
}

static FALLIBLE add_described_copies(struct site_search *search, struct binary *binary)
{
	struct function_query query = query_for(search, binary);
	point_vec points;

	query.only_their_units |=
		query.symbols.count && (search->resolver->no_inlines || !means_every_copy(search));
	points = debug_find_function(binary->cache.debug, &query);
	vec_sort(&points, in_order_of_code);
	if (means_every_copy(search))
		drop_parts(search, binary, &points);
	match_symbol_sites(search, binary, &points);
	if (search->place->has_offset || (search->found.count && !means_every_copy(search)))
		return NULL;
	return add_other_points(search, binary, &points,
				query.only_their_units && search->place->is_glob);
}

struct bprobe_error *add_copies(struct site_search *search, struct binary *binary)
{
	struct debug *debug;

	if (search->place->source_file)
		TRY(error_locate(binary_require_debug(binary, &debug), search->place->span));
	if (binary_debug(binary))
		TRY(add_described_copies(search, binary));
	report_unusable(search, binary);
	return NULL;
}

static FALLIBLE nothing_in_source(const struct site_search *search, struct binary *binary,
				  struct debug *debug)
{
	const struct place *place = search->place;

	TRY(error_locate(debug_trouble(debug), place->span));
	if (!place->name)
		return error_at(place->name_span, "no code of %s comes from a file '%s'",
				binary->path, place->source_file);
	if (place->source_file)
		return error_at(place->span, "%s has no function '%s' in %s", binary->path,
				place->name, place->source_file);
	if (query_for(search, binary).symbols.count)
		return error_at(place->name_span,
				"the debug information of %s does not describe '%s'", binary->path,
				place->name);
	return no_such_function(search, binary);
}

struct bprobe_error *find_source_scopes(struct site_search *search, struct binary *binary,
					source_scope_vec *scopes)
{
	const struct place *place = search->place;
	struct function_query query;
	struct debug *debug;
	point_vec copies;

	TRY(error_locate(binary_require_debug(binary, &debug), place->span));
	prepare_pattern(search);
	if (place->name) {
		query = query_for(search, binary);
		copies = debug_find_function(debug, &query);
		search->pattern.is_loose = !copies.count;
		if (!copies.count && has_namespaces(binary)) {
			query = query_for(search, binary);
			copies = debug_find_function(debug, &query);
		}
		*scopes = debug_function_scopes(debug, &copies);
	} else {
		*scopes = debug_file_scopes(debug, place->source_file);
	}
	return scopes->count ? NULL : nothing_in_source(search, binary, debug);
}

/* A line of a function counts from the line that names it. */
static unsigned line_base(const struct source_scope *scope)
{
	return scope->function ? scope->first_line : 0;
}

static FALLIBLE no_code_at_line(const struct place *place, struct debug *debug,
				const struct source_scope *scope)
{
	line_vec lines = debug_scope_lines(debug, scope);
	uint64_t before = UINT64_MAX, after = UINT64_MAX;
	struct bprobe_error *error;

	TRY(error_locate(debug_trouble(debug), place->span));
	vec_each(line, &lines) {
		uint64_t number = *line - line_base(scope);

		if (number < place->number)
			before = number;
		else if (number > place->number && after == UINT64_MAX)
			after = number;
	}
	error = error_at(place->span, "line %" PRIu64 " of %s has no code", place->number,
			 scope->function ?: scope->file);
	if (before != UINT64_MAX && after != UINT64_MAX)
		return error_hint(error, "the nearest lines with code are %" PRIu64 " and %" PRIu64,
				  before, after);
	if (before != UINT64_MAX || after != UINT64_MAX)
		return error_hint(error, "its %s line with code is %" PRIu64 "%s",
				  after == UINT64_MAX ? "last" : "first", before & after,
				  scope->function ? ", counted from the line that names it" : "");
	return error;
}

static FALLIBLE find_pattern(const struct place *place, struct binary *binary,
			     const struct source_scope *scope, point_vec *points)
{
	line_vec lines = debug_scope_lines(binary->cache.debug, scope);
	string_vec text = {0};

	TRY(error_locate(source_read(binary, scope->file, &text), place->span));
	vec_each(line, &lines)
		if (*line && *line <= text.count &&
		    source_line_matches(place->pattern, text.items[*line - 1]))
			debug_find_line(binary->cache.debug, scope, *line, points);
	return NULL;
}

static FALLIBLE find_points(struct site_search *search, struct binary *binary, point_vec *points)
{
	const struct place *place = search->place;
	source_scope_vec scopes;

	TRY(find_source_scopes(search, binary, &scopes));
	vec_each(scope, &scopes) {
		if (place->kind == PLACE_PATTERN)
			TRY(find_pattern(place, binary, scope, points));
		else if (place->number < INT_MAX)
			debug_find_line(binary->cache.debug, scope,
					line_base(scope) + place->number, points);
	}
	if (points->count)
		return NULL;
	if (place->kind == PLACE_LINE)
		return no_code_at_line(place, binary->cache.debug, scopes.items);
	return error_hint(error_at(place->span, "no line of %s that has code matches '%s'",
				   place->name ?: place->source_file, place->pattern),
			  "the pattern is a glob over the whole line, without its spaces");
}

struct bprobe_error *find_line_sites(struct site_search *search, struct binary *binary)
{
	point_vec points = {0};

	if (search->place->is_return)
		return error_at(search->place->span,
				"a return probe goes on a function, not on a line");
	TRY(find_points(search, binary, &points));
	vec_sort(&points, in_order_of_code);
	drop_parts(search, binary, &points);
	vec_each(point, &points) {
		if (is_excluded(search->resolver, point->name))
			continue;
		if (point->is_inlined && search->resolver->no_inlines)
			note_skipped(search, point_host_name(point) ?: "?",
				     error_input("inlined here, and --no-inlines is given"));
		else
			add_point(search, binary, point, points.count > 1);
	}
	return NULL;
}
