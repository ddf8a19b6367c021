/* Where a site in a program or a library is, and whether a probe there is safe. */
#include "resolve/sites.h"

#include <inttypes.h>

#include "base/text.h"
#include "resolve/hazards.h"
#include "resolve/placement.h"

static FALLIBLE check_instruction(const struct site *site)
{
	struct code code = binary_code(site->binary, site->address + site->moved.bytes);
	const char *obstacle;
	size_t start, end;

	if (!code.size)
		return error_input("this is not in the code of %s", site->binary->path);
	if (site->symbol_offset &&
	    !is_instruction_start(binary_code(site->binary, site->address - site->symbol_offset),
				  site->symbol_offset, &start, &end))
		return error_hint(error_input("%s is inside an instruction; a probe there would "
					      "corrupt the program",
					      site->label),
				  "the nearest ones start at %s+0x%zx and +0x%zx", site->symbol,
				  start, end);
	obstacle = uprobe_obstacle(code);
	return obstacle ? error_input("%s cannot be probed: %s", site->label, obstacle) : NULL;
}

/* A return probe replaces the word on top of the stack, which had better be a return address. */
static FALLIBLE check_return(struct resolver *resolver, struct site *site)
{
	if (site->symbol && !site->at_entry)
		return error_input("%s is not the entry of a function, which a return probe needs",
				   site->label);
	return make_return_harmless(resolver, site);
}

static void name_site(struct arena *arena, struct site *site)
{
	const struct symbol *symbol =
		function_symbol_at(binary_symbols(site->binary), site->address);

	if (!site->symbol && symbol) {
		site->symbol = symbol->name;
		site->symbol_offset = site->address - symbol->address;
		site->symbol_size = symbol->size;
	}
	site->at_entry = site->symbol && !site->symbol_offset && !symbol_is_cold(site->symbol);
	site->label =
		site->symbol
			? arena_printf(arena, "%s+0x%" PRIx64,
				       source_signature(arena, site->symbol), site->symbol_offset)
			: arena_printf(arena, "%s:0x%" PRIx64, file_name_of(site->binary->path),
				       site->file_offset);
	site->function =
		site->function ?: (site->symbol ? source_name(arena, site->symbol) : site->label);
}

struct bprobe_error *locate_user_site(struct site_search *search, struct site *site)
{
	const struct place *place = search->place;

	site->kind = SITE_USER;
	site->is_optional = place->is_glob;
	if (!binary_offset_of(site->binary, site->address, &site->file_offset))
		return error_input("%s holds no code for it", site->binary->path);
	name_site(search->resolver->arena, site);
	/* An offset is taken at its word, unless a return would be paired with two entries. */
	if (site->at_entry && !site->usdt &&
	    (place->is_return || (place->kind != PLACE_ADDRESS && !place->has_offset)))
		place_safely(site);
	TRY(check_instruction(site));
	return place->is_return ? check_return(search->resolver, site) : NULL;
}

static FALLIBLE check_semaphore(const struct binary *binary, uint64_t offset)
{
	vec_each(segment, &binary->segments)
		if (offset - segment->p_offset < segment->p_filesz && segment->p_flags & PF_W &&
		    offset % 2 == 0)
			return NULL;
	return error_input("a semaphore is at an even offset in the writable data of %s",
			   binary->path);
}

struct bprobe_error *find_offset_site(struct site_search *search, struct binary *binary)
{
	const struct place *place = search->place;
	struct site site = {.binary = binary, .semaphore_offset = place->semaphore};

	if (!binary->elf)
		return binary_require_elf(binary);
	if (!binary_address_of(binary, place->number, &site.address))
		return error_input("this offset is not in the code of %s", binary->path);
	if (place->semaphore)
		TRY(check_semaphore(binary, place->semaphore));
	TRY(locate_user_site(search, &site));
	/* Without symbols, the user's word is all there is. */
	site.at_entry |= !site.symbol;
	add_site(search, &site);
	return NULL;
}
