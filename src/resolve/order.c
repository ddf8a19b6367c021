#include "resolve/order.h"

#include "base/text.h"
#include "resolve/probe_ir.h"

static const struct mark_syntax *placing_in(const struct script_line *line, const char *name)
{
	vec_each(action, &spec_of_line(line)->actions)
		if (places_mark(action->verb) && same(action->mark->name, name))
			return action->mark;
	return NULL;
}

const struct mark_syntax *find_placing(const script_line_vec *lines,
				       const struct script_line *except, const char *name)
{
	vec_each(line, lines)
		if (*line != except && placing_in(*line, name))
			return placing_in(*line, name);
	return NULL;
}

/* Specs can wait for each other in a circle, which is broken where the least is missing. */
enum lack {
	LACKS_NOTHING = 0,
	LACKS_MARK = 1 << 0,	   /* whose fields it does not read */
	LACKS_OWN_FIELDS = 1 << 1, /* of a mark that it places too */
	LACKS_FIELDS = 1 << 2,
};

static unsigned lack_of_mark(const struct model *model, const struct script_line *line,
			     const char *name)
{
	const struct mark *mark = find_mark(model, name);

	if (mark && mark->first_site)
		return LACKS_NOTHING;
	if (!spec_has_node(spec_of_line(line), reads_field_of, (void *)name))
		return LACKS_MARK;
	return placing_in(line, name) ? LACKS_OWN_FIELDS : LACKS_FIELDS;
}

static unsigned lack_of(const struct model *model, const struct script_line *line)
{
	unsigned lack = LACKS_NOTHING;

	vec_each(clause, &spec_of_line(line)->clauses)
		lack |= clause->mark ? lack_of_mark(model, line, clause->mark->name) : 0;
	vec_each(action, &spec_of_line(line)->actions)
		lack |= action->verb == VERB_UNMARK ? lack_of_mark(model, line, action->mark->name)
						    : 0;
	return lack;
}

size_t next_to_resolve(const struct model *model, const script_line_vec *waiting)
{
	unsigned least = UINT32_MAX;
	size_t next = 0;

	for (size_t index = 0; least && index < waiting->count; index++) {
		unsigned lack = lack_of(model, waiting->items[index]);

		if (lack < least) {
			least = lack;
			next = index;
		}
	}
	return next;
}
