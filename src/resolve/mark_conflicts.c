#include "resolve/mark_conflicts.h"

#include "base/text.h"

struct mark_use {
	const struct spec *spec;
	bool changes;
};

static void note_use(struct resolver *resolver, struct table *uses, const struct site *site,
		     const struct mark_syntax *mark, bool changes)
{
	AUTO_BUFFER struct buffer key = {0};
	struct mark_use **first;

	put_format(&key, "%p %s %d ", (void *)site->target.binary, site->label, site->is_return);
	for (size_t at = mark->span.start; at < mark->span.end; at++)
		if (site->spec->text[at] != ' ')
			put_format(&key, "%c", site->spec->text[at]);
	first = (struct mark_use **)table_name_slot(resolver->arena, uses, buffer_text(&key));
	if (!*first) {
		*first = NEW_ARRAY(resolver->arena, struct mark_use, 1);
		(*first)->spec = site->spec;
	}
	(*first)->changes |= changes;
	if ((*first)->changes && (*first)->spec != site->spec)
		notify_once(resolver,
			    "two specs use the mark %s at one site, and they run in no set order; "
			    "make them one spec with several actions",
			    mark->name);
}

void warn_of_mark_conflicts(struct resolver *resolver, const struct model *model)
{
	struct table uses = {0};

	vec_each(each, &model->sites) {
		const struct site *site = *each;

		vec_each(clause, &site->spec->clauses)
			if (clause->mark)
				note_use(resolver, &uses, site, clause->mark,
					 clause->kind == CLAUSE_SINCE);
		vec_each(action, &site->spec->actions)
			if (action->mark)
				note_use(resolver, &uses, site, action->mark, true);
	}
}
