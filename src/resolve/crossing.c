#include "resolve/crossing.h"

#include "arch/flow.h"
#include "base/text.h"
#include "symbols/call_frames.h"

/* A function that can reach more than these is taken to reach anything. */
#define REACH_MAX 512

/* The C library's functions that run a program's code, or leave their caller's stack. */
static const char *const restless[] = {
	"qsort*",     "bsearch",      "*ftw*",	      "scandir*",   "glob*",
	"fts*",	      "lfind",	      "lsearch",      "tsearch",    "tfind",
	"tdelete",    "twalk*",	      "tdestroy",     "*_once",	    "*exit",
	"*context",   "libc_start_*", "dl*",	      "backtrace",  "start_thread",
	"clone*",     "raise",	      "abort",	      "sigsuspend", "pause",
	"argp_parse", "cxa_finalize", "pthread_kill", "msort_*",    "pthread_testcancel",
	NULL};

/* Common ones in which a thread is never cancelled. */
static const char *const uncancellable[] = {"mem*",    "str*", "malloc", "calloc",
					    "realloc", "free", NULL};

static const char *const switchers[] = {"swapcontext", "*jump_fcontext", "*ontop_fcontext", NULL};

struct file_facts {
	bool catches, switches, cancels;
};

struct function_facts {
	bool is_opaque; /* it calls what cannot be followed, or switches stacks itself */
	VEC(uint64_t) callees;
};

static bool is_c_library(const struct binary *binary)
{
	const char *name = file_name_of(binary->path);

	return is_short_for("libc", name) || is_short_for("libm", name) ||
	       starts_with(name, "ld-linux") || starts_with(name, "ld-musl");
}

static void **fact_slot(struct resolver *resolver, const void *owner, uint64_t address)
{
	const uint64_t key[] = {(uintptr_t)owner, address};

	return table_slot(resolver->arena, &resolver->facts, key, sizeof(key));
}

static bool has_stack_switch(struct binary *binary, const GElf_Phdr *segment)
{
	struct code code = binary_code(binary, segment->p_vaddr);
	struct instruction instruction;

	for (size_t at = 0; (at = find_stack_switch(code, at)) < code.size; at++) {
		uint64_t address = segment->p_vaddr + at;

		/* Assembly may have neither a size nor a frame, and then the bytes decide. */
		if (decode_instruction(binary_code(binary, address), address, &instruction) &&
		    instruction.switches_stacks && true)
			return true;
	}
	return false;
}

static const struct file_facts *facts_of_file(struct resolver *resolver, struct binary *binary)
{
	struct file_facts **known = (struct file_facts **)fact_slot(resolver, binary, 0), *facts;

	if (*known)
		return *known;
	facts = *known = NEW_ARRAY(resolver->arena, struct file_facts, 1);
	if (!binary->elf || is_c_library(binary))
		return facts;
	facts->catches = binary_section(binary, ".gcc_except_table", &(GElf_Shdr){0});
	vec_each(slot, binary_slots(binary)) {
		facts->switches |= slot->name && is_symbol_among(slot->name, switchers);
		facts->cancels |= same(slot->name, "pthread_cancel");
	}
	vec_each(segment, &binary->segments)
		facts->switches =
			facts->switches || (!facts->catches && has_stack_switch(binary, segment));
	return facts;
}

/* Without a traced process, a library can be in any. */
static struct file_facts facts_of_process(struct resolver *resolver, struct binary *binary)
{
	const binary_vec *mapped = files_mapped(&resolver->files);
	struct file_facts all = *facts_of_file(resolver, binary);

	vec_each(each, mapped) {
		const struct file_facts *facts = facts_of_file(resolver, *each);

		all.catches |= facts->catches;
		all.switches |= facts->switches;
		all.cancels |= facts->cancels;
	}
	all.catches |=
		binary_is_library(binary) && (!mapped->count || resolver->files.has_children);
	return all;
}

static bool is_exported_by(struct binary *library, const char *name)
{
	if (library)
		vec_each(symbol, binary_symbols(library))
			if (symbol->is_global && *symbol->name == *name && same(symbol->name, name))
				return true;
	return false;
}

/* Cancelling a thread unwinds its stack, from within any call that can block. */
static bool cancels_by_unwinding(struct file_facts process)
{
	return process.catches && process.cancels;
}

static bool is_quiet_import(struct resolver *resolver, struct binary *binary, const char *name)
{
	/* These are operator delete. */
	if (starts_with(name, "_Zdl") || starts_with(name, "_Zda"))
		return true;
	if (cancels_by_unwinding(facts_of_process(resolver, binary)) &&
	    !is_symbol_among(name, uncancellable))
		return false;
	return !is_symbol_among(name, restless) &&
	       is_exported_by(files_find(&resolver->files, "libc"), name);
}

bool is_quiet_slot(struct resolver *resolver, struct binary *binary, const struct slot *slot)
{
	bool **known = (bool **)fact_slot(resolver, slot, 0);

	if (!slot->name)
		return slot->kind == SLOT_INDIRECT;
	*known =
		*known ?: NEW(resolver->arena, bool, is_quiet_import(resolver, binary, slot->name));
	return **known;
}

static void note_transfer(struct resolver *resolver, struct binary *binary,
			  const struct instruction *transfer, struct function_facts *facts)
{
	const struct slot *slot = binary_slot_of(binary, transfer);

	if (slot && slot->kind != SLOT_OWN)
		facts->is_opaque |= !is_quiet_slot(resolver, binary, slot);
	else if (slot || !transfer->is_indirect)
		vec_push(resolver->arena, &facts->callees, slot ? slot->target : transfer->target);
	else
		facts->is_opaque |= !transfer->is_untracked;
}

static struct function_facts *facts_of_function(struct resolver *resolver, struct binary *binary,
						uint64_t address)
{
	struct function_facts **known =
		(struct function_facts **)fact_slot(resolver, binary, address);
	struct function_facts *facts = *known;
	struct extent extent = {0};
	struct instruction each;

	if (facts)
		return facts;
	facts = *known = NEW_ARRAY(resolver->arena, struct function_facts, 1);
	facts->is_opaque = !binary_function_extent(binary, address, &extent);
	for (uint64_t at = extent.start; !facts->is_opaque && at < extent.end; at += each.length) {
		facts->is_opaque = !decode_instruction(binary_code(binary, at), at, &each) ||
				   each.switches_stacks;
		if (facts->is_opaque)
			break;
		if (each.is_indirect || (each.target && !extent_holds(extent, each.target)))
			note_transfer(resolver, binary, &each, facts);
	}
	return facts;
}

static bool reaches_unknown_code(struct resolver *resolver, const struct site *site)
{
	AUTO_ARENA struct arena arena = {0};
	VEC(uint64_t) reached = {0};
	struct table is_reached = {0};

	vec_push(&arena, &reached, site->address);
	for (size_t index = 0; index < reached.count; index++) {
		const struct function_facts *facts =
			facts_of_function(resolver, site->binary, reached.items[index]);

		if (facts->is_opaque || reached.count > REACH_MAX)
			return true;
		vec_each(callee, &facts->callees) {
			void **is_known = table_slot(&arena, &is_reached, callee, sizeof(*callee));

			if (!*is_known)
				*is_known = vec_push(&arena, &reached, *callee);
		}
	}
	return false;
}

const char *crossing_hazard(struct resolver *resolver, const struct site *site)
{
	struct file_facts process = facts_of_process(resolver, site->binary);

	if (!process.catches && !process.switches)
		return NULL;
	if (is_c_library(site->binary) && !cancels_by_unwinding(process)
		    ? !is_symbol_among(site->function, restless)
		    : !reaches_unknown_code(resolver, site))
		return NULL;
	return process.catches ? "an exception could cross it"
			       : "the stack could be switched during a call";
}
