#include "resolve/expr/globals.h"

#include <inttypes.h>

#include "base/text.h"
#include "dwarf/location/addresses.h"
#include "dwarf/statics.h"
#include "elf/got.h"
#include "elf/symtab.h"
#include "elf/tls.h"
#include "process/mapped_files.h"
#include "resolve/resolver.h"

/* The library's code may know the variable by an alias, as glibc knows environ as __environ. */
static const struct got_entry *got_entry_for(struct binary *library, uint64_t address)
{
	vec_each(alias, binary_exports(library))
		if (alias->address == address)
			vec_each(slot, binary_got(library))
				if (slot->kind == GOT_GLOBAL && same(slot->name, alias->name))
					return slot;
	return NULL;
}

static const struct symbol *export_holding(struct binary *library, uint64_t address)
{
	vec_each(symbol, binary_exports(library))
		if (symbol->kind == SYMBOL_DATA && address - symbol->address < symbol->size)
			return symbol;
	return NULL;
}

/* The program that has its own copy of the variable, by a copy relocation or a definition. */
static const struct binary *program_with_copy(struct files *files, struct binary *library,
					      const char *name)
{
	vec_each(file, files_beside(files, library))
		if (!binary_is_library(*file))
			vec_each(symbol, binary_exports(*file))
				if (symbol->kind == SYMBOL_DATA && same(symbol->name, name))
					return *file;
	return NULL;
}

const struct binary *program_taking_over(struct resolver *resolver, struct binary *library,
					 uint64_t address)
{
	const struct symbol *symbol =
		binary_is_library(library) ? export_holding(library, address) : NULL;

	return symbol && !binary_binds_to_itself(library, symbol->name)
		       ? program_with_copy(&resolver->files, library, symbol->name)
		       : NULL;
}

/* Without an entry in the GOT, nothing in the library leads to the program's copy. */
const struct expr *address_in_use(struct resolver *resolver, const struct site *site,
				  const struct expr *address)
{
	struct arena *arena = resolver->arena;
	struct binary *library = site->target.binary;
	uint64_t offset;
	const struct expr *base = expr_split_offset(address, &offset);
	const struct binary *program;
	const struct symbol *symbol;
	const struct got_entry *slot;
	const char *name;

	/* A watchpoint that is still being looked for needs the library's own address. */
	if (!library || (is_sampled(site) && !site->spec) || !base || base->kind != EXPR_ADDRESS ||
	    !binary_is_library(library) ||
	    !(symbol = export_holding(library, base->number + offset)))
		return address;
	if ((slot = got_entry_for(library, symbol->address)))
		return expr_offset(arena,
				   expr_load(arena, expr_address(arena, slot->address, NULL),
					     WORD_SIZE, SPACE_BY_ADDRESS),
				   base->number + offset - symbol->address);
	program = program_with_copy(&resolver->files, library, symbol->name);
	name = source_name(arena, symbol->name);
	if (!program) {
		if (!holds_file(files_mapped(&resolver->files), library) &&
		    !binary_binds_to_itself(library, symbol->name))
			notify_once(
				resolver,
				"%s is read in %s, where it is stale if a program has a copy of "
				"its own",
				name, library->path);
		return address;
	}
	if (binary_binds_to_itself(library, symbol->name)) {
		notify_once(resolver,
			    "%s is that of %s, whose code uses it; %s has a copy of its own, which "
			    "can differ",
			    name, library->path, program->path);
		return address;
	}
	notify_once(
		resolver,
		"%s is unavailable in %s: the one in use is a copy in %s, so read it at a probe "
		"there",
		name, library->path, program->path);
	return expr_unavailable(arena, "the program has taken it over");
}

static void report_choice(struct resolver *resolver, const struct site *site,
			  const symbol_refs *candidates, const struct symbol *taken)
{
	AUTO_BUFFER struct buffer others = {0};

	vec_each(each, candidates) {
		if (*each == taken)
			continue;
		put_separator(&others, ", ");
		put_hex(&others, (*each)->address);
	}
	notify_once(resolver,
		    "%s has %zu variables named %s; @%s is the one at 0x%" PRIx64 ", not at %s",
		    site->target.binary->path, candidates->count, taken->name, taken->name,
		    taken->address, buffer_text(&others));
}

const struct expr *site_global_address(struct resolver *resolver, const struct site *site,
				       const char *name)
{
	struct binary *binary = site->target.binary;
	symbol_refs candidates = variables_named(resolver->arena, binary, name);
	const struct symbol *taken = NULL;
	const struct expr *address;

	if (candidates.count > 1) {
		taken = variable_seen_from(binary, site->target.address, &candidates);
		vec_each(each, &candidates)
			taken = taken ?: (*each)->is_global ? *each : NULL;
		taken = taken ?: candidates.items[0];
		report_choice(resolver, site, &candidates, taken);
	}
	if (taken && !taken->is_global)
		return expr_address(resolver->arena, taken->address, taken->name);
	if (!candidates.count && (taken = binary_thread_symbol(binary, name)))
		return binary_tls_address(binary, taken->address);
	address = binary_global_address(binary, name);
	return address ? address_in_use(resolver, site, address) : NULL;
}
