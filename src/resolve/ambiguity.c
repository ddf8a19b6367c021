#include "resolve/ambiguity.h"

#include "base/text.h"
#include "resolve/place/placement.h"
#include "resolve/probe_ir.h"
#include "resolve/sites/search.h"
#include "resolve/sites/sites.h"
#include "spec/habits.h"

/* Under a glob, a function that lacks what the fields ask for is left out, unless all do. */
static FALLIBLE resolve_irs(struct resolver *resolver, struct model *model, const site_vec *found,
			    struct reading *reading)
{
	AUTO_ERROR struct bprobe_error *first = NULL;
	size_t skipped = 0;

	reading->has_found_place = true;
	vec_each(site, found) {
		struct bprobe_error *error;

		(*site)->spec = reading->spec;
		error = resolve_ir(resolver, model, *site);
		if (error && !(*site)->match.is_optional)
			return error;
		if (!error)
			place_cheaply(resolver, *vec_push(resolver->arena, &reading->sites, *site));
		else if (skipped++)
			error_discard(error);
		else
			first = error;
	}
	if (!reading->sites.count)
		return take_error(&first);
	if (first)
		notify(resolver->notices,
		       "skipped %zu of the matches of '%s', because of errors such as: %s", skipped,
		       reading->spec->place.name, first->message);
	return NULL;
}

static FALLIBLE resolve_reading(struct resolver *resolver, struct model *model,
				const struct spec *spec, bool is_optional, struct reading *reading)
{
	struct site_search search = {.resolver = resolver,
				     .place = &spec->place,
				     .form = spec->form,
				     .is_optional = is_optional,
				     .spec = spec};

	*reading = (struct reading){.spec = spec};
	TRY(find_sites(&search));
	if (spec->maxactive && !is_kernel_code(search.found.items[0]))
		return error_at(spec->kind_span,
				"only a return probe in the kernel has a maxactive");
	return resolve_irs(resolver, model, &search.found, reading);
}

static const char *leading_name(const struct spec *spec)
{
	const struct node *node = spec->fields.count ? spec->fields.items[0].fetcharg : NULL;

	while (node && node->kind != NODE_NAME)
		node = node->left;
	return node ? node->name : NULL;
}

/* In `p:A B`: whether A is a function, and whether B then starts with one of its variables. */
static bool names_function(struct resolver *resolver, const struct spec *spec, bool *has_variable)
{
	struct site_search search = {
		.resolver = resolver, .place = &spec->place, .form = FORM_SHORT};
	variable_vec variables = {0};
	bool is_function = succeeded(find_sites_quietly(&search));

	*has_variable = is_function && !is_instruction(search.found.items[0]);
	if (is_function && !*has_variable)
		site_variables(resolver, search.found.items[0], &variables);
	vec_each(variable, &variables)
		*has_variable |= same(variable->name, leading_name(spec));
	return is_function;
}

static FALLIBLE explain_both(struct bprobe_error *first, struct bprobe_error *second,
			     const char *reading)
{
	char *message;

	if (asprintf(&message, "or, with %s: %s", reading, second->message) < 0)
		abort();
	free(second->message);
	second->message = message;
	first->also = second;
	return first;
}

/* In `p:vfs_reed count`, the first word is nearly a function's name, and the second is no qualified
 * place. */
static bool is_misspelt(const struct bprobe_error *short_error, const struct spec *kernel_form)
{
	return !kernel_form->place.target && short_error->hint &&
	       starts_with(short_error->hint, "did you mean") &&
	       strchr(kernel_form->event ?: "", '_');
}

static FALLIBLE resolve_either(struct resolver *resolver, struct model *model,
			       const struct script_line *line, bool is_optional,
			       struct reading *reading)
{
	const struct spec *short_form = line->readings[FORM_SHORT],
			  *kernel_form = line->readings[FORM_KERNEL];
	const char *target = kernel_form->place.target;
	bool has_variable = false;
	/* A path is no variable, and asking would cost a look at the kernel's symbols. */
	bool is_function = !(target && strchr(target, '/')) &&
			   names_function(resolver, short_form, &has_variable);
	AUTO_ERROR struct bprobe_error *kernel_error = NULL, *short_error = NULL;

	if (has_variable)
		return resolve_reading(resolver, model, short_form, is_optional, reading);
	kernel_error = resolve_reading(resolver, model, kernel_form, is_optional, reading);
	if (!kernel_error && is_function && !same(kernel_form->place.name, short_form->place.name))
		notify(resolver->notices, "'%s' is taken as the event's name; the probe is on %s",
		       short_form->place.name, reading->sites.items[0]->function);
	/* The place was found, so this reading was the right one, and only its error is shown. */
	if (!kernel_error || reading->has_found_place)
		return take_error(&kernel_error);
	short_error = resolve_reading(resolver, model, short_form, is_optional, reading);
	if (!short_error)
		return NULL;
	if (is_function || is_misspelt(short_error, kernel_form))
		return explain_both(take_error(&short_error), take_error(&kernel_error),
				    "the first word as an event's name");
	return explain_both(take_error(&kernel_error), take_error(&short_error),
			    "the first word as the place");
}

static FALLIBLE resolve_one(struct resolver *resolver, struct model *model,
			    const struct script_line *line, bool is_optional,
			    struct reading *reading)
{
	const struct spec *spec = spec_of_line(line);
	bool is_ambiguous = line->readings[FORM_SHORT] && line->readings[FORM_KERNEL];
	const struct bprobe_error *unparsed = line->errors[!spec->form];
	struct bprobe_error *error =
		is_ambiguous ? resolve_either(resolver, model, line, is_optional, reading)
			     : resolve_reading(resolver, model, spec, is_optional, reading);

	if (error && !reading->has_found_place)
		error = hint_at_commas(resolver->arena, spec->text, error);
	if (error && unparsed && !reading->has_found_place) {
		struct bprobe_error *other = error_at(unparsed->span, "%s", unparsed->message);

		error = explain_both(
			error, unparsed->hint ? error_hint(other, "%s", unparsed->hint) : other,
			spec->form == FORM_SHORT ? "the first word as an event's name"
						 : "the first word as the place");
	}
	return error_in_source(error, spec->text, spec->origin);
}

struct bprobe_error *resolve_line(struct resolver *resolver, struct model *model,
				  const struct script_line *line, struct reading *reading)
{
	AUTO_ERROR struct bprobe_error *reported = NULL;

	for (const struct script_line *each = line; each; each = each->fallback) {
		struct bprobe_error *error = resolve_one(
			resolver, model, each, line->is_optional || line->fallback, reading);

		if (!error || error->kind == ERROR_SYSTEM)
			return error;
		/* Of several failures, the first that found its place says the most. */
		if (reported && !(reported->is_absence && !error->is_absence)) {
			error_discard(error);
			continue;
		}
		error_discard(reported);
		reported = error;
	}
	reading->sites.count = 0;
	return reported && line->is_optional && reported->is_absence ? NULL : take_error(&reported);
}
