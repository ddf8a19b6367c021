#include "resolve/sites/kernel_notes.h"

#include "base/text.h"
#include "resolve/sites/search.h"

void announce_wait(struct resolver *resolver, const char *module, const char *remark)
{
	void **is_told = table_name_slot(resolver->arena, &resolver->awaited_modules, module);

	if (!*is_told)
		notify(resolver->notices, "%s: waiting for a module of that name to load%s", module,
		       remark);
	*is_told = resolver;
}

/* BTF has one prototype for a name, and cannot say whose it is. `symbols` may be a file's. */
void note_shared_names(struct site_search *search, const symbol_vec *symbols, bool has_owners)
{
	struct twins {
		site_vec sites;
		const struct symbol *seen;
	} * twins;
	AUTO_ARENA struct arena arena = {0};
	struct table by_name = {0};

	vec_each(site, &search->found) {
		void **slot = table_name_slot(&arena, &by_name, (*site)->target.symbol);

		twins = *slot = *slot ?: NEW(&arena, struct twins, .sites = 0);
		vec_push(&arena, &twins->sites, *site);
	}
	vec_each(symbol, symbols) {
		if (symbol->kind != SYMBOL_FUNCTION ||
		    !(twins = table_get_name(&by_name, symbol->name)))
			continue;
		if (twins->seen && same(twins->seen->owner ?: "", symbol->owner ?: ""))
			vec_each(site, &twins->sites)
				(*site)->match.is_shared_name |=
					!has_owners ||
					same((*site)->target.module ?: "", symbol->owner ?: "");
		twins->seen = symbol;
	}
}
