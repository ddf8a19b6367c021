/* Terms and cells into operations. The slots are used as a stack. */
#include "compile/emitter.h"

#include <sys/param.h>

#include "base/text.h"

void emit_op(struct emitter *emitter, struct op op)
{
	struct op *added = vec_push(emitter->arena, &emitter->routine.ops, op);

	/* A program's pointer must never make bprobe show the kernel's memory. */
	if (emitter->site->kind == SITE_USER && added->space == SPACE_BY_ADDRESS)
		added->space = SPACE_USER;
	emitter->routine.plan.needs_time |= op.code == OP_BUILTIN && op.builtin == BUILTIN_TIME;
}

static bool is_recalled(const struct emitter *emitter, const struct cell *cell)
{
	return cell->time == CELL_AT_MARK ||
	       (cell->time == CELL_AT_ENTRY && !emitter->is_for_entry);
}

static void emit_recalled(struct emitter *emitter, const struct cell *cell, enum opcode code,
			  unsigned slot)
{
	const struct layout *layout = cell->time == CELL_AT_MARK ? emitter->mark : emitter->entry;
	size_t index = cell->mark_index;

	while (cell->time == CELL_AT_ENTRY && !cell_equal(&layout->cells.items[index], cell))
		index++;
	emit_op(emitter,
		(struct op){.code = code,
			    .slot = slot,
			    .table = cell->time == CELL_AT_MARK ? SAVED_BY_MARK : SAVED_AT_ENTRY,
			    .offset = layout->offsets[index],
			    .state_offset = layout->state_offset + index});
}

static const struct term *with_saved_register(struct arena *arena, const struct term *term)
{
	struct term *copy;

	if (term->kind != TERM_BITS)
		return term->kind == TERM_CONTEXT ? term_at_entry(arena, term) : NULL;
	copy = arena_copy(arena, term, sizeof(*term));
	copy->left = with_saved_register(arena, term->left);
	return copy->left ? copy : NULL;
}

const struct term *part_of_saved_register(struct arena *arena, const struct compiled *compiled,
					  const struct cell *cell)
{
	if (!compiled->is_pinned || cell->time != CELL_AT_ENTRY || cell->kind != CELL_NUMBER ||
	    cell->term->kind != TERM_BITS)
		return NULL;
	return with_saved_register(arena, cell->term);
}

static void emit_number(struct emitter *emitter, const struct cell *cell, unsigned slot)
{
	const struct term *part = part_of_saved_register(emitter->arena, emitter->compiled, cell);

	if (part && !emitter->is_for_entry)
		emit_term(emitter, part, slot);
	else if (is_recalled(emitter, cell))
		emit_recalled(emitter, cell, OP_SAVED_VALUE, slot);
	else
		emit_term(emitter, cell->term, slot);
}

/* Leaves an address in the slot, and returns the offset that the next operation adds to it. */
static uint64_t emit_address(struct emitter *emitter, const struct term *address, unsigned slot)
{
	uint64_t offset;
	const struct term *base = term_split_offset(address, &offset);

	if (emitter->is_blind)
		emit_op(emitter, (struct op){.code = OP_UNAVAILABLE, .slot = slot});
	else
		emit_term(emitter, base ?: address, slot);
	return base ? offset : 0;
}

static void emit_span(struct emitter *emitter, const struct cell *cell, uint32_t limit,
		      unsigned slot)
{
	struct op op = {.code = OP_TEXT, .slot = slot, .space = cell->space, .size = limit};

	if (is_recalled(emitter, cell)) {
		emit_recalled(emitter, cell, cell_is_span(cell) ? OP_SAVED_SPAN : OP_SAVED_ADDRESS,
			      slot);
		op.code = cell_is_span(cell) ? OP_BYTES : OP_TEXT;
		op.space = SPACE_KERNEL;
	} else if (cell->kind == CELL_COMM) {
		emit_op(emitter, (struct op){.code = OP_BUILTIN,
					     .slot = slot,
					     .builtin = BUILTIN_COMM_ADDRESS});
		op.space = SPACE_KERNEL;
	} else if (cell->kind == CELL_KERNEL_STACK) {
		op.code = OP_KERNEL_STACK;
		op.depth = limit / WORD_SIZE;
	} else if (IS_ONE_OF(cell->kind, CELL_USER_STACK, CELL_STACK_COPY)) {
		op = user_stack_op(emitter, cell, op);
	} else if (!cell_is_span(cell) || emitter->is_blind) {
		op.code = OP_UNAVAILABLE;
	} else {
		emit_term(emitter, cell->term, slot);
		if (cell->length)
			emit_term(emitter, cell->length, slot + 1);
		op.code = cell->kind == CELL_TEXT_LIST ? OP_TEXT_LIST
			  : cell->kind == CELL_BYTES   ? OP_BYTES
			  : cell->length	       ? OP_BOUNDED_TEXT
						       : OP_TEXT;
	}
	emit_op(emitter, op);
}

/* A small --max-string shortens what is shown, not what is tested. */
static uint32_t emit_tested_text(struct emitter *emitter, const struct cell *cell, unsigned slot)
{
	uint32_t limit = cell->kind == CELL_COMM ? COMM_SIZE : emitter->compiled->tested_text_max;

	emit_span(emitter, cell, limit, slot);
	return roundup(limit, 8);
}

static uint64_t pattern_index(struct emitter *emitter, const char *glob)
{
	size_t **index = (size_t **)table_name_slot(emitter->arena, emitter->patterns, glob);

	if (!*index) {
		*index = NEW(emitter->arena, size_t, emitter->compiled->patterns.count);
		vec_push(emitter->arena, &emitter->compiled->globs, glob);
		compile_pattern(glob, vec_push(emitter->arena, &emitter->compiled->patterns, {0}));
	}
	return **index;
}

static void emit_text_test(struct emitter *emitter, const struct term *term, unsigned slot)
{
	uint32_t size = emit_tested_text(emitter, term->cell, slot);

	if (term->other) {
		size += emit_tested_text(emitter, term->other, slot + 1);
		emit_op(emitter, (struct op){.code = OP_SAME_TEXT, .slot = slot});
	} else {
		emit_op(emitter, (struct op){.code = OP_MATCH,
					     .slot = slot,
					     .operand = pattern_index(emitter, term->name)});
	}
	emitter->passing_text = MAX(emitter->passing_text, size);
}

static void emit_alu(struct emitter *emitter, const struct term *term, unsigned slot)
{
	emit_term(emitter, term->left, slot);
	if (term->right->kind == TERM_CONSTANT) {
		emit_op(emitter, (struct op){.code = OP_COMPUTE_CONSTANT,
					     .slot = slot,
					     .alu = term->alu,
					     .operand = term->right->number});
		return;
	}
	emit_term(emitter, term->right, slot + 1);
	emit_op(emitter, (struct op){.code = OP_COMPUTE, .slot = slot, .alu = term->alu});
}

void emit_term(struct emitter *emitter, const struct term *term, unsigned slot)
{
	struct op op = {.slot = slot, .operand = term->number};

	emitter->is_too_deep |= slot + 1 >= SLOT_COUNT;
	switch (term->kind) {
	case TERM_CONSTANT:
		op.code = OP_CONSTANT;
		break;
	case TERM_UNAVAILABLE:
		op.code = OP_UNAVAILABLE;
		break;
	case TERM_CONTEXT:
		if (!emitter->site->tracepoint) {
			emit_register(emitter, term->number, slot);
			return;
		}
		op.code = OP_CONTEXT;
		/* A program that could read any word would not fit a tracepoint's few arguments. */
		if (emitter->compiled->is_pinned) {
			emit_op(emitter, (struct op){.code = OP_BUILTIN,
						     .slot = slot,
						     .builtin = BUILTIN_CONTEXT_ADDRESS});
			op = (struct op){.code = OP_LOAD,
					 .slot = slot,
					 .space = SPACE_KERNEL,
					 .size = WORD_SIZE,
					 .operand = term->number * WORD_SIZE};
		}
		break;
	case TERM_BUILTIN:
		op.code = OP_BUILTIN;
		op.builtin = term->builtin;
		break;
	case TERM_LOAD:
		op = (struct op){.code = OP_LOAD,
				 .slot = slot,
				 .space = term->space,
				 .size = term->bits / 8,
				 .operand = emit_address(emitter, term->left, slot)};
		break;
	case TERM_BITS:
		emit_term(emitter, term->left, slot);
		op = (struct op){.code = OP_BITS,
				 .slot = slot,
				 .bits = term->bits,
				 .first_bit = term->number,
				 .is_signed = term->is_signed};
		break;
	case TERM_SAVED_TIME:
		op = (struct op){.code = emitter->is_blind ? OP_UNAVAILABLE : OP_SAVED_VALUE,
				 .slot = slot,
				 .table = term->number};
		break;
	case TERM_ADDRESS:
		emit_symbol_address(emitter, term, slot);
		return;
	case TERM_ALU:
		emit_alu(emitter, term, slot);
		return;
	case TERM_SAVED:
		emit_number(emitter, term->cell, slot);
		return;
	case TERM_MATCH:
	case TERM_SAME_TEXT:
		emit_text_test(emitter, term, slot);
		return;
	}
	emit_op(emitter, op);
}

static void emit_memory(struct emitter *emitter, const struct cell *cell, struct op store)
{
	store.code = OP_STORE_MEMORY;
	store.space = is_recalled(emitter, cell) ? SPACE_KERNEL : cell->space;
	if (is_recalled(emitter, cell))
		emit_recalled(emitter, cell, OP_SAVED_ADDRESS, 0);
	else
		store.operand = emit_address(emitter, cell->term, 0);
	for (uint64_t left = cell->size; left; left -= store.size) {
		store.size = MIN(left, PIECE_SIZE);
		emit_op(emitter, store);
		store.offset += store.size;
		store.operand += store.size;
	}
}

/* A pinned set has one buffer of tables, and so interns each text at once. */
static void reserve_key_text(struct emitter *emitter, uint32_t size)
{
	if (emitter->compiled->is_pinned)
		emitter->passing_text = MAX(emitter->passing_text, size);
	else
		emitter->held_text += size;
}

static bool is_image(const struct cell *cell)
{
	return cell->kind == CELL_NUMBER && cell->term && cell->term->kind == TERM_BUILTIN &&
	       cell->term->builtin == BUILTIN_IMAGE;
}

/*
 * Most tracepoints can fire with interrupts off. There the kernel allows a hit one look at the
 * mappings, and that costs an interrupt.
 */
static bool can_see_mappings(const struct site *site)
{
	return !site->tracepoint || ends_with(site->tracepoint->system, "syscalls");
}

/* Follows the cell with the addresses. An event needs no tag, since it has a time of its own. */
static void emit_tagged_image(struct emitter *emitter, const struct layout *layout, size_t index)
{
	const struct cell *addresses = &layout->cells.items[index - 1];
	struct op op = {.code = OP_BUILTIN, .builtin = BUILTIN_IMAGE};

	if (addresses->kind == CELL_USER_STACK) {
		op.tag = TAG_FILES_OF_SPAN;
	} else if (!cell_is_span(addresses)) {
		op.tag = TAG_FILES_OF_WORDS;
		op.offset = layout->offsets[index - 1];
		op.word_count = (layout->offsets[index] - op.offset) / WORD_SIZE;
	}
	emit_op(emitter, op);
}

void emit_cells(struct emitter *emitter, const struct layout *layout, enum record_kind kind)
{
	for (size_t index = 0; index < layout->cells.count; index++) {
		const struct cell *cell = &layout->cells.items[index];
		struct op store = {.code = OP_STORE,
				   .offset = layout->offsets[index],
				   .state_offset = layout->state_offset + index};

		if (index && kind != RECORD_EVENT && is_image(cell) &&
		    !is_recalled(emitter, cell) && can_see_mappings(emitter->site)) {
			emit_tagged_image(emitter, layout, index);
		} else if (cell->kind == CELL_NUMBER) {
			emit_number(emitter, cell, 0);
		} else if (cell_is_span(cell)) {
			emit_span(emitter, cell, layout->limits[index], 0);
			store.code = kind == RECORD_KEY ? OP_STORE_INTERNED : OP_STORE;
			if (kind == RECORD_KEY)
				reserve_key_text(emitter, roundup(layout->limits[index], 8));
		} else if (cell->kind == CELL_COMM && !is_recalled(emitter, cell)) {
			store.code = OP_STORE_COMM;
		} else {
			emit_memory(emitter, cell, store);
			continue;
		}
		emit_op(emitter, store);
	}
}
