#include "elf/cfi.h"

#include <dwarf.h>

#include "elf/symtab.h"

/* The index of .eh_frame, in the one encoding that linkers write. */
struct frame_index {
	uint8_t version, frames_encoding, count_encoding, table_encoding;
	int32_t frames;
	uint32_t count;
};

struct index_entry {
	int32_t function, fde_address;
};

struct fde_header {
	uint32_t length, cie_distance;
	int32_t function;
	uint32_t size;
};

static bool find_fde(struct binary *binary, uint64_t address, uint64_t *fde_address,
		     uint64_t *function)
{
	uint64_t base = binary->frame_index;
	struct frame_index index;
	struct index_entry entry;
	size_t low = 0, high;

	if (!base || !binary_read(binary, base, &index, sizeof(index)) ||
	    index.count_encoding != DW_EH_PE_udata4 ||
	    index.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	for (high = index.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (!binary_read(binary, base + sizeof(index) + middle * sizeof(entry), &entry,
				 sizeof(entry)))
			return false;
		if (base + entry.function > address) {
			high = middle;
			continue;
		}
		low = middle + 1;
		*function = base + entry.function;
		*fde_address = base + entry.fde_address;
	}
	return low;
}

/* Parses the FDE itself: libdw gives the range of a CFI rule, but not that of its function. */
static bool read_fde(struct binary *binary, uint64_t address, struct fde *fde)
{
	struct fde_header start;
	uint8_t augmentation_size;

	if (!binary_read(binary, address, &start, sizeof(start)) || !start.length ||
	    !start.cie_distance ||
	    !binary_read(binary, address + sizeof(start), &augmentation_size, 1))
		return false;
	fde->extent.start = address + offsetof(struct fde_header, function) + start.function;
	fde->extent.end = fde->extent.start + start.size;
	fde->has_landing_pads = augmentation_size;
	fde->next = address + sizeof(start.length) + start.length;
	return true;
}

struct fde_index {
	VEC(struct fde) all;
};

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct fde *)left)->extent.start,
		       ((const struct fde *)right)->extent.start);
}

static int by_extent(const void *address, const void *fde)
{
	struct extent extent = ((const struct fde *)fde)->extent;

	return extent_holds(extent, *(const uint64_t *)address)
		       ? 0
		       : COMPARE(*(const uint64_t *)address, extent.start);
}

static struct fde_index *index_fdes(struct binary *binary)
{
	struct fde_index *index = NEW_ARRAY(binary->arena, struct fde_index, 1);
	GElf_Shdr header;
	uint32_t length;
	struct fde fde;

	if (!binary->elf || binary->kernel.module || !binary_section(binary, ".eh_frame", &header))
		return index;
	for (uint64_t at = header.sh_addr; at - header.sh_addr < header.sh_size &&
					   binary_read(binary, at, &length, sizeof(length));
	     at += sizeof(length) + length)
		if (read_fde(binary, at, &fde) && fde.extent.end > fde.extent.start)
			vec_push(binary->arena, &index->all, fde);
	vec_sort(&index->all, by_start);
	return index;
}

/* `gcc -static` writes no .eh_frame_hdr. libdw confirms the FDE, whose encoding is assumed. */
static bool find_without_index(struct binary *binary, uint64_t address, struct fde *fde)
{
	const struct fde_index *index = binary->cache.fdes =
		binary->cache.fdes ?: index_fdes(binary);
	const struct fde *found = index->all.count
					  ? bsearch(&address, index->all.items, index->all.count,
						    sizeof(*fde), by_extent)
					  : NULL;

	if (!found || binary_unwind_rule(binary, found->extent.start)->kind == UNWIND_UNDESCRIBED)
		return false;
	*fde = *found;
	return true;
}

bool binary_fde_at(struct binary *binary, uint64_t address, struct fde *fde)
{
	uint64_t fde_address = 0, function = 0;

	if (!binary->frame_index)
		return find_without_index(binary, address, fde);
	return find_fde(binary, address, &fde_address, &function) &&
	       read_fde(binary, fde_address, fde) && fde->extent.start == function &&
	       extent_holds(fde->extent, address);
}

bool binary_function_extent(struct binary *binary, uint64_t address, struct extent *extent)
{
	const struct symbol *symbol = function_symbol_at(binary_symbols(binary), address);
	struct fde fde;

	if (symbol && symbol->size) {
		*extent = (struct extent){.start = symbol->address,
					  .end = symbol->address + symbol->size};
		return true;
	}
	if (!binary_fde_at(binary, address, &fde))
		return false;
	*extent = fde.extent;
	return true;
}

/* GCC writes the FDE of a cold part right after that of its function. */
bool binary_cold_part(struct binary *binary, uint64_t function, struct extent *part)
{
	struct fde own, next, indexed;

	if (!binary_fde_at(binary, function, &own) || !read_fde(binary, own.next, &next) ||
	    !binary_fde_at(binary, next.extent.start, &indexed) || indexed.next != next.next ||
	    next.extent.start > function)
		return false;
	*part = next.extent;
	return binary_has_frame(binary, part->start);
}

static void end_frames(void *frames)
{
	dwarf_cfi_end(frames);
}

static Dwarf_Frame *frame_at(struct binary *binary, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!binary->cache.frames && (binary->cache.frames = dwarf_getcfi_elf(binary->elf)))
		arena_defer(binary->arena, end_frames, binary->cache.frames);
	return dwarf_cfi_addrframe(binary->cache.frames, address, &frame) ? NULL : frame;
}

/* Reads a rule of the form: a register or the CFA, plus a constant, perhaps dereferenced. */
static bool read_cfi_rule(const Dwarf_Op *operation, size_t count, bool is_place,
			  struct cfi_rule *cfi_rule)
{
	const Dwarf_Op *end = operation + count;
	uint64_t base = FROM_CFA, offset = 0;

	/* libdw puts DW_OP_call_frame_cfa before every expression. */
	operation += count && operation->atom == DW_OP_call_frame_cfa;
	if (operation < end && operation->atom == DW_OP_regx) {
		base = operation++->number;
		is_place = false;
	} else if (operation < end && operation->atom == DW_OP_bregx) {
		base = operation->number;
		offset = operation++->number2;
	} else if (operation < end && operation->atom >= DW_OP_breg0 &&
		   operation->atom < DW_OP_breg0 + DWARF_REGISTER_COUNT) {
		base = operation->atom - DW_OP_breg0;
		offset = operation++->number;
	} else if (operation < end && operation->atom == DW_OP_plus_uconst) {
		offset = operation++->number;
	}
	if (operation < end && operation->atom == (is_place ? DW_OP_stack_value : DW_OP_deref)) {
		is_place = !is_place;
		operation++;
	}
	*cfi_rule = (struct cfi_rule){.number = cfi_rule->number,
				      .base = base,
				      .is_loaded = is_place,
				      .offset = (int32_t)offset};
	return operation == end && base <= FROM_CFA;
}

static void read_rule(Dwarf_Frame *frame, struct unwind_rule *rule)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	rule->kind = UNWIND_TOO_INVOLVED;
	dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
	if (dwarf_frame_cfa(frame, &operations, &count) ||
	    !read_cfi_rule(operations, count, false, &rule->cfa) || rule->cfa.base == FROM_CFA)
		return;
	for (uint8_t number = 0; number < DWARF_REGISTER_COUNT; number++) {
		struct cfi_rule *saved = &rule->saved[rule->count];

		saved->number = number;
		if (dwarf_frame_register(frame, number, room, &operations, &count) ||
		    (count && !read_cfi_rule(operations, count, true, saved)))
			return;
		rule->count += count > 0;
	}
	/* The last register is the return address. */
	rule->kind = count ? UNWIND_BY_RULE : UNWIND_OUTERMOST;
}

const struct unwind_rule *binary_unwind_rule(struct binary *binary, uint64_t address)
{
	void **known =
		table_slot(binary->arena, &binary->cache.unwind_rules, &address, sizeof(address));
	AUTO_FREE Dwarf_Frame *frame = *known ? NULL : frame_at(binary, address);
	union {
		struct unwind_rule rule;
		char room[sizeof(struct unwind_rule) +
			  DWARF_REGISTER_COUNT * sizeof(struct cfi_rule)];
	} read;

	if (*known)
		return *known;
	memset(&read, 0, sizeof(read));
	if (frame)
		read_rule(frame, &read.rule);
	return *known = arena_copy(binary->arena, &read,
				   sizeof(read.rule) + read.rule.count * sizeof(struct cfi_rule));
}

const struct unwind_rule *binary_intact_unwind_rule(struct binary *binary, uint64_t address)
{
	const struct unwind_rule *rule =
		table_get(&binary->cache.unwind_rules, &address, sizeof(address));

	if (rule || !contents_are_intact(binary->contents))
		return rule;
	rule = binary_unwind_rule(binary, address);
	if (contents_are_intact(binary->contents))
		return rule;
	*table_slot(binary->arena, &binary->cache.unwind_rules, &address, sizeof(address)) = NULL;
	return NULL;
}

bool binary_return_offset(struct binary *binary, uint64_t address, uint64_t *offset)
{
	const struct unwind_rule *rule = binary_unwind_rule(binary, address);

	if (!IS_ONE_OF(rule->kind, UNWIND_OUTERMOST, UNWIND_BY_RULE) || rule->cfa.is_loaded ||
	    register_by_dwarf_number(rule->cfa.base) != REGISTER_SP)
		return false;
	*offset = rule->cfa.offset - RETURN_ADDRESS_SIZE;
	return true;
}

bool binary_has_frame(struct binary *binary, uint64_t address)
{
	uint64_t offset;

	if (binary_return_offset(binary, address, &offset))
		return offset;
	return binary_unwind_rule(binary, address)->kind != UNWIND_UNDESCRIBED;
}
