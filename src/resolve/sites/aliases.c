#include "resolve/sites/aliases.h"

#include "arch/flow.h"
#include "base/text.h"
#include "elf/cfi.h"
#include "elf/symtab.h"
#include "process/ifunc.h"
#include "resolve/sites/locate.h"
#include "resolve/sites/search.h"

static FALLIBLE add_implementation(struct site_search *search, struct binary *binary,
				   const struct symbol *indirect, uint64_t address)
{
	struct site site = {.function = source_name(search->resolver->arena, indirect->name),
			    .target.address = address};
	struct extent extent;

	if (!function_symbol_at(binary_symbols(binary), address) &&
	    binary_function_extent(binary, address, &extent)) {
		site.target.symbol = indirect->name;
		site.target.symbol_size = extent.end - extent.start;
	}
	TRY(locate_file_site(search, binary, &site));
	add_site(search, &site);
	return NULL;
}

static bool have_common_code(const struct implementations *left,
			     const struct implementations *right)
{
	vec_each(one, &left->addresses)
		vec_each(other, &right->addresses)
			if (*one == *other)
				return true;
	return false;
}

/* Only another resolver is another function; the same one is an alias. */
static void report_sharers(struct site_search *search, struct binary *binary,
			   const struct symbol *indirect, const struct implementations *own)
{
	AUTO_BUFFER struct buffer certain = {0}, possible = {0};
	uint64_t last = indirect->address;

	vec_each(other, binary_symbols(binary)) {
		struct implementations found;
		struct buffer *names;

		if (other->kind != SYMBOL_IFUNC || other->address == indirect->address ||
		    other->address == last || !other->is_global)
			continue;
		found = find_implementations(&search->resolver->files, binary, other);
		if (!have_common_code(own, &found))
			continue;
		last = other->address;
		names = own->are_candidates || found.are_candidates ? &possible : &certain;
		put_separator(names, ", ");
		put_text(names, other->name);
	}
	if (certain.length)
		notify(search->resolver->notices,
		       "%s shares its code with %s, whose calls count too", indirect->name,
		       buffer_text(&certain));
	if (possible.length)
		notify(search->resolver->notices,
		       "%s can share its code with %s, whose calls then count too", indirect->name,
		       buffer_text(&possible));
}

struct bprobe_error *add_ifunc(struct site_search *search, struct binary *binary,
			       const struct symbol *indirect)
{
	struct implementations found =
		find_implementations(&search->resolver->files, binary, indirect);

	if (search->place->has_offset)
		return error_input(
			"%s is an IFUNC, which picks its code as a process starts, so it "
			"takes no offset",
			indirect->name);
	if (!found.addresses.count)
		return error_input(found.is_elsewhere
					   ? "%s runs in the kernel's vDSO, which cannot be probed"
					   : "%s is an IFUNC, and what it picks cannot be told",
				   indirect->name);
	vec_each(address, &found.addresses)
		TRY(add_implementation(search, binary, indirect, *address));
	if (!search->place->is_glob && !search->is_listing)
		report_sharers(search, binary, indirect, &found);
	return NULL;
}

static bool is_variant_of(struct arena *arena, const struct symbol *symbol,
			  const struct symbol *other)
{
	if (symbol->is_old_version)
		return same(symbol->name, other->name);
	/* The symbols of a constructor's variants differ in one digit. */
	return is_mangled(other->name) && strlen(symbol->name) == strlen(other->name) &&
	       same(source_signature(arena, symbol->name), source_signature(arena, other->name));
}

bool forwards_to_variant(struct binary *binary, const struct symbol *symbol)
{
	AUTO_ARENA struct arena arena = {0};
	struct instruction each;

	if (!symbol->is_old_version && !is_constructor_or_destructor(symbol->name))
		return false;
	for (uint64_t at = symbol->address; at < symbol->address + symbol->size &&
					    decode_instruction(binary_code(binary, at), at, &each);
	     at += each.length) {
		const symbol_vec *symbols = binary_symbols(binary);
		const struct symbol *other =
			each.target == symbol->address ? NULL : symbol_at(symbols, each.target);

		for (; other && other < symbols->items + symbols->count &&
		       other->address == each.target;
		     other++)
			if (is_variant_of(&arena, symbol, other))
				return true;
	}
	return false;
}
