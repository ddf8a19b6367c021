/* Decoding a whole file takes too long, so every byte is tried as an opcode. */
#include "elf/references.h"

#include <sys/param.h>

#include "elf/got.h"

struct references {
	struct buffer sorted;
	struct extent code, got;
};

static void widen(struct extent *extent, uint64_t start, uint64_t end)
{
	*extent = (struct extent){.start = extent->end ? MIN(extent->start, start) : start,
				  .end = MAX(extent->end, end)};
}

static void add(struct references *all, uint64_t target, uint64_t source, bool is_transfer)
{
	struct reference reference = {
		.target = target, .source = source, .is_transfer = is_transfer};

	put_bytes(&all->sorted, &reference, sizeof(reference));
}

/* A program that is linked at a fixed address can have addresses as immediate operands. */
static void read_code(struct references *all, struct code code, uint64_t at, bool is_fixed)
{
	for (; code.size >= sizeof(uint32_t); at++, code.bytes++, code.size--) {
		bool is_transfer;
		uint64_t target = possible_reference(code, at, &is_transfer);
		uint32_t immediate;

		if (extent_holds(all->code, target) || extent_holds(all->got, target))
			add(all, target, at, is_transfer);
		memcpy(&immediate, code.bytes, sizeof(immediate));
		if (is_fixed && extent_holds(all->code, immediate))
			add(all, immediate, at, false);
	}
}

/* The addends of relocations are among these words. A symbol's own entry is no use of it. */
static void read_data(struct references *all, struct binary *binary, const GElf_Phdr *segment)
{
	GElf_Shdr symbols = {0};
	uint64_t word;

	if (!binary_section(binary, ".dynsym", &symbols))
		symbols.sh_size = 0;
	for (uint64_t at = roundup(segment->p_vaddr, WORD_SIZE);
	     at < segment->p_vaddr + segment->p_filesz &&
	     binary_read(binary, at, &word, sizeof(word));
	     at += WORD_SIZE)
		if (extent_holds(all->code, word) && at - symbols.sh_addr >= symbols.sh_size)
			add(all, word, at, false);
}

static int by_target(const void *left_pointer, const void *right_pointer)
{
	const struct reference *left = left_pointer, *right = right_pointer;

	return COMPARE(left->target, right->target) ?: COMPARE(left->source, right->source);
}

static void release(void *all)
{
	buffer_release(&((struct references *)all)->sorted);
}

static const struct references *read_references(struct binary *binary)
{
	struct references *all = NEW_ARRAY(binary->arena, struct references, 1);

	arena_defer(binary->arena, release, all);
	vec_each(segment, &binary->segments)
		if (segment->p_flags & PF_X)
			widen(&all->code, segment->p_vaddr, segment->p_vaddr + segment->p_filesz);
	vec_each(slot, binary_got(binary))
		widen(&all->got, slot->address, slot->address + WORD_SIZE);
	vec_each(segment, &binary->segments) {
		read_code(all, binary_code(binary, segment->p_vaddr), segment->p_vaddr,
			  binary->header.e_type == ET_EXEC);
		read_data(all, binary, segment);
	}
	if (all->sorted.length)
		qsort(all->sorted.bytes, all->sorted.length / sizeof(struct reference),
		      sizeof(struct reference), by_target);
	return binary->cache.references = all;
}

reference_vec binary_references_to(struct binary *binary, struct extent targets)
{
	const struct references *all = binary->cache.references ?: read_references(binary);
	const struct reference *items = (const void *)all->sorted.bytes;
	size_t count = all->sorted.length / sizeof(*items), low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (items[middle].target < targets.start)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < count && items[high].target < targets.end)
		high++;
	return (reference_vec){.items = high > low ? items + low : NULL, .count = high - low};
}
