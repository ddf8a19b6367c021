/* Questions about a whole spec's syntax. */
#include "spec/syntax.h"

static bool has_node(const struct node *node, node_test *test, void *context)
{
	return node && (test(node, context) || has_node(node->left, test, context) ||
			has_node(node->right, test, context) ||
			(node->suffix && has_node(node->suffix->length, test, context)));
}

bool field_has_node(const struct field_syntax *field, node_test *test, void *context)
{
	return has_node(field->fetcharg, test, context) ||
	       (field->suffix && has_node(field->suffix->length, test, context));
}

static bool fields_have_node(const field_syntax_vec *fields, node_test *test, void *context)
{
	vec_each(field, fields)
		if (field_has_node(field, test, context))
			return true;
	return false;
}

static bool key_has_node(const struct mark_syntax *mark, node_test *test, void *context)
{
	for (size_t index = 0; mark && index < mark->keys.count; index++)
		if (has_node(mark->keys.items[index], test, context))
			return true;
	return false;
}

bool spec_has_node(const struct spec *spec, node_test *test, void *context)
{
	vec_each(clause, &spec->clauses)
		if (has_node(clause->predicate, test, context) ||
		    key_has_node(clause->mark, test, context))
			return true;
	vec_each(action, &spec->actions) {
		if (key_has_node(action->mark, test, context) ||
		    fields_have_node(&action->aggregation.keys, test, context))
			return true;
		vec_each(aggregate, &action->aggregation.aggregates)
			if (has_node(aggregate->value, test, context))
				return true;
	}
	return fields_have_node(&spec->fields, test, context);
}

bool spec_only_prints(const struct spec *spec)
{
	vec_each(clause, &spec->clauses)
		if (clause->mark)
			return false;
	return spec->actions.count == 1 && spec->actions.items[0].verb == VERB_PRINT;
}

struct node *spec_predicate(struct arena *arena, const struct spec *spec)
{
	struct node *all = NULL;

	vec_each(clause, &spec->clauses) {
		struct node *next = clause->predicate;

		if (next && all)
			next = NEW(arena, struct node, .kind = NODE_BINARY,
				   .operation = OPERATION_AND_ALSO,
				   .span = {.start = all->span.start, .end = next->span.end},
				   .left = all, .right = next);
		all = next ?: all;
	}
	return all;
}
