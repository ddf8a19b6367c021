#include "elf/frameless.h"

#include <sys/param.h>

#include "arch/flow.h"
#include "base/text.h"
#include "elf/pclntab.h"
#include "elf/symtab.h"

/* Enough for a vDSO, and little enough to follow its code at each question. */
#define FOLLOWED_FILE_SIZE_MAX (64 << 10)
#define FRAME_REGISTERS                                                                            \
	(REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FRAME_POINTER) |                        \
	 (HAS_LINK_REGISTER ? REGISTER_BIT(REGISTER_LINK) : 0))

struct search {
	struct arena *arena;
	struct extent within;
	extent_vec found;
};

static void add(struct search *search, struct extent code)
{
	code = (struct extent){.start = MAX(code.start, search->within.start),
			       .end = MIN(code.end, search->within.end)};
	if (code.start < code.end)
		vec_push(search->arena, &search->found, code);
}

static void add_if_frameless(void *search, const struct go_frame *frame)
{
	if (!frame->size)
		add(search, frame->code);
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct extent *)left)->start, ((const struct extent *)right)->start);
}

/* The rest of an entry, and the first entry of .plt, run only to bind a function lazily. */
static void add_plt(struct search *search, const GElf_Shdr *header, bool has_resolver)
{
	uint64_t end = MIN(header->sh_addr + header->sh_size, search->within.end);

	for (uint64_t entry = header->sh_addr + (has_resolver ? PLT_ENTRY_SIZE : 0); entry < end;
	     entry += PLT_ENTRY_SIZE)
		add(search,
		    (struct extent){.start = entry, .end = entry + PLT_JUMP_OFFSET_MAX + 1});
}

/* What runs from each exported function's entry until the first change to a frame's registers. */
static void add_function_starts(struct search *search, struct binary *binary)
{
	AUTO_ARENA struct arena arena = {0};
	VEC(uint64_t) pending = {0};
	struct table seen = {0};

	vec_each(symbol, binary_exports(binary))
		if (symbol->kind == SYMBOL_FUNCTION)
			vec_push(&arena, &pending, symbol->address);
	while (pending.count) {
		uint64_t address = pending.items[--pending.count];
		void **is_seen = table_slot(&arena, &seen, &address, sizeof(address));
		struct instruction each;

		if (*is_seen || !decode_instruction(binary_code(binary, address), address, &each))
			continue;
		*is_seen = binary;
		add(search, (struct extent){.start = address, .end = address + each.length});
		if (each.writes & FRAME_REGISTERS && each.flow != FLOW_CALL && !each.only_signs)
			continue;
		if (each.target && !each.is_indirect)
			vec_push(&arena, &pending, each.target);
		if (each.falls_through && each.flow != FLOW_CALL)
			vec_push(&arena, &pending, address + each.length);
	}
}

extent_vec binary_frameless_code(struct arena *arena, struct binary *binary, struct extent within)
{
	static const char *const sections[] = {".plt", ".plt.sec", ".iplt"};
	struct search search = {.arena = arena, .within = within};
	GElf_Shdr header;

	for (size_t index = 0; index < COUNT_OF(sections); index++)
		if (binary_section(binary, sections[index], &header) &&
		    header.sh_size <= (uint64_t)binary->status.st_size)
			add_plt(&search, &header, !index);
	if (binary->status.st_size <= FOLLOWED_FILE_SIZE_MAX &&
	    !binary_section(binary, ".eh_frame", &header))
		add_function_starts(&search, binary);
	visit_go_frames(binary, within, add_if_frameless, &search);
	vec_sort(&search.found, by_start);
	return search.found;
}
