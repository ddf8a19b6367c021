#include "elf/frameless.h"

#include <sys/param.h>

#include "base/text.h"
#include "elf/pclntab.h"

struct search {
	struct arena *arena;
	struct extent within;
	extent_vec found;
};

static void add(void *context, struct extent code)
{
	struct search *search = context;

	code = (struct extent){.start = MAX(code.start, search->within.start),
			       .end = MIN(code.end, search->within.end)};
	if (code.start < code.end)
		vec_push(search->arena, &search->found, code);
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

extent_vec binary_frameless_code(struct arena *arena, struct binary *binary, struct extent within)
{
	static const char *const sections[] = {".plt", ".plt.sec", ".iplt"};
	struct search search = {.arena = arena, .within = within};
	GElf_Shdr header;

	for (size_t index = 0; index < COUNT_OF(sections); index++)
		if (binary_section(binary, sections[index], &header) &&
		    header.sh_size <= (uint64_t)binary->status.st_size)
			add_plt(&search, &header, !index);
	visit_frameless_go(binary, within, add, &search);
	vec_sort(&search.found, by_start);
	return search.found;
}
