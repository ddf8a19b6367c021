#include "resolve/variables.h"

#include "base/text.h"

static struct btf_types *btf_of(struct resolver *resolver, const struct site *site)
{
	struct btf_types *types;

	if (site->kind == SITE_USER ||
	    !succeeded(kernel_types(&resolver->kernel, site->module, &types)))
		return NULL;
	return types;
}

const struct type *site_prototype(struct resolver *resolver, const struct site *site)
{
	struct btf_types *types = btf_of(resolver, site);

	if (site->kind == SITE_TRACEPOINT)
		return tracepoint_prototype(&resolver->kernel, site->tracepoint);
	if (!types || site->is_shared_name || site->is_deferred)
		return NULL;
	return btf_types_function(types, site->symbol);
}

bool site_parameters(struct resolver *resolver, const struct site *site, variable_vec *parameters)
{
	struct arena *arena = resolver->arena;
	const struct type *prototype = site->at_entry ? site_prototype(resolver, site) : NULL;

	for (size_t index = 0; prototype && index < type_members(prototype)->count; index++) {
		struct value value = convention_argument(arena, prototype, index);

		vec_push(arena, parameters,
			 {type_members(prototype)->items[index].name,
			  site->is_return ? value_at_entry(arena, &value) : value});
	}
	return prototype;
}

bool site_variables(struct resolver *resolver, const struct site *site, variable_vec *variables)
{
	return site_parameters(resolver, site, variables);
}

bool site_find_variable(struct resolver *resolver, const struct site *site, const char *name,
			struct value *value)
{
	variable_vec variables = {0};

	site_variables(resolver, site, &variables);
	vec_each(variable, &variables) {
		*value = variable->value;
		if (same(variable->name, name))
			return true;
	}
	return false;
}

struct value site_result(struct resolver *resolver, const struct site *site)
{
	const struct type *prototype = site_prototype(resolver, site);

	if (prototype)
		return convention_result(resolver->arena, prototype);
	return value_in_term(NULL, term_register(resolver->arena, REGISTER_RESULT));
}

struct bprobe_error *site_unknown_variable(struct resolver *resolver, const struct site *site,
					   const char *name, struct span span)
{
	struct suggestion suggestion = {.typed = name};
	AUTO_BUFFER struct buffer known = {0};
	variable_vec variables = {0};
	const struct term *address;

	if (!site_variables(resolver, site, &variables))
		return error_hint(error_at(span, "no names are known at %s, so '%s' is not either",
					   site->label, name),
				  "use $arg1, a register such as %%di, or @SYMBOL");
	if (succeeded(site_symbol_address(resolver, site, name, &address)))
		return error_hint(error_at(span, "the type of the global '%s' is not known", name),
				  "read it as @%s:u64", name);
	vec_each(variable, &variables) {
		if (!variable->name)
			continue;
		suggest_consider(&suggestion, variable->name);
		put_separator(&known, ", ");
		put_text(&known, variable->name);
	}
	return error_suggest(
		error_hint(error_at(span, "%s has no variable '%s'", site->function, name),
			   "it has %s", known.length ? buffer_text(&known) : "none"),
		&suggestion);
}

/* Of several symbols with one name, the site's own module's is meant. */
static const struct symbol *find_symbol(const symbol_vec *symbols, const char *module,
					struct suggestion *suggestion)
{
	const struct symbol *found = NULL;

	vec_each(symbol, symbols)
		if (same(symbol->name, suggestion->typed) &&
		    (!found || same(symbol->owner, module)))
			found = symbol;
	if (!found)
		vec_each(symbol, symbols)
			suggest_consider(suggestion, symbol->name);
	return found;
}

struct bprobe_error *site_symbol_address(struct resolver *resolver, const struct site *site,
					 const char *name, const struct term **address)
{
	struct suggestion suggestion = {.typed = name};
	const struct symbol *symbol;

	if (!site->binary)
		TRY(kernel_load_symbols(&resolver->kernel));
	symbol =
		find_symbol(site->binary ? binary_symbols(site->binary) : &resolver->kernel.symbols,
			    site->module, &suggestion);
	if (!symbol && site->is_deferred)
		*address = term_unavailable(resolver->arena, "in a module that is not loaded");
	else if (!symbol)
		return error_suggest(error_input("%s has no symbol '%s'",
						 site->binary ? site->binary->path : "the kernel",
						 name),
				     &suggestion);
	else
		*address = term_address(resolver->arena, symbol->address, symbol->name);
	return NULL;
}

const struct type *site_find_type(struct resolver *resolver, const struct site *site,
				  enum type_kind kind, const char *name)
{
	struct btf_types *types = btf_of(resolver, site);

	return types ? btf_types_named(types, kind, name) : NULL;
}

void site_suggest_type(struct resolver *resolver, const struct site *site, enum type_kind kind,
		       struct suggestion *suggestion)
{
	struct btf_types *types = btf_of(resolver, site);

	if (types)
		btf_types_suggest(types, kind, suggestion);
}

bool site_find_enumerator(struct resolver *resolver, const struct site *site, const char *name,
			  struct member *found)
{
	struct btf_types *types = btf_of(resolver, site);

	return types && btf_types_enumerator(types, name, found);
}
