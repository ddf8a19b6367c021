/* Kernel sites that come from a vmlinux or a module's file, not from the running kernel's symbols.
 */
#include "resolve/sites/kernel_image.h"

#include <inttypes.h>

#include "base/text.h"
#include "elf/addresses.h"
#include "elf/symtab.h"
#include "resolve/sites/kernel_notes.h"
#include "resolve/sites/search.h"

static FALLIBLE check_instruction(const struct site *site)
{
	size_t start, end;

	if (is_instruction_start(
		    binary_code(site->image, site->image_address - site->symbol_offset),
		    site->symbol_offset, &start, &end))
		return NULL;
	return error_hint(error_input("%s is inside an instruction", site->label),
			  "the nearest ones start at %s+0x%zx and +0x%zx", site->symbol, start,
			  end);
}

struct bprobe_error *locate_image_site(struct site_search *search, struct site *site)
{
	struct binary *image = site->image;
	const struct symbol *symbol = function_symbol_at(binary_symbols(image), site->address);

	if (!site->symbol) {
		if (!symbol)
			return error_input("0x%" PRIx64 " is in no function of %s", site->address,
					   image->path);
		site->symbol = symbol->name;
		site->symbol_offset = site->address - symbol->address;
		site->symbol_size = symbol->size;
	}
	site->kind = SITE_KERNEL;
	site->module = image->module;
	site->function = site->function ?: site->symbol;
	site->label =
		arena_printf(image->arena, "%s+0x%" PRIx64, site->symbol, site->symbol_offset);
	site->at_entry = !site->symbol_offset && !symbol_is_cold(site->symbol);
	site->is_optional = search->place->is_glob;
	site->is_deferred =
		image->module && !image->placements.count && !module_is_loaded(image->module);
	site->image_address = site->address;
	if (!binary_running_address(image, site->image_address, &site->address) &&
	    (image->module || !image->is_foreign))
		site->address = 0;
	if (search->place->is_return && !site->at_entry)
		return error_input("%s is not the entry of a function, which a return probe needs",
				   site->label);
	return check_instruction(site);
}

bool link_site(struct binary *image, struct site *site)
{
	bool is_found =
		site->address && binary_linked_address(image, site->address, &site->image_address);

	/* Where the kernel hides its addresses, the name has to do. */
	vec_each(symbol, binary_symbols(image)) {
		if (is_found)
			break;
		is_found = symbol->kind == SYMBOL_FUNCTION && same(symbol->name, site->symbol);
		site->image_address = symbol->address + site->symbol_offset;
	}
	site->image = is_found ? image : NULL;
	return is_found;
}

void finish_image_sites(struct site_search *search, struct binary *image)
{
	note_shared_names(search, binary_symbols(image), false);
	if (search->spec && !image->is_foreign && search->found.count &&
	    search->found.items[0]->is_deferred)
		announce_wait(search->resolver, image->module, "");
}
