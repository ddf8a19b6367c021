/* Kernel sites that come from a vmlinux or a module's file, not from kallsyms. */
#include "resolve/sites/kernel_image.h"

#include <inttypes.h>

#include "base/text.h"
#include "dwarf/location/addresses.h"
#include "elf/symtab.h"
#include "resolve/sites/kernel_notes.h"
#include "resolve/sites/search.h"

static FALLIBLE check_instruction(const struct site *site)
{
	size_t start, end;

	if (is_instruction_start(
		    binary_code(site->target.image,
				site->target.image_address - site->target.symbol_offset),
		    site->target.symbol_offset, &start, &end))
		return NULL;
	return error_hint(error_input("%s is inside an instruction", site->label),
			  "the nearest ones start at %s+0x%zx and +0x%zx", site->target.symbol,
			  start, end);
}

struct bprobe_error *locate_image_site(struct site_search *search, struct site *site)
{
	struct binary *image = site->target.image;
	const struct symbol *symbol =
		function_symbol_at(binary_symbols(image), site->target.address);

	if (!site->target.symbol) {
		if (!symbol)
			return error_input("0x%" PRIx64 " is in no function of %s",
					   site->target.address, image->path);
		site->target.symbol = symbol->name;
		site->target.symbol_offset = site->target.address - symbol->address;
		site->target.symbol_size = symbol->size;
	}
	site->kind = SITE_KERNEL;
	site->target.module = image->kernel.module;
	site->function = site->function ?: site->target.symbol;
	site->label = arena_printf(image->arena, "%s+0x%" PRIx64, site->target.symbol,
				   site->target.symbol_offset);
	site->target.at_entry = !site->target.symbol_offset && !symbol_is_cold(site->target.symbol);
	site->match.is_optional = search->place->is_glob;
	site->target.is_deferred = image->kernel.module && !image->kernel.running_parts.count &&
				   !module_is_loaded(image->kernel.module);
	site->target.image_address = site->target.address;
	if (!binary_running_address(image, site->target.image_address, &site->target.address) &&
	    (image->kernel.module || !image->kernel.is_foreign))
		site->target.address = 0;
	if (search->place->is_return && !site->target.at_entry)
		return error_input("%s is not the entry of a function, which a return probe needs",
				   site->label);
	return check_instruction(site);
}

bool link_site(struct binary *image, struct site *site)
{
	bool is_found = site->target.address && binary_linked_address(image, site->target.address,
								      &site->target.image_address);

	/* Where the kernel hides its addresses, the name has to do. */
	vec_each(symbol, binary_symbols(image)) {
		if (is_found)
			break;
		is_found =
			symbol->kind == SYMBOL_FUNCTION && same(symbol->name, site->target.symbol);
		site->target.image_address = symbol->address + site->target.symbol_offset;
	}
	site->target.image = is_found ? image : NULL;
	return is_found;
}

void finish_image_sites(struct site_search *search, struct binary *image)
{
	note_shared_names(search, binary_symbols(image), false);
	if (search->spec && !image->kernel.is_foreign && search->found.count &&
	    search->found.items[0]->target.is_deferred)
		announce_wait(search->resolver, image->kernel.module, "");
}
