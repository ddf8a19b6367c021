#include "resolve/place/hazards.h"

#include "base/text.h"
#include "elf/disassembly.h"
#include "elf/symtab.h"
#include "lang/languages.h"
#include "resolve/place/callers.h"
#include "resolve/place/exits.h"
#include "resolve/place/uretprobe_safety.h"
#include "resolve/place/usage.h"

/* The lists below only limit --via uretprobe. Without it, a uretprobe needs proof. */
static const char *const return_elsewhere[] = {"swapcontext",
					       "mcount",
					       "fentry__",
					       "cxa_throw",
					       "cxa_rethrow",
					       "Unwind_*",
					       "restore_rt",
					       "start_context",
					       "dl_runtime_*",
					       "dl_start_user",
					       "pthread_exit",
					       "pthread_unwind*",
					       NULL};

/* A uretprobe puts a trampoline's address where these look for their caller's. */
static const char *const look_at_their_caller[] = {
	"dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", "backtrace", NULL};

/* Aliases follow the symbol that names their address. */
static bool has_alias_among(const struct site *site, const char *const *globs)
{
	const symbol_vec *symbols = binary_symbols(site->target.binary);
	const struct symbol *alias = symbol_at(symbols, site->target.address);

	for (; alias && alias < symbols->items + symbols->count &&
	       alias->address == site->target.address;
	     alias++)
		if (is_symbol_among(alias->name, globs))
			return true;
	return false;
}

const char *certain_uretprobe_harm(const struct site *site)
{
	const struct language_runtime *runtime = language_of_file(site->target.binary)->runtime;

	if (runtime && runtime->uretprobe_harm)
		return runtime->uretprobe_harm;
	return has_alias_among(site, look_at_their_caller) ||
			       has_alias_among(site, return_elsewhere)
		       ? "it uses its own return address"
		       : NULL;
}

struct bprobe_error *make_return_harmless(struct site_search *search, struct site *site)
{
	struct resolver *resolver = search->resolver;
	const struct language_runtime *runtime =
		runtime_at(site->target.binary, site->target.address);
	const char *hazard = certain_uretprobe_harm(site);

	if ((site->target.address == site->target.binary->header.e_entry &&
	     !binary_is_library(site->target.binary)) ||
	    (site->target.symbol && symbol_is_cold(site->target.symbol)))
		return error_input("%s is never called, so it never returns", site->function);
	/* A second return could not be told from the first. */
	if (has_alias_among(site, return_twice))
		return error_input("%s uses its own return address to return twice",
				   site->function);
	if (hazard && resolver->via & VIA_URETPROBE)
		return error_input("a uretprobe on %s would harm the program, since %s",
				   site->function, hazard);
	site->placement.in_goroutine =
		runtime && runtime->uses_registers(site->target.binary, site->target.address);
	if (runtime && !site->placement.in_goroutine)
		return error_input(
			"the calls of %s cannot be told apart: it is in assembly, or was "
			"built by a Go before 1.17",
			site->function);
	if (search->is_listing || resolver->keeps_return_probes)
		return NULL;
	if (resolver->via & VIA_USER_RETURNS)
		hazard = resolver->via & VIA_RET ? "--via asks for it" : NULL;
	else
		hazard = hazard ?: function_hazard(resolver, site) ?: process_hazard(resolver, site);
	site->placement.method_reason =
		hazard
			?: resolver->via & VIA_URETPROBE
			   ? "--via asks for it"
			   : "it calls nothing unknown, and the process can have no signal handler";
	if (hazard)
		find_waypoints(search, site);
	return NULL;
}

static bool loops_to_entry(const struct site *site)
{
	const struct disassembly *code =
		site->target.at_entry && site->target.symbol_size &&
				!site->placement.return_method &&
				!(site->match.point && site->match.point->is_inlined) &&
				!runtime_at(site->target.binary, site->target.address)
			? binary_disassemble(site->target.binary, site->target.address)
			: NULL;

	if (code)
		vec_each(transfer, &code->transfers)
			if (!transfer->is_call && transfer->target == site->target.address)
				return true;
	return false;
}

/* The first of the sites that pass the test, and how many do. */
static const struct site *find_first(const site_vec *sites, bool (*test)(const struct site *),
				     size_t *count)
{
	const struct site *first = NULL;

	*count = 0;
	vec_each(site, sites) {
		if (!test(*site))
			continue;
		first = first ?: *site;
		++*count;
	}
	return first;
}

static void warn_of_loops(const struct notices *notices, const site_vec *sites)
{
	size_t count;
	const struct site *first = find_first(sites, loops_to_entry, &count);

	if (first)
		notify(notices,
		       "%s%s back to the first instruction, so each turn of that loop fires as a "
		       "call would",
		       first->function, count > 1 ? " and others jump" : " jumps");
}

static bool is_uncovered(const struct site *site)
{
	struct usage usage;

	if (!site->placement.uncovered || !site->placement.covers_results)
		return site->placement.uncovered;
	usage = usage_of(site);
	return usage.has_latency || usage.has_memory;
}

static void warn_of_uncovered(const struct notices *notices, const site_vec *sites)
{
	AUTO_ARENA struct arena arena = {0};
	size_t count;
	const struct site *first = find_first(sites, is_uncovered, &count);

	if (first)
		notify(notices, "%s %s.%s%s", first->function, first->placement.uncovered,
		       count > 1 ? arena_printf(&arena, " `explain` shows the like for %zu more.",
						count - 1)
				 : "",
		       certain_uretprobe_harm(first)
			       ? ""
			       : " --via uretprobe sees every return, but kills a program in which "
				 "an exception, a switch of stacks or a signal handler crosses the "
				 "call");
}

static bool slows_others(const struct site *site)
{
	return site->placement.slowed;
}

static void warn_of_slowed(const struct notices *notices, const site_vec *sites)
{
	size_t count;
	const struct site *first = find_first(sites, slows_others, &count);

	if (first)
		notify(notices,
		       "%s ends by jumping to %s, and not all of its callers are known. So %s is "
		       "probed too, and its other calls are slowed down%s",
		       first->function, first->placement.slowed, first->placement.slowed,
		       count > 1 ? "; `explain` shows more such probes" : "");
}

static bool never_returns(const struct site *site)
{
	return site->placement.return_method && !site->placement.waypoints.count &&
	       !site->placement.uncovered;
}

static bool is_unchecked(const struct site *site)
{
	return site->match.is_unchecked;
}

static const char *unavailable_reason_in(const struct expr *expr)
{
	if (!expr)
		return NULL;
	return expr->kind == EXPR_UNAVAILABLE
		       ? expr->name
		       : unavailable_reason_in(expr->left) ?: unavailable_reason_in(expr->right);
}

/* Unlike a variable, a USDT operand is never optimised away, so nobody expects to lose one. */
static const char *unreadable_operand(const struct site *site)
{
	const struct probe_ir *ir = &site->ir;
	AUTO_ARENA struct arena arena = {0};
	const char *reason = NULL;
	expr_vec exprs;

	if (!site->target.usdt)
		return NULL;
	exprs = exprs_of(&arena, ir);
	each_field(field, ir)
		vec_each(fetch, &field->fetches)
			reason = reason ?: unavailable_reason_in(fetch->expr);
	vec_each(expr, &exprs)
		reason = reason ?: unavailable_reason_in(*expr);
	return reason;
}

static bool has_unreadable_operand(const struct site *site)
{
	return unreadable_operand(site);
}

void warn_of_hazards(const struct notices *notices, const site_vec *sites)
{
	const struct place *place = &sites->items[0]->spec->place;
	size_t count;
	const struct site *site = find_first(sites, is_unchecked, &count);

	if (site)
		notify(notices,
		       "cannot check that %s starts an instruction, since no symbol or unwind "
		       "entry "
		       "leads there; if it does not, the probe will corrupt the program",
		       site->label);
	if ((site = find_first(sites, has_unreadable_operand, &count)))
		notify(notices, "a value of %s is unavailable at %zu site%s: %s",
		       site->target.usdt->name, count, plural(count), unreadable_operand(site));
	warn_of_uncovered(notices, sites);
	warn_of_slowed(notices, sites);
	site = find_first(sites, never_returns, &count);
	if (count == sites->count)
		notify(notices, "%s never returns, so its return probe will not fire",
		       site->function);
	if (sites->items[0]->target.binary && place->kind == PLACE_FUNCTION && !place->has_offset)
		warn_of_loops(notices, sites);
}
