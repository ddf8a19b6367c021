#include "elf/go_rules.h"

#include <sys/param.h>

#include "elf/pclntab.h"

struct search {
	struct arena *arena;
	struct extent within;
	go_rule_vec found;
};

static void add_saved(struct unwind_rule *rule, uint8_t number, int32_t offset)
{
	rule->saved[rule->count++] = (struct cfi_rule){
		.number = number, .base = FROM_CFA, .is_loaded = true, .offset = offset};
}

/* The return address is on top of the frame, and the frame pointer one word beyond it. */
static void add_rule(struct search *search, struct extent code, int32_t size, bool has_record)
{
	struct unwind_rule *rule;

	code = (struct extent){.start = MAX(code.start, search->within.start),
			       .end = MIN(code.end, search->within.end)};
	if (code.start >= code.end)
		return;
	rule = arena_alloc(search->arena, sizeof(*rule) + 2 * sizeof(*rule->saved));
	rule->kind = UNWIND_BY_RULE;
	rule->cfa = (struct cfi_rule){.base = DWARF_STACK_POINTER, .offset = size};
	add_saved(rule, DWARF_RETURN_ADDRESS, -size);
	if (has_record)
		add_saved(rule, DWARF_FRAME_POINTER, -size - WORD_SIZE);
	vec_push(search->arena, &search->found, {.code = code, .rule = rule});
}

/* The first instruction in a new frame can be the one that saves the frame pointer. */
static void add_frame(void *search, const struct go_frame *frame)
{
	uint64_t saved_from = frame->code.start + (frame->is_new ? INSTRUCTION_ALIGNMENT : 0);

	if (!frame->is_usual || !frame->size || frame->size > INT32_MAX / 2)
		return;
	add_rule(search, (struct extent){.start = frame->code.start, .end = saved_from},
		 (int32_t)frame->size, false);
	add_rule(search, (struct extent){.start = saved_from, .end = frame->code.end},
		 (int32_t)frame->size, true);
}

bool has_stale_frame_pointers(struct binary *binary)
{
	return HAS_LINK_REGISTER && is_go_before_1_21(binary);
}

go_rule_vec binary_go_rules(struct arena *arena, struct binary *binary, struct extent within)
{
	struct search search = {.arena = arena, .within = within};

	if (has_stale_frame_pointers(binary))
		visit_go_frames(binary, within, add_frame, &search);
	return search.found;
}

const struct unwind_rule *binary_go_rule(struct binary *binary, uint64_t address)
{
	static const struct unwind_rule lost = {.kind = UNWIND_TOO_INVOLVED};
	const go_rule_vec *rules;
	go_rule_vec found;

	if (!HAS_LINK_REGISTER)
		return NULL;
	rules = table_get(&binary->cache.go_rules, &address, sizeof(address));
	if (!rules) {
		if (!contents_are_intact(binary->contents))
			return &lost;
		found = binary_go_rules(binary->arena, binary,
					(struct extent){.start = address, .end = address + 1});
		if (!contents_are_intact(binary->contents))
			return &lost;
		rules = *table_slot(binary->arena, &binary->cache.go_rules, &address,
				    sizeof(address)) =
			arena_copy(binary->arena, &found, sizeof(found));
	}
	return rules->count ? rules->items->rule : NULL;
}
