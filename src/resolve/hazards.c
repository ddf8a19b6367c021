#include "resolve/hazards.h"

#include "arch/flow.h"
#include "base/text.h"

/* A return probe puts a trampoline's address where these look for their caller's. */
static const char *const keep_their_caller[] = {
	"setjmp",	   "sigsetjmp",	    "getcontext",   "swapcontext",     "dlopen",
	"dlmopen",	   "dlsym",	    "dlvsym",	    "dl_iterate_phdr", "backtrace",
	"mcount",	   "fentry__",	    "cxa_throw",    "cxa_rethrow",     "Unwind_*",
	"restore_rt",	   "start_context", "dl_runtime_*", "dl_start_user",   "pthread_exit",
	"pthread_unwind*",
};

static bool keeps_its_caller(const char *name)
{
	for (size_t index = 0; index < COUNT_OF(keep_their_caller); index++)
		if (glob_matches(keep_their_caller[index], name + strspn(name, "_")))
			return true;
	return false;
}

/* Aliases follow the symbol that names their address. */
static bool has_alias_that_keeps_caller(const struct site *site)
{
	const symbol_vec *symbols = binary_symbols(site->binary);
	const struct symbol *alias = symbol_at(symbols, site->address);

	for (; alias && alias < symbols->items + symbols->count && alias->address == site->address;
	     alias++)
		if (keeps_its_caller(alias->name))
			return true;
	return false;
}

struct bprobe_error *check_return_is_harmless(const struct site *site)
{
	if (site->address == site->binary->header.e_entry ||
	    (site->symbol && symbol_is_cold(site->symbol)))
		return error_input("%s is never called, so it never returns", site->function);
	if (has_alias_that_keeps_caller(site))
		return error_input(
			"%s uses its own return address, which a return probe would replace",
			site->function);
	if (binary_is_go(site->binary))
		return error_input(
			"a return probe would crash a Go program, which moves its stacks");
	return NULL;
}

static bool can_throw(struct binary *binary)
{
	string_vec needed = binary_dynamic_strings(binary, DT_NEEDED);

	vec_each(name, &needed)
		if (starts_with(*name, "libstdc++") || starts_with(*name, "libc++"))
			return true;
	return binary_has_symbol(binary, "__cxa_throw") ||
	       binary_has_symbol(binary, "rust_eh_personality");
}

static bool loops_to_entry(const struct site *site)
{
	struct instruction each;

	for (uint64_t at = site->address;
	     at < site->address + site->symbol_size &&
	     decode_instruction(binary_code(site->binary, at), at, &each);
	     at += each.length)
		if ((each.flow == FLOW_BRANCH || each.flow == FLOW_JUMP) &&
		    each.target == site->address)
			return true;
	return false;
}

static void warn_of_loops(const struct notices *notices, const site_vec *sites)
{
	const struct site *first = NULL;
	size_t count = 0;

	vec_each(site, sites) {
		if ((*site)->at_entry && !((*site)->point && (*site)->point->is_inlined) &&
		    loops_to_entry(*site)) {
			first = first ?: *site;
			count++;
		}
	}
	if (first)
		notify(notices,
		       "%s%s back to the first instruction, so each turn of that loop fires as a "
		       "call would",
		       first->function, count > 1 ? " and others jump" : " jumps");
}

void warn_of_hazards(const struct notices *notices, const site_vec *sites)
{
	const struct site *first = sites->items[0];

	if (!first->binary || first->spec->place.kind != PLACE_FUNCTION)
		return;
	if (first->is_return && can_throw(first->binary))
		notify(notices,
		       "%s can throw exceptions, and dies if one crosses a function with a return "
		       "probe",
		       first->binary->path);
	if (!first->spec->place.has_offset)
		warn_of_loops(notices, sites);
}
