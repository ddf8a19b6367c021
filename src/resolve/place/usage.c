#include "resolve/place/usage.h"

#include <sys/param.h>

struct visit {
	struct usage *usage;
	bool at_entry;
	bool in_user_space;
};

static void note_term(struct visit visit, const struct term *term, unsigned bits);

static void note_register(struct visit visit, uint64_t reg, unsigned bits)
{
	uint8_t *used = visit.at_entry ? visit.usage->bits_at_entry : visit.usage->bits;

	used[reg] = MAX(used[reg], bits);
}

static void note_cell(struct visit visit, const struct cell *cell)
{
	if (!cell || cell->time == CELL_AT_MARK)
		return;
	visit.at_entry |= cell->time == CELL_AT_ENTRY;
	visit.usage->has_kernel_stack |= cell->kind == CELL_KERNEL_STACK;
	if (cell->kind == CELL_USER_STACK && visit.in_user_space)
		note_register(visit, REGISTER_BP, 64);
	note_term(visit, cell->term, 64);
	note_term(visit, cell->length, 64);
}

static void note_term(struct visit visit, const struct term *term, unsigned bits)
{
	if (!term)
		return;
	if (term->kind == TERM_CONTEXT)
		note_register(visit, term->number, bits);
	note_term(visit, term->left, term->kind == TERM_BITS ? term->number + term->bits : 64);
	note_term(visit, term->right, 64);
	note_cell(visit, term->cell);
	note_cell(visit, term->other);
}

struct usage usage_of(const struct site *site)
{
	const struct recipe *recipe = &site->recipe;
	const term_vec *lists[] = {&recipe->conditions, &recipe->since_key, &recipe->mark_key,
				   &recipe->tally_values};
	struct usage usage = {0};
	struct visit visit = {.usage = &usage, .in_user_space = site->kind == SITE_USER};

	for (size_t list = 0; list < COUNT_OF(lists); list++)
		vec_each(term, lists[list])
			note_term(visit, *term, 64);
	vec_each(field, &recipe->fields)
		vec_each(cell, &field->cells)
			note_cell(visit, cell);
	return usage;
}

register_set registers_used(const struct usage *usage)
{
	register_set registers = 0;

	for (unsigned reg = 0; reg < CONTEXT_WORD_COUNT; reg++)
		registers |= usage->bits[reg] || usage->bits_at_entry[reg] ? REGISTER_BIT(reg) : 0;
	return registers;
}
