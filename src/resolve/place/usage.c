#include "resolve/place/usage.h"

#include <sys/param.h>

struct visit {
	struct usage *usage;
	bool at_entry;
	bool in_user_space;
};

static void note_expr(struct visit visit, const struct expr *expr, unsigned bits);

static void note_register(struct visit visit, uint64_t reg, unsigned bits)
{
	uint8_t *used = visit.at_entry ? visit.usage->bits_at_entry : visit.usage->bits;

	used[reg] = MAX(used[reg], bits);
}

static bool derives_from_stack_pointer(const struct expr *expr)
{
	if (!expr || expr->kind == EXPR_LOAD)
		return false;
	return expr->kind == EXPR_CONTEXT ? expr->number == REGISTER_SP
					  : derives_from_stack_pointer(expr->left) ||
						    derives_from_stack_pointer(expr->right);
}

static bool may_reach_return_address(const struct expr *address)
{
	uint64_t offset;

	return RETURN_ADDRESS_SIZE && derives_from_stack_pointer(address) &&
	       (expr_split_offset(address, &offset)->kind != EXPR_CONTEXT ||
		(int64_t)offset < RETURN_ADDRESS_SIZE);
}

bool is_in_return_address(const struct expr *load)
{
	uint64_t offset;
	const struct expr *base = expr_split_offset(load->left, &offset);

	return base && base->kind == EXPR_CONTEXT && base->number == REGISTER_SP &&
	       offset < WORD_SIZE && offset + load->bits / 8 <= RETURN_ADDRESS_SIZE;
}

static void note_fetch(struct visit visit, const struct fetch *fetch)
{
	bool reads_memory;

	if (!fetch || fetch->time == FETCH_AT_MARK)
		return;
	reads_memory = IS_ONE_OF(fetch->kind, FETCH_MEMORY, FETCH_TEXT, FETCH_BYTES,
				 FETCH_TEXT_LIST, FETCH_STREAM);
	visit.at_entry |= fetch->time == FETCH_AT_ENTRY;
	visit.usage->has_kernel_stack |= fetch->kind == FETCH_KERNEL_STACK;
	visit.usage->has_memory |= !visit.at_entry && reads_memory;
	visit.usage->overlaps_return_address |= reads_memory && fetch->kind != FETCH_STREAM &&
						may_reach_return_address(fetch->expr);
	visit.usage->has_user_stack |=
		!visit.at_entry && IS_ONE_OF(fetch->kind, FETCH_USER_STACK, FETCH_UNWOUND_STACK);
	if (fetch->kind == FETCH_USER_STACK && visit.in_user_space)
		note_register(visit, REGISTER_FRAME_POINTER, 64);
	note_expr(visit, fetch->expr, 64);
	note_expr(visit, fetch->length, 64);
}

static void note_expr(struct visit visit, const struct expr *expr, unsigned bits)
{
	if (!expr)
		return;
	visit.usage->has_memory |= !visit.at_entry && expr->kind == EXPR_LOAD;
	visit.usage->overlaps_return_address |= expr->kind == EXPR_LOAD &&
						may_reach_return_address(expr->left) &&
						!is_in_return_address(expr);
	visit.usage->has_latency |= expr->kind == EXPR_SAVED_TIME;
	if (expr->kind == EXPR_CONTEXT)
		note_register(visit, expr->number, bits);
	note_expr(visit, expr->left, expr->kind == EXPR_BITS ? expr->number + expr->bits : 64);
	note_expr(visit, expr->right, 64);
	note_fetch(visit, expr->fetch);
	note_fetch(visit, expr->other);
}

struct usage usage_of(const struct site *site)
{
	const struct probe_ir *ir = &site->ir;
	AUTO_ARENA struct arena arena = {0};
	expr_vec exprs = exprs_of(&arena, ir);
	struct usage usage = {0};
	struct visit visit = {.usage = &usage, .in_user_space = is_user_site(site)};

	vec_each(expr, &exprs)
		note_expr(visit, *expr, 64);
	each_field(field, ir)
		vec_each(fetch, &field->fetches)
			note_fetch(visit, fetch);
	return usage;
}

register_set registers_used(const struct usage *usage)
{
	register_set registers = 0;

	for (unsigned reg = 0; reg < CONTEXT_WORD_COUNT; reg++)
		registers |= usage->bits[reg] || usage->bits_at_entry[reg] ? REGISTER_BIT(reg) : 0;
	return registers;
}
