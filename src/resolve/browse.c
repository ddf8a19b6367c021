#include "resolve/browse.h"

#include <sys/param.h>

#include "base/text.h"
#include "dwarf/line/source.h"
#include "process/mapped_files.h"
#include "resolve/expr/variables.h"
#include "resolve/sites/code.h"
#include "resolve/sites/search.h"
#include "resolve/sites/sites.h"
#include "resolve/sites/source.h"
#include "resolve/sites/target.h"

/* How far past its last code the brace that closes a function is looked for. */
#define CLOSING_DISTANCE 12

static unsigned closing_line(const string_vec *text, unsigned last_code)
{
	for (size_t line = last_code;
	     line && line <= text->count && line - last_code < CLOSING_DISTANCE; line++) {
		const char *start = text->items[line - 1];

		if (*start == '}')
			return line;
		if (line > last_code && *start && !strchr(" \t#", *start) && !strchr(start, ':'))
			break;
	}
	return last_code;
}

static bool is_shown(const struct place *place, const struct listed_line *line)
{
	return place->kind != PLACE_PATTERN ||
	       source_line_matches(place->pattern, line->text ?: "");
}

static void list_scope(struct arena *arena, const struct place *place, const line_vec *with_code,
		       const string_vec *text, struct listing *listing)
{
	unsigned last_code = with_code->count ? with_code->items[with_code->count - 1] : 0;
	uint64_t first =
		MAX(listing->first_line + (place->kind == PLACE_LINE ? place->number : 0), 1);
	size_t last = MIN(listing->function ? closing_line(text, last_code) : text->count,
			  text->count),
	       next = 0;

	for (uint64_t number = first; number <= MAX(last, last_code); number++) {
		struct listed_line line;

		while (next < with_code->count && with_code->items[next] < number)
			next++;
		/* Without the source, there are only the numbers of the lines that have code. */
		if (number > text->count && next < with_code->count)
			number = with_code->items[next];
		line = (struct listed_line){
			.number = number,
			.text = number <= text->count ? text->items[number - 1] : NULL,
			.has_code = next < with_code->count && with_code->items[next] == number};
		if (is_shown(place, &line))
			vec_push(arena, &listing->lines, line);
	}
}

struct bprobe_error *browse_lines(struct resolver *resolver, struct place *place,
				  listing_vec *listings)
{
	struct site_search search = {.resolver = resolver, .place = place, .form = FORM_SHORT};
	source_scope_vec scopes;
	struct binary *binary;

	if (place->kind == PLACE_ADDRESS || place->has_offset)
		return error_at(place->span,
				"expected a function or a source file, with no offset");
	if (place->kind == PLACE_FUNCTION && is_source_file(place->name)) {
		place->source_file = place->name;
		place->name = NULL;
	}
	TRY(find_source_binary(resolver, place, &binary));
	TRY(find_source_scopes(&search, binary, &scopes));
	vec_each(scope, &scopes) {
		struct listing listing = {.file = scope->file,
					  .function = scope->function,
					  .first_line = scope->function ? scope->first_line : 0};
		line_vec with_code = debug_scope_lines(binary->cache.debug, scope);
		string_vec text = {0};
		AUTO_ERROR struct bprobe_error *missing = source_read(binary, scope->file, &text);

		if (missing && place->kind == PLACE_PATTERN)
			return take_error(&missing);
		if (missing)
			notify(resolver->notices, "%s; %s", missing->message, missing->hint);
		list_scope(resolver->arena, place, &with_code, &text, &listing);
		vec_push(resolver->arena, listings, listing);
	}
	return error_locate(debug_trouble(binary->cache.debug), place->span);
}

static void add_results(struct resolver *resolver, struct site_scope *scope)
{
	variable_vec results = site_go_results(resolver, scope->site);

	vec_each(result, &results)
		vec_push(resolver->arena, &scope->variables, *result);
	scope->result_count = results.count;
}

struct bprobe_error *browse_variables(struct resolver *resolver, const struct place *place,
				      site_scope_vec *scopes)
{
	struct site_search search = {.resolver = resolver, .place = place, .form = FORM_SHORT};

	TRY(find_sites(&search));
	vec_each(site, &search.found) {
		struct site_scope scope = {.site = *site, .point = site_point(resolver, *site)};
		variable_vec parameters = {0};

		if (!site_variables(resolver, *site, &scope.variables))
			continue;
		site_parameters(resolver, *site, &parameters);
		scope.parameter_count = parameters.count;
		if ((*site)->target.at_entry)
			add_results(resolver, &scope);
		vec_push(resolver->arena, scopes, scope);
	}
	if (scopes->count)
		return NULL;
	TRY(error_locate(site_lacks_debug(resolver, search.found.items[0]), place->span));
	return error_at(place->span, "the debug information describes no variables at %s",
			search.found.items[0]->label);
}

static const struct tag {
	const char *word;
	enum type_kind kind;
} tags[] = {{.word = "struct ", .kind = TYPE_STRUCT},
	    {.word = "union ", .kind = TYPE_UNION},
	    {.word = "enum ", .kind = TYPE_ENUM},
	    {.word = "typedef ", .kind = TYPE_TYPEDEF}};

static const struct tag *find_tag(const char *text, const char **at)
{
	for (size_t index = 0; index < COUNT_OF(tags); index++) {
		*at = strstr(text, tags[index].word);
		if (*at && (*at == text || (*at)[-1] == ':'))
			return &tags[index];
	}
	return NULL;
}

bool names_a_type(const char *text)
{
	const char *at;

	return find_tag(text, &at);
}

/* A stand-in for a site, which knows the types that any site of the target would. */
static FALLIBLE site_in_target(struct resolver *resolver, const struct place *place,
			       struct site *site)
{
	struct binary *binary;
	struct debug *debug;

	TRY(find_code_file(resolver, place, &binary));
	*site = (struct site){.kind = SITE_KERNEL,
			      .target.module = binary ? binary->kernel.module : place->target};
	if (!binary)
		return NULL;
	TRY(binary_require_elf(binary));
	*(binary->is_kernel ? &site->target.image : &site->target.binary) = binary;
	site->kind = binary->is_kernel ? SITE_KERNEL : SITE_USER;
	return binary->is_kernel && !binary->kernel.module ? NULL
							   : binary_require_debug(binary, &debug);
}

static const struct type *find_in_site(struct resolver *resolver, const struct site *site,
				       enum type_kind kind, const char *name)
{
	const struct type *alias, *type = site_find_type(resolver, site, kind, name);

	if (type || !(alias = site_find_type(resolver, site, TYPE_TYPEDEF, name)))
		return type;
	return type_is(alias, kind) ? alias : NULL;
}

struct bprobe_error *browse_type(struct resolver *resolver, const char *text,
				 const struct type **type)
{
	const char *at, *start = starts_with(text, "p:") ? text + 2 : text;
	const struct tag *tag = find_tag(start, &at);
	struct suggestion suggestion = {.typed = at + strlen(tag->word) +
						 strspn(at + strlen(tag->word), " ")};
	struct place place = {
		.target = at > start ? arena_strndup(resolver->arena, start, at - start - 1) : NULL,
		.target_span = {.start = start - text, .end = at - text - (at > start)}};
	struct span span = {.start = suggestion.typed - text, .end = strlen(text)};
	struct site *site = NEW(resolver->arena, struct site, .kind = 0);

	TRY(site_in_target(resolver, &place, site));
	*type = find_in_site(resolver, site, tag->kind, suggestion.typed);
	if (!*type && !place.target && !site->target.image) {
		/* With a traced process, the type may well be one of its own. */
		vec_each(binary, files_mapped(&resolver->files))
			if (!*type && binary_debug(*binary))
				*type = debug_find_type((*binary)->cache.debug, NULL, tag->kind,
							suggestion.typed);
	}
	if (*type) {
		settle_type(resolver, type, NULL);
		return NULL;
	}
	TRY(site_check_unambiguous(resolver, site, suggestion.typed, span));
	site_suggest_type(resolver, site, tag->kind, &suggestion);
	return error_suggest(error_at(span, "%s has no %s%s", place.target ?: "the kernel",
				      tag->word, suggestion.typed),
			     &suggestion);
}
