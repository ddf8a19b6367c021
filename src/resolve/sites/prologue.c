#include "resolve/sites/prologue.h"

#include "base/text.h"
#include "resolve/sites/search.h"
#include "resolve/sites/user.h"

struct needs {
	const variable_vec *parameters;
	bool lacks_parameter, reads_machine;
};

static bool asks_for(const struct node *node, const struct variable *parameter, size_t position)
{
	return (node->kind == NODE_NAME && same(node->name, parameter->name)) ||
	       (node->kind == NODE_ARGUMENT && node->number == position) ||
	       is_builtin(node, "params") || is_builtin(node, "vars") || is_builtin(node, "arg*");
}

static bool examine(const struct node *node, void *context)
{
	struct needs *needs = context;

	needs->reads_machine |=
		node->kind == NODE_REGISTER || node->kind == NODE_STACK_WORD ||
		is_builtin(node, "stack") ||
		(node->kind == NODE_ARGUMENT && node->number > needs->parameters->count);
	vec_each(parameter, needs->parameters)
		needs->lacks_parameter |=
			!value_is_whole(&parameter->value) &&
			asks_for(node, parameter, parameter - needs->parameters->items + 1);
	return false;
}

static bool should_wait(const struct spec *spec, const struct point *point)
{
	variable_vec parameters = point_parameters(point);
	struct needs needs = {.parameters = &parameters};

	spec_has_node(spec, examine, &needs);
	return needs.lacks_parameter && !needs.reads_machine;
}

void wait_for_prologue(struct site_search *search, struct site *site)
{
	struct site moved = {.target.binary = site->target.binary, .function = site->function};
	struct point point;

	if (!search->spec || !site->target.binary || !site->match.point || !site->target.at_entry ||
	    site->is_return || site->match.point->is_inlined || search->place->has_offset)
		return;
	point = *site->match.point;
	if (!should_wait(search->spec, &point) || !point_skip_prologue(&point))
		return;
	moved.target.address = point.address;
	moved.match.point = arena_copy(search->resolver->arena, &point, sizeof(point));
	if (succeeded(locate_user_site(search, &moved)))
		*site = moved;
}
