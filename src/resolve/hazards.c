#include "resolve/hazards.h"

#include "arch/flow.h"
#include "base/text.h"
#include "resolve/crossing.h"
#include "resolve/exits.h"
#include "symbols/call_frames.h"
#include "symbols/go.h"

/* These return twice, or somewhere else. */
static const char *const change_their_return[] = {
	"setjmp",	 "sigsetjmp",	 "getcontext",	    "swapcontext",
	"mcount",	 "fentry__",	 "cxa_throw",	    "cxa_rethrow",
	"Unwind_*",	 "restore_rt",	 "start_context",   "dl_runtime_*",
	"dl_start_user", "pthread_exit", "pthread_unwind*", NULL};

/* A uretprobe puts a trampoline's address where these look for their caller's. */
static const char *const look_at_their_caller[] = {
	"dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", "backtrace", NULL};

/* Aliases follow the symbol that names their address. */
static bool has_alias_among(const struct site *site, const char *const *globs)
{
	const symbol_vec *symbols = binary_symbols(site->binary);
	const struct symbol *alias = symbol_at(symbols, site->address);

	for (; alias && alias < symbols->items + symbols->count && alias->address == site->address;
	     alias++)
		if (is_symbol_among(alias->name, globs))
			return true;
	return false;
}

/* What a uretprobe would do to the program for certain, or NULL. */
static const char *certain_harm(const struct site *site)
{
	if (binary_is_go(site->binary))
		return "Go moves its stacks";
	return has_alias_among(site, look_at_their_caller) ? "it uses its own return address"
							   : NULL;
}

static bool loads_return_address(struct binary *binary, const struct instruction *load)
{
	const struct unwind_rule *rule;

	if (!load->writes || load->stores ||
	    (load->base != REGISTER_SP &&
	     (load->base != REGISTER_BP || load->offset != RETURN_ADDRESS_SIZE)))
		return false;
	rule = binary_unwind_rule(binary, load->address);
	return rule->kind == UNWIND_BY_RULE && !rule->frame_address.is_loaded &&
	       register_by_dwarf_number(rule->frame_address.base) == load->base &&
	       rule->frame_address.offset - RETURN_ADDRESS_SIZE == load->offset;
}

/* After a jump, the callee's return address is this function's. backtrace reads all of them. */
static bool shows_return_address(const struct site *site, const struct instruction *transfer)
{
	bool may_leave =
		transfer->is_indirect ||
		(transfer->target && transfer->target - site->address >= site->symbol_size);
	const struct slot *slot = may_leave ? binary_slot_of(site->binary, transfer) : NULL;

	for (const char *const *name = look_at_their_caller; slot && *name; name++)
		if (same(slot->name, *name))
			return transfer->flow != FLOW_CALL || same(*name, "backtrace");
	return false;
}

static const char *caller_hazard(const struct site *site)
{
	struct instruction each;

	for (uint64_t at = site->address;
	     at < site->address + site->symbol_size &&
	     decode_instruction(binary_code(site->binary, at), at, &each);
	     at += each.length)
		if (loads_return_address(site->binary, &each) || shows_return_address(site, &each))
			return "it uses its own return address";
	return NULL;
}

static FALLIBLE probe_exits(struct resolver *resolver, struct site *site, const char *hazard)
{
	AUTO_ERROR struct bprobe_error *reason = find_exits(resolver, site);

	if (!reason)
		return NULL;
	if (!hazard)
		return error_input("the returns of %s cannot be probed: %s", site->function,
				   reason->message);
	return error_input("the returns of %s cannot be probed: %s; and a uretprobe is not safe, "
			   "since %s",
			   site->function, reason->message, hazard);
}

struct bprobe_error *make_return_harmless(struct resolver *resolver, struct site *site)
{
	const char *hazard = certain_harm(site);

	if (site->address == site->binary->header.e_entry ||
	    (site->symbol && symbol_is_cold(site->symbol)))
		return error_input("%s is never called, so it never returns", site->function);
	if (has_alias_among(site, change_their_return))
		return error_input(
			"%s uses its own return address, which a return probe would replace",
			site->function);
	if (hazard && resolver->via & VIA_URETPROBE)
		return error_input("a uretprobe on %s would harm the program, since %s",
				   site->function, hazard);
	site->in_goroutine = has_go_registers(site->binary, site->address);
	if (!site->in_goroutine && is_go_code(site->binary, site->address))
		return error_input(
			"the calls of %s cannot be told apart: it is in assembly, or was "
			"built by a Go before 1.17",
			site->function);
	if (!hazard && !(resolver->via & (VIA_RET | VIA_URETPROBE)))
		hazard = crossing_hazard(resolver, site) ?: caller_hazard(site);
	return hazard || resolver->via & VIA_RET ? probe_exits(resolver, site, hazard) : NULL;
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
		if ((*site)->at_entry && !is_go_code((*site)->binary, (*site)->address) &&
		    !((*site)->point && (*site)->point->is_inlined) && loops_to_entry(*site)) {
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

static bool has_blind_exit(const struct site *site)
{
	vec_each(exit, &site->exits)
		if (exit->kind == EXIT_BLIND_JUMP && !exit->test)
			return true;
	return false;
}

static void warn_of_jumps(const struct notices *notices, const site_vec *sites)
{
	vec_each(site, sites) {
		if (!has_blind_exit(*site))
			continue;
		notify(notices,
		       "%s can end by jumping into another file; such a call counts, but its "
		       "result "
		       "and its latency are unavailable",
		       (*site)->function);
		return;
	}
}

static void warn_of_unchecked(const struct notices *notices, const site_vec *sites)
{
	vec_each(site, sites) {
		if (!(*site)->is_unchecked)
			continue;
		notify(notices,
		       "cannot check that %s starts an instruction, since no symbol or unwind entry "
		       "leads there; if it does not, the probe will corrupt the program",
		       (*site)->label);
		return;
	}
}

void warn_of_hazards(const struct notices *notices, const site_vec *sites)
{
	const struct site *first = sites->items[0];

	warn_of_unchecked(notices, sites);
	if (!first->binary || first->spec->place.kind != PLACE_FUNCTION)
		return;
	warn_of_jumps(notices, sites);
	if (!first->spec->place.has_offset)
		warn_of_loops(notices, sites);
}
