/*
 * The lean build runs the simplest tests before the instructions, and the simplest fields after
 * them. That gives the same, since a lean plan has no jumps, and reads neither its record nor a
 * vreg that it has stored or tested.
 */
#include "engine/load/specialised.h"

#include "bpf/abi/buckets.h"
#include "bpf/abi/state.h"

struct cursor {
	const struct insn *items;
	size_t at, count;
};

static const struct insn *take_for(struct cursor *cursor, enum opcode code, unsigned vreg)
{
	const struct insn *next = cursor->at < cursor->count ? &cursor->items[cursor->at] : NULL;

	if (!next || next->code != code || next->vreg != vreg)
		return NULL;
	cursor->at++;
	return next;
}

static const struct insn *take(struct cursor *cursor, enum opcode code)
{
	return take_for(cursor, code, 0);
}

static bool take_term(struct cursor *cursor, struct term *term)
{
	const struct insn *word = take(cursor, OP_CONTEXT);
	const struct insn *other = take_for(cursor, OP_CONTEXT, 1);
	const struct insn *sum = other ? take(cursor, OP_COMPUTE) : NULL;
	const struct insn *load = take(cursor, OP_LOAD);
	const struct insn *bits = take(cursor, OP_BITS);

	if (!word || (other && (!sum || !IS_ONE_OF(sum->alu, ALU_ADD, ALU_SUBTRACT))) ||
	    (load && (int64_t)load->operand != (int32_t)load->operand))
		return false;
	*term = (struct term){.word = word->operand, .bits = 64};
	if (other) {
		term->other_word = other->operand;
		term->other_factor = sum->alu == ALU_ADD ? 1 : -1;
	}
	if (load) {
		term->distance = (int32_t)load->operand;
		term->load_size = load->size;
		term->space = load->space;
	}
	if (bits) {
		term->first_bit = bits->first_bit;
		term->bits = bits->bits;
		term->is_signed = bits->is_signed;
	}
	return term->bits && (!load || load->size);
}

/* Each comparison but equality fails on a range that includes its operand. */
static bool set_range(struct direct_test *test, const struct insn *comparison)
{
	enum alu alu = comparison->alu;
	uint64_t least = IS_ONE_OF(alu, ALU_LESS_SIGNED, ALU_GREATER_SIGNED) ? SIGN_BIT : 0;

	test->is_negated = alu != ALU_EQUAL;
	test->low = comparison->operand;
	if (IS_ONE_OF(alu, ALU_LESS, ALU_LESS_SIGNED)) {
		test->span = least - 1 - comparison->operand;
	} else if (IS_ONE_OF(alu, ALU_GREATER, ALU_GREATER_SIGNED)) {
		test->low = least;
		test->span = comparison->operand - least;
	} else {
		return IS_ONE_OF(alu, ALU_EQUAL, ALU_NOT_EQUAL);
	}
	return true;
}

static bool take_test(struct cursor *kept, struct direct_test *result)
{
	struct direct_test test = {.is_negated = true};
	struct cursor cursor = *kept;
	const struct insn *comparison, *negation;

	if (!take_term(&cursor, &test.term))
		return false;
	comparison = take(&cursor, OP_COMPUTE_CONSTANT);
	negation = take(&cursor, OP_COMPUTE_CONSTANT);
	if ((comparison && !set_range(&test, comparison)) ||
	    (negation && (negation->alu != ALU_EQUAL || negation->operand)) ||
	    !take(&cursor, OP_FILTER))
		return false;
	test.is_negated ^= negation != NULL;
	*result = test;
	*kept = cursor;
	return true;
}

static bool take_field(struct cursor *kept, struct direct_field *result)
{
	struct cursor cursor = *kept;
	struct term term;
	const struct insn *store = take_term(&cursor, &term) ? take(&cursor, OP_STORE) : NULL;

	if (!store)
		return false;
	*result = (struct direct_field){
		.term = term, .offset = store->offset, .state_offset = store->state_offset};
	*kept = cursor;
	return true;
}

/* Only the last, so that strings take the record's room in their order. */
static bool take_text(struct cursor *kept, struct direct_text *result)
{
	struct cursor cursor = *kept;
	struct term term;
	const struct insn *text = take_term(&cursor, &term) ? take(&cursor, OP_TEXT) : NULL;
	const struct insn *store = text ? take(&cursor, OP_STORE) : NULL;

	if (!store || text->size >= PIECE_SIZE)
		return false;
	for (size_t at = cursor.at; at < cursor.count; at++)
		if (cursor.items[at].code == OP_TEXT)
			return false;
	*result = (struct direct_text){.field = {.term = term,
						 .offset = store->offset,
						 .state_offset = store->state_offset},
				       .size = text->size,
				       .space = text->space};
	*kept = cursor;
	return true;
}

void divide_plan(struct loading *loading)
{
	const struct routine *routine = loading->group->routines.items[0];
	struct cursor cursor = {.items = routine->insns.items, .count = routine->insns.count};
	struct settings *settings = loading->settings;
	bool can_be_direct = loading->is_lean && !settings->in_trampoline;
	size_t tests = 0, fields = 0;

	while (can_be_direct && tests < DIRECT_TEST_COUNT &&
	       take_test(&cursor, &settings->direct_tests[tests]))
		tests++;
	while (cursor.at < cursor.count)
		if (can_be_direct && fields < DIRECT_FIELD_COUNT &&
		    take_field(&cursor, &settings->direct_fields[fields]))
			fields++;
		else if (!can_be_direct || !take_text(&cursor, &settings->direct_text))
			vec_push(&loading->engine->arena, &loading->insns,
				 cursor.items[cursor.at++]);
}

void specialise(const struct loading *loading, struct bprobe__rodata *data)
{
	data->specialised_plan = loading->group->routines.items[0]->plan;
	data->specialised_plan.insn_count = loading->insns.count;
	for (size_t index = 0; index < loading->insns.count; index++)
		data->specialised_insns[index] = loading->insns.items[index];
}
