#include "resolve/sites/user.h"

#include <inttypes.h>

#include "base/text.h"
#include "elf/disassembly.h"
#include "elf/got.h"
#include "elf/symtab.h"
#include "resolve/place/hazards.h"
#include "resolve/place/placement.h"
#include "resolve/sites/search.h"

NEVER_NULL static FALLIBLE inside_instruction(const struct site *site, struct extent instruction)
{
	struct bprobe_error *error =
		error_input("%s is inside an instruction; a probe there would corrupt the program",
			    site->label);
	uint64_t base = site->address - (site->symbol ? site->symbol_offset : site->file_offset);

	if (!site->symbol || instruction.start < base)
		return error_hint(error,
				  "the nearest ones start at offsets 0x%" PRIx64 " and 0x%" PRIx64,
				  instruction.start - site->address + site->file_offset,
				  instruction.end - site->address + site->file_offset);
	return error_hint(error, "the nearest ones start at %s+0x%" PRIx64 " and +0x%" PRIx64,
			  site->symbol, instruction.start - base, instruction.end - base);
}

static FALLIBLE check_instruction(struct site *site)
{
	struct code code = binary_code(site->binary, site->address + site->moved.bytes);
	struct extent instruction;
	const char *obstacle;
	enum boundary boundary;

	if (!code.size)
		return error_input("this is not in the code of %s", site->binary->path);
	boundary = binary_boundary_at(site->binary, site->address, &instruction);
	if (boundary == BOUNDARY_INSIDE)
		return inside_instruction(site, instruction);
	/* The assembler itself wrote down where these are. */
	site->is_unchecked = boundary == BOUNDARY_UNKNOWN && !site->usdt;
	obstacle = uprobe_obstacle(code);
	return obstacle ? error_input("%s cannot be probed: %s", site->label, obstacle) : NULL;
}

static bool starts_function(struct binary *binary, uint64_t address)
{
	struct extent function;

	return binary_code(binary, address).size &&
	       binary_function_extent(binary, address, &function) && function.start == address;
}

/* Where the file has no symbol. One FDE covers all the entries of the PLT. */
static bool may_be_entry(const struct site *site)
{
	return binary_got_entry_behind(site->binary, site->address) ||
	       !binary_has_frame(site->binary, site->address);
}

static FALLIBLE check_return(struct site_search *search, struct site *site)
{
	if (site->symbol ? !site->at_entry : !may_be_entry(site))
		return error_input("%s is not the entry of a function, which a return probe needs",
				   site->label);
	return make_return_harmless(search, site);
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
	return place->is_return ? check_return(search, site) : NULL;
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

/* nm and objdump print addresses, and in many files those differ from the offsets. */
static bool is_function_address(struct binary *binary, uint64_t number, uint64_t *offset)
{
	return starts_function(binary, number) && binary_offset_of(binary, number, offset) &&
	       *offset != number;
}

static FALLIBLE offer_offset(struct bprobe_error *error, struct binary *binary, uint64_t number)
{
	struct extent instruction;
	uint64_t offset;

	if (!binary_code(binary, number).size || !binary_offset_of(binary, number, &offset) ||
	    offset == number || binary_boundary_at(binary, number, &instruction) != BOUNDARY_PROVEN)
		return error;
	return error_hint(error,
			  "a place is an offset in the file; if 0x%" PRIx64
			  " is an address, give offset 0x%" PRIx64,
			  number, offset);
}

static FALLIBLE locate_offset(struct site_search *search, struct site *site)
{
	if (!binary_address_of(site->binary, search->place->number, &site->address))
		return error_input("this offset is not in the code of %s", site->binary->path);
	return locate_user_site(search, site);
}

struct bprobe_error *find_offset_site(struct site_search *search, struct binary *binary)
{
	const struct place *place = search->place;
	struct site site = {.binary = binary, .semaphore_offset = place->semaphore};
	struct bprobe_error *error;
	uint64_t offset;

	if (!binary->elf)
		return binary_require_elf(binary);
	if (place->semaphore)
		TRY(check_semaphore(binary, place->semaphore));
	error = locate_offset(search, &site);
	if (error)
		return offer_offset(error, binary, place->number);
	if (!starts_function(binary, site.address) &&
	    is_function_address(binary, place->number, &offset))
		notify(search->resolver->notices,
		       "0x%" PRIx64 " is taken as an offset in the file, where no function starts; "
		       "the function with that address is at offset 0x%" PRIx64,
		       place->number, offset);
	/* Without symbols, the user's word is all there is. */
	site.at_entry |= !site.symbol;
	add_site(search, &site);
	return NULL;
}
