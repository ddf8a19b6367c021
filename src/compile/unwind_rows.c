#include "compile/unwind_rows.h"

#include <sys/param.h>

#include "elf/frameless.h"
#include "elf/go_rules.h"

#define REGION_SIZE (1ull << REGION_BITS)

/* Code without CFI whose rule is known all the same. */
struct stretch {
	struct extent code;
	struct step_rule rule;
};

struct builder {
	struct arena *arena;
	unwind_row_vec rows;
	uint64_t origin; /* the address of the region's start, as the current segment has it */
	uint64_t gap;	 /* where the code without CFI began; UINT64_MAX in other code */
	VEC(struct stretch) stretches; /* those that are still to come */
};

static void add_row(struct builder *builder, uint64_t address, struct step_rule rule)
{
	unwind_row_vec *rows = &builder->rows;

	if (address - builder->origin >= REGION_SIZE)
		return;
	rows->count -=
		rows->count && rows->items[rows->count - 1].start >= address - builder->origin;
	if (!rows->count || memcmp(&rows->items[rows->count - 1].rule, &rule, sizeof(rule)) != 0)
		vec_push(builder->arena, rows, {.start = address - builder->origin, .rule = rule});
}

/* A slot of struct step_rule, or 0 if none says that. */
static int8_t slot_of(const struct unwind_rule *rule, const struct cfi_rule *saved)
{
	int64_t from_base = ((int64_t)rule->cfa.offset + saved->offset) / WORD_SIZE + SLOT_OF_BASE;

	if (!saved->is_loaded || saved->base != FROM_CFA || saved->addend ||
	    saved->offset % WORD_SIZE || saved->offset >= 0)
		return 0;
	/* The two slots of a frame record count from the same place. */
	if (saved->offset >=
	    (INT8_MIN + (HAS_LINK_REGISTER && saved->number == DWARF_RETURN_ADDRESS)) * WORD_SIZE)
		return (int8_t)(saved->offset / WORD_SIZE);
	return HAS_LINK_REGISTER && from_base > 0 && from_base < SAVED_AT_FRAME_POINTER
		       ? (int8_t)from_base
		       : 0;
}

/* BPF keeps only the stack pointer and the frame pointer from frame to frame. */
static struct step_rule step_of(const struct unwind_rule *rule)
{
	static const struct step_rule too_involved = {.kind = STEP_TOO_INVOLVED};
	struct step_rule step = {.kind = rule->kind == UNWIND_IN_PLT ? STEP_PLT
					 : rule->cfa.is_loaded	     ? STEP_LOADED
								     : STEP_PLAIN,
				 .base = register_by_dwarf_number(rule->cfa.base),
				 .offset = rule->cfa.offset,
				 .addend = rule->plt_pushed + rule->cfa.addend};

	if (rule->is_signal_frame || rule->kind == UNWIND_OUTERMOST)
		return (struct step_rule){.kind = rule->is_signal_frame ? STEP_SIGNAL
									: STEP_OUTERMOST};
	if (rule->kind == UNWIND_TOO_INVOLVED || step.base == REGISTER_NONE)
		return too_involved;
	for (const struct cfi_rule *saved = rule->saved; saved < rule->saved + rule->count;
	     saved++) {
		int8_t slot = slot_of(rule, saved);

		if (saved->number == DWARF_RETURN_ADDRESS) {
			if (HAS_LINK_REGISTER ? !slot || step.kind != STEP_PLAIN : slot != -1)
				return too_involved;
			if (HAS_LINK_REGISTER)
				step.return_address = slot;
		} else if (slot) {
			step.frame_pointer = slot;
		} else if (saved->is_loaded && saved->base == DWARF_FRAME_POINTER &&
			   !saved->offset) {
			step.frame_pointer = SAVED_AT_FRAME_POINTER;
		} else {
			return too_involved;
		}
	}
	return step;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct stretch *)left)->code.start,
		       ((const struct stretch *)right)->code.start);
}

static void find_stretches(struct builder *builder, struct binary *binary, struct extent code)
{
	extent_vec frameless = binary_frameless_code(builder->arena, binary, code);
	go_rule_vec rules = binary_go_rules(builder->arena, binary, code);

	memset(&builder->stretches, 0, sizeof(builder->stretches));
	vec_each(each, &frameless)
		vec_push(builder->arena, &builder->stretches,
			 {.code = *each, .rule.kind = STEP_FRAMELESS});
	vec_each(each, &rules)
		vec_push(builder->arena, &builder->stretches,
			 {.code = each->code, .rule = step_of(each->rule)});
	vec_sort(&builder->stretches, by_start);
}

static void end_gap(struct builder *builder, uint64_t end)
{
	for (; builder->stretches.count && builder->stretches.items->code.start < end;
	     builder->stretches.items++, builder->stretches.count--) {
		const struct stretch *next = builder->stretches.items;

		if (next->code.start < builder->gap)
			continue;
		add_row(builder, next->code.start, next->rule);
		add_row(builder, MIN(next->code.end, end), (struct step_rule){0});
	}
	builder->gap = UINT64_MAX;
}

static void add_rule(void *context, uint64_t address, const struct unwind_rule *rule)
{
	struct builder *builder = context;

	end_gap(builder, address);
	if (rule->kind == UNWIND_UNDESCRIBED)
		builder->gap = address;
	add_row(builder, address,
		rule->kind == UNWIND_UNDESCRIBED ? (struct step_rule){0} : step_of(rule));
}

unwind_row_vec compile_unwind_rows(struct arena *arena, struct binary *binary, uint32_t region)
{
	struct builder builder = {.arena = arena, .gap = UINT64_MAX};
	uint64_t start = (uint64_t)region << REGION_BITS, done = start;

	add_row(&builder, 0, (struct step_rule){0});
	vec_each(segment, &binary->segments) {
		uint64_t first = MAX(done, segment->p_offset),
			 end = MIN(start + REGION_SIZE, segment->p_offset + segment->p_filesz);
		struct extent code;

		if (!(segment->p_flags & PF_X) || first >= end)
			continue;
		builder.origin = start + segment->p_vaddr - segment->p_offset;
		code = (struct extent){.start = builder.origin + first - start,
				       .end = builder.origin + end - start};
		find_stretches(&builder, binary, code);
		binary_visit_unwind_rules(binary, code, add_rule, &builder);
		end_gap(&builder, code.end);
		add_row(&builder, code.end, (struct step_rule){0});
		done = end;
	}
	return builder.rows;
}
