/* DWARF answers where there is any. For the kernel, BTF knows the prototypes and the types. */
#include "resolve/expr/variables.h"

#include "base/text.h"
#include "dwarf/location/addresses.h"
#include "elf/symtab.h"
#include "elf/tls.h"
#include "ir/namesakes.h"
#include "lang/languages.h"
#include "resolve/expr/globals.h"
#include "resolve/resolver.h"

#define SIBLINGS_ASKED 64

/* The file with the site's debug information, and the site's address in it. */
static struct binary *file_of(struct resolver *resolver, const struct site *site, uint64_t *address)
{
	struct binary *image;

	*address = site->target.image ? site->target.image_address : site->target.address;
	if (site->target.binary || site->target.image || reads_program(site) ||
	    !has_registers(site))
		return site->target.binary ?: site->target.image;
	image = images_find(&resolver->images, site->target.module);
	if (is_sampled(site))
		return image;
	return image && binary_linked_address(image, site->target.address, address) ? image : NULL;
}

const struct point *site_point(struct resolver *resolver, const struct site *site)
{
	void **known = site->match.point || is_sampled(site)
			       ? NULL
			       : table_slot(resolver->arena, &resolver->points, (void *)&site,
					    sizeof(void *));
	struct point *point = known ? *known : NULL;
	struct binary *file;
	uint64_t address;

	if (!known)
		return site->match.point;
	if (!point) {
		*known = point = NEW(resolver->arena, struct point, .debug = 0);
		file = file_of(resolver, site, &address);
		if (file && binary_debug(file) &&
		    debug_point_at(file->cache.debug, address, point) && site->target.symbol &&
		    !site->target.usdt)
			point_follow_symbol(point, site->target.symbol);
	}
	return point->debug ? point : NULL;
}

static struct debug *debug_of(struct resolver *resolver, const struct site *site)
{
	struct binary *file = file_of(resolver, site, &(uint64_t){0});

	return file ? binary_debug(file) : NULL;
}

static struct btf_types *btf_of(struct resolver *resolver, const struct site *site)
{
	struct btf_types *types;

	if (reads_program(site) ||
	    (site->target.image && site->target.image->kernel.is_foreign && site->target.module) ||
	    !succeeded(kernel_types(&resolver->kernel, site->target.module, &types)))
		return NULL;
	return types;
}

static const struct type *btf_prototype(struct resolver *resolver, const struct site *site)
{
	struct btf_types *types = site->match.point ? NULL : btf_of(resolver, site);

	if (!types || site->match.is_shared_name || site->target.is_deferred)
		return NULL;
	return btf_types_function(types, site->function);
}

const struct type *site_prototype(struct resolver *resolver, const struct site *site)
{
	const struct type *prototype;
	const struct point *point;

	if (is_sampled(site))
		return NULL;
	if (!is_instruction(site))
		return tracepoint_prototype(&resolver->kernel, site->target.tracepoint);
	prototype = btf_prototype(resolver, site);
	point = prototype ? NULL : site_point(resolver, site);
	return point ? point_prototype(point) : prototype;
}

static variable_vec conventional_parameters(struct arena *arena, const struct site *site,
					    const struct type *prototype)
{
	variable_vec parameters = {0};

	vec_each(each, type_members(prototype))
		vec_push(arena, &parameters,
			 {.name = each->name,
			  .value = site->match.is_clone
					   ? value_unavailable(arena, each->type, CLONE_REASON)
					   : convention_argument(arena, prototype,
								 parameters.count)});
	return parameters;
}

static void add_variables(struct arena *arena, const struct site *site, variable_vec from,
			  variable_vec *to)
{
	vec_each(each, &from)
		vec_push(arena, to,
			 {.name = each->name,
			  .value = site->is_return ? value_at_entry(arena, &each->value)
						   : each->value});
}

bool site_parameters(struct resolver *resolver, const struct site *site, variable_vec *parameters)
{
	const struct type *prototype = site->target.at_entry ? btf_prototype(resolver, site) : NULL;
	const struct point *point = prototype ? NULL : site_point(resolver, site);

	if (prototype)
		add_variables(resolver->arena, site,
			      conventional_parameters(resolver->arena, site, prototype),
			      parameters);
	else if (point && (prototype = point_prototype(point)))
		add_variables(resolver->arena, site, point_parameters(point), parameters);
	if (point)
		vec_each(each, parameters)
			each->value = point_own_value(point, each->value);
	return prototype;
}

bool site_variables(struct resolver *resolver, const struct site *site, variable_vec *variables)
{
	const struct point *point = site->is_return ? NULL : site_point(resolver, site);

	if (!point)
		return site_parameters(resolver, site, variables);
	*variables = point_variables(point);
	return variables->count || point_prototype(point);
}

static bool find_among(const variable_vec *variables, const char *name, struct value *value)
{
	vec_each(variable, variables) {
		*value = variable->value;
		if (same(variable->name, name))
			return true;
	}
	return false;
}

/* At a return, only a static local still exists. */
static bool find_local(struct arena *arena, const struct site *site, const struct point *point,
		       const char *name, struct value *value)
{
	if (!point || !point_find_local(point, name, value))
		return false;
	if (site->is_return && !value_is_static(value))
		*value = value_unavailable(arena, value->type, "gone at the return");
	return true;
}

/* Falls back on the kernel's image, since most of what a module declares is the kernel's. */
static bool find_global(struct resolver *resolver, const struct site *site, const char *name,
			struct value *value)
{
	struct debug *debug = debug_of(resolver, site);
	bool found = debug && debug_find_global(debug, site_point(resolver, site), name, value);
	const char *choice =
		found ? debug_static_choice(debug, site_point(resolver, site), name) : NULL;
	struct binary *kernel;

	if (choice)
		notify_once(resolver, "%s", choice);
	if (!site->target.module || (found && !value_unavailable_reason(value)) ||
	    (site->target.image && site->target.image->kernel.is_foreign))
		return found;
	if (found &&
	    !binary_has_symbol(site->target.image
				       ?: images_find(&resolver->images, site->target.module),
			       name)) {
		const struct expr *address;

		if (succeeded(site_symbol_address(resolver, site, name, &address)))
			*value = value_in_memory(value->type, address);
	}
	kernel = found ? NULL : images_find(&resolver->images, NULL);
	return found || (kernel && binary_debug(kernel) &&
			 debug_find_global(kernel->cache.debug, NULL, name, value));
}

/* Functions of one name can differ, and so can the scopes of a pattern's lines. */
static const struct type *type_at_siblings(struct resolver *resolver, const struct site *site,
					   const char *name)
{
	const struct site *other = site->match.sibling;
	struct value value;

	for (int count = 0; other && other != site && count < SIBLINGS_ASKED;
	     count++, other = other->match.sibling) {
		const struct point *point = site_point(resolver, other);

		if (point && point_find_local(point, name, &value))
			return value.type;
	}
	return NULL;
}

static bool find_variable(struct resolver *resolver, const struct site *site, const char *name,
			  struct value *value)
{
	variable_vec parameters = {0};
	const struct point *point;
	const struct type *type;

	if ((site->is_return || !site->match.point) && site->target.at_entry &&
	    site_parameters(resolver, site, &parameters) && find_among(&parameters, name, value))
		return true;
	point = site_point(resolver, site);
	if (site->placement.in_goroutine && site->is_return && point &&
	    find_among((variable_vec[]){point_go_results(point)}, name, value))
		return true;
	if (find_local(resolver->arena, site, point, name, value))
		return true;
	type = point ? point_find_elsewhere(point, name) : NULL;
	/* Optimised blocks have blurred edges, so a global of that name could be the wrong one. */
	if (!(type && point_is_optimised(point)) && find_global(resolver, site, name, value))
		return true;
	type = type ?: type_at_siblings(resolver, site, name);
	*value = value_unavailable(resolver->arena, type, "not in scope here");
	return type;
}

bool site_find_variable(struct resolver *resolver, const struct site *site, const char *name,
			struct value *value)
{
	if (!find_variable(resolver, site, name, value))
		return false;
	if (value->place == VALUE_IN_MEMORY)
		value->expr = address_in_use(resolver, site, value->expr);
	return true;
}

variable_vec site_go_results(struct resolver *resolver, const struct site *site)
{
	const struct point *point =
		is_user_site(site) && runtime_at(site->target.binary, site->target.address)
			? site_point(resolver, site)
			: NULL;

	return point && !point->is_inlined ? point_go_results(point) : (variable_vec){0};
}

struct value site_result(struct resolver *resolver, const struct site *site, bool *is_inferred)
{
	const struct type *prototype = site_prototype(resolver, site);
	const struct point *point =
		btf_prototype(resolver, site) ? NULL : site_point(resolver, site);

	*is_inferred = false;
	if (site->placement.in_goroutine && point) {
		variable_vec results = point_go_results(point);

		return results.count ? results.items[0].value : value_in_expr(&type_void, NULL);
	}
	if (prototype && point)
		return point_own_value(point, point_result(point, is_inferred));
	if (site->match.is_clone && symbol_may_drop_result(site->target.symbol))
		return value_unavailable(resolver->arena, prototype ? prototype->target : NULL,
					 "the compiler may have dropped the result");
	if (prototype)
		return convention_result(resolver->arena, prototype);
	return value_in_expr(NULL, expr_register(resolver->arena, REGISTER_RESULT));
}

struct bprobe_error *site_lacks_debug(struct resolver *resolver, const struct site *site)
{
	struct binary *file = site->target.binary ?: site->target.image;
	struct debug *debug;

	if (!file)
		TRY(images_require(&resolver->images, site->target.module, &file));
	TRY(binary_require_debug(file, &debug));
	return debug_trouble(debug);
}

static FALLIBLE no_names_known(struct resolver *resolver, const struct site *site, const char *name,
			       struct span span)
{
	AUTO_ERROR struct bprobe_error *reason = site_lacks_debug(resolver, site);

	return error_hint(error_at(span, "'%s' is not known at %s: %s", name, site->label,
				   reason ? reason->message
					  : "the debug information describes no variables there"),
			  "%s%sneeds none: $arg1, a register such as %" EXAMPLE_REGISTER
			  ", or @SYMBOL",
			  reason && reason->hint ? reason->hint : "",
			  reason && reason->hint ? "; what " : "what ");
}

struct bprobe_error *site_check_unambiguous(struct resolver *resolver, const struct site *site,
					    const char *name, struct span span)
{
	struct debug *debug = site->target.binary ? binary_debug(site->target.binary) : NULL;

	if (!debug)
		return NULL;
	return error_locate(debug_check_unambiguous(debug, site_point(resolver, site), name), span);
}

static bool has_symbol(struct resolver *resolver, const struct site *site, const char *name)
{
	struct binary *binary = site->target.binary;

	return succeeded(site_symbol_address(resolver, site, name, &(const struct expr *){NULL})) ||
	       (binary &&
		(binary_thread_symbol(binary, name) || binary_bound_tls_address(binary, name)));
}

static FALLIBLE unknown_global(struct resolver *resolver, const struct site *site, const char *name,
			       struct span span)
{
	if (has_symbol(resolver, site, name))
		return error_hint(error_at(span, "the type of the global '%s' is not known", name),
				  "read it as @%s:u64", name);
	if (site->target.binary)
		return error_at(span, "%s has no global '%s'", site->target.binary->path, name);
	if (resolver->files.pids.count || resolver->files.command)
		return error_at(span,
				"there is no global '%s' in the kernel, or in the traced program",
				name);
	return error_hint(error_at(span, "there is no global '%s' in the kernel", name),
			  "a sample has no locals, and a program's globals take -p PID or -- CMD");
}

struct bprobe_error *site_unknown_variable(struct resolver *resolver, const struct site *site,
					   const char *name, struct span span)
{
	const struct point *point = site_point(resolver, site);
	struct suggestion suggestion = {.typed = name};
	AUTO_BUFFER struct buffer known = {0};
	variable_vec variables = {0};

	TRY(site_check_unambiguous(resolver, site, name, span));
	if (is_sampled(site))
		return unknown_global(resolver, site, name, span);
	if (!site_variables(resolver, site, &variables))
		return no_names_known(resolver, site, name, span);
	if (has_symbol(resolver, site, name))
		return unknown_global(resolver, site, name, span);
	vec_each(variable, &variables) {
		if (!variable->name)
			continue;
		suggest_consider(&suggestion, variable->name);
		put_separator(&known, ", ");
		put_text(&known, variable->name);
	}
	if (point)
		point_suggest_global(point, &suggestion);
	return error_suggest(
		error_hint(error_at(span, "%s has no variable '%s'", site->function, name),
			   "it has %s%s", known.length ? buffer_text(&known) : "none",
			   point ? "" : "; its locals take the kernel's debug information"),
		&suggestion);
}

/* Of several symbols with one name, the site's own module's is meant. */
static const struct symbol *find_symbol(const symbol_vec *symbols, const char *module,
					const char *name)
{
	const struct symbol *found = NULL;

	vec_each(symbol, symbols)
		if (same(symbol->name, name) && (!found || same(symbol->owner, module)))
			found = symbol;
	return found;
}

struct bprobe_error *site_symbol_address(struct resolver *resolver, const struct site *site,
					 const char *name, const struct expr **address)
{
	struct binary *file = site->target.image && site->target.image->kernel.is_foreign
				      ? site->target.image
				      : site->target.binary;
	const symbol_vec *symbols = file ? binary_symbols(file) : &resolver->kernel.symbols;
	struct suggestion suggestion = {.typed = name};
	const struct symbol *symbol;

	if (!file)
		TRY(kernel_load_symbols(&resolver->kernel));
	symbol = find_symbol(symbols, site->target.module, name);
	if (symbol)
		*address = expr_address(resolver->arena, symbol->address, symbol->name);
	else if (site->target.is_deferred)
		*address = expr_address(resolver->arena, 0, name);
	if (symbol || site->target.is_deferred)
		return NULL;
	vec_each(each, symbols)
		suggest_consider(&suggestion, each->name);
	return error_suggest(
		error_input("%s has no symbol '%s'", file ? file->path : "the kernel", name),
		&suggestion);
}

/* Where the site has a point, that tells which of several types of one name is meant. */
const struct type *site_find_type(struct resolver *resolver, const struct site *site,
				  enum type_kind kind, const char *name)
{
	struct btf_types *types = site->match.point ? NULL : btf_of(resolver, site);
	const struct type *type = types ? btf_types_named(types, kind, name) : NULL;
	struct debug *debug = types ? NULL : debug_of(resolver, site);

	if (debug)
		type = debug_find_type(debug, site_point(resolver, site), kind, name);
	if (!type && !types && (types = btf_of(resolver, site)))
		type = btf_types_named(types, kind, name);
	return type;
}

void settle_type(struct resolver *resolver, const struct type **type, const char *member)
{
	const char *choice = choose_namesake(resolver->arena, type, member);

	if (choice)
		notify_once(resolver, "%s", choice);
}

void site_suggest_type(struct resolver *resolver, const struct site *site, enum type_kind kind,
		       struct suggestion *suggestion)
{
	struct btf_types *types = btf_of(resolver, site);
	const struct point *point = types ? NULL : site_point(resolver, site);

	if (types)
		btf_types_suggest(types, kind, suggestion);
	else if (point)
		point_suggest_type(point, kind, suggestion);
}

bool site_find_enumerator(struct resolver *resolver, const struct site *site, const char *name,
			  struct member *found)
{
	struct btf_types *types = site->match.point ? NULL : btf_of(resolver, site);
	struct debug *debug = types ? NULL : debug_of(resolver, site);

	if (debug && debug_find_enumerator(debug, site_point(resolver, site), name, found))
		return true;
	types = btf_of(resolver, site);
	return types && btf_types_enumerator(types, name, found);
}
