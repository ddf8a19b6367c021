/* Compiles expressions and fetches into instructions. The vregs are used as a stack. */
#include <sys/param.h>

#include "base/text.h"
#include "bpf/abi/path.h"
#include "bpf/abi/state.h"
#include "compile/emitter.h"

void emit_insn(struct emitter *emitter, struct insn insn)
{
	struct insn *added = vec_push(emitter->arena, &emitter->routine.insns, insn);

	/* A program's pointer must never make bprobe show the kernel's memory. */
	if (reads_program(emitter->site) && added->space == SPACE_BY_ADDRESS)
		added->space = SPACE_USER;
	emitter->routine.plan.needs_time |= insn.code == OP_BUILTIN && insn.builtin == BUILTIN_TIME;
}

static bool is_recalled(const struct emitter *emitter, const struct fetch *fetch)
{
	return fetch->time == FETCH_AT_MARK ||
	       (fetch->time == FETCH_AT_ENTRY && !emitter->is_for_entry);
}

static void emit_recalled(struct emitter *emitter, const struct fetch *fetch, enum opcode code,
			  unsigned vreg)
{
	const struct layout *layout =
		fetch->time == FETCH_AT_MARK
			? layout_of_mark(
				  emitter->compiled,
				  emitter->routine.plan_maps.read[slot_of_saved_map(fetch->saved)])
			: emitter->entry;
	size_t index = fetch->mark_index;

	while (fetch->time == FETCH_AT_ENTRY && !fetch_equal(&layout->fetches.items[index], fetch))
		index++;
	emit_insn(emitter, (struct insn){.code = code,
					 .vreg = vreg,
					 .saved = fetch->time == FETCH_AT_MARK ? fetch->saved
									       : SAVED_AT_ENTRY,
					 .offset = layout->offsets[index],
					 .state_offset = layout->state_offset + index});
}

static const struct expr *with_saved_register(struct arena *arena, const struct expr *expr)
{
	struct expr *copy;

	if (expr->kind != EXPR_BITS)
		return expr->kind == EXPR_CONTEXT ? expr_at_entry(arena, expr) : NULL;
	copy = arena_copy(arena, expr, sizeof(*expr));
	copy->left = with_saved_register(arena, expr->left);
	return copy->left ? copy : NULL;
}

const struct expr *part_of_saved_register(struct arena *arena, const struct compiled *compiled,
					  const struct fetch *fetch)
{
	if (!compiled->mode.replaces_plans || fetch->time != FETCH_AT_ENTRY ||
	    fetch->kind != FETCH_NUMBER || fetch->expr->kind != EXPR_BITS)
		return NULL;
	return with_saved_register(arena, fetch->expr);
}

static void emit_number(struct emitter *emitter, const struct fetch *fetch, unsigned vreg)
{
	const struct expr *part = part_of_saved_register(emitter->arena, emitter->compiled, fetch);

	if (part && !emitter->is_for_entry)
		emit_expr(emitter, part, vreg);
	else if (is_recalled(emitter, fetch))
		emit_recalled(emitter, fetch, OP_SAVED_VALUE, vreg);
	else
		emit_expr(emitter, fetch->expr, vreg);
}

/* Leaves an address in the vreg, and returns the offset that the next instruction adds to it. */
static uint64_t emit_address(struct emitter *emitter, const struct expr *address, unsigned vreg)
{
	uint64_t offset;
	const struct expr *base = expr_split_offset(address, &offset);

	if (emitter->is_blind)
		emit_insn(emitter, (struct insn){.code = OP_UNAVAILABLE, .vreg = vreg});
	else
		emit_expr(emitter, base ?: address, vreg);
	return base ? offset : 0;
}

static bool is_path(const struct fetch *fetch)
{
	return IS_ONE_OF(fetch->source, TEXT_OF_PATH, TEXT_OF_DENTRY);
}

void emit_span(struct emitter *emitter, const struct fetch *fetch, uint32_t limit, unsigned vreg)
{
	struct insn insn = {.code = OP_TEXT, .vreg = vreg, .space = fetch->space, .size = limit};

	if (is_recalled(emitter, fetch)) {
		emit_recalled(emitter, fetch,
			      fetch_is_span(fetch) ? OP_SAVED_SPAN : OP_SAVED_ADDRESS, vreg);
		insn.code = fetch_is_span(fetch) ? OP_BYTES : OP_TEXT;
		insn.space = SPACE_KERNEL;
	} else if (fetch->kind == FETCH_COMM) {
		emit_insn(emitter, (struct insn){.code = OP_BUILTIN,
						 .vreg = vreg,
						 .builtin = BUILTIN_COMM_ADDRESS});
		insn.space = SPACE_KERNEL;
	} else if (fetch->kind == FETCH_KERNEL_STACK) {
		insn.code = OP_KERNEL_STACK;
		insn.caller_offset = HAS_LINK_REGISTER && is_kernel_code(emitter->site) &&
				     emitter->site->target.at_entry &&
				     (!emitter->site->is_return || emitter->is_for_entry);
		insn.depth = limit / WORD_SIZE;
	} else if (IS_ONE_OF(fetch->kind, FETCH_USER_STACK, FETCH_UNWOUND_STACK)) {
		insn = user_stack_insn(emitter, fetch, insn);
	} else if (!fetch_is_span(fetch) || emitter->is_blind) {
		insn.code = OP_UNAVAILABLE;
	} else if (fetch->kind == FETCH_STREAM) {
		emit_insn(emitter, (struct insn){.code = OP_BEGIN_STREAM, .size = limit});
		emit_expr(emitter, fetch->expr, vreg);
		insn = (struct insn){.code = OP_END_STREAM, .vreg = vreg};
	} else if (IS_ONE_OF(fetch->source, TEXT_IN_UTF16, TEXT_IN_UTF32)) {
		emit_expr(emitter, fetch->expr, vreg);
		emit_expr(emitter, fetch->length ?: expr_constant(emitter->arena, UINT64_MAX),
			  vreg + 1);
		insn.code = OP_WIDE_TEXT;
		insn.unit_size = fetch->source == TEXT_IN_UTF16 ? 2 : 4;
	} else if (is_path(fetch)) {
		emit_expr(emitter, fetch->expr, vreg);
		insn.code = fetch->source == TEXT_OF_PATH ? OP_PATH : OP_DENTRY_PATH;
		emitter->passing_text = MAX(emitter->passing_text, PATH_ROOM);
	} else {
		emit_expr(emitter, fetch->expr, vreg);
		if (fetch->length)
			emit_expr(emitter, fetch->length, vreg + 1);
		insn.code = fetch->kind == FETCH_TEXT_LIST ? OP_TEXT_LIST
			    : fetch->kind == FETCH_BYTES   ? OP_BYTES
			    : fetch->length		   ? OP_BOUNDED_TEXT
							   : OP_TEXT;
	}
	emit_insn(emitter, insn);
}

/* A small --max-string shortens what is shown, not what is tested. */
static uint32_t emit_tested_text(struct emitter *emitter, const struct fetch *fetch, unsigned vreg)
{
	uint32_t limit = fetch->kind == FETCH_COMM ? COMM_SIZE : emitter->compiled->tested_text_max;

	emit_span(emitter, fetch, limit, vreg);
	return MAX(roundup(limit, 8), is_path(fetch) ? PATH_ROOM : 0);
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

static void emit_text_test(struct emitter *emitter, const struct expr *expr, unsigned vreg)
{
	uint32_t size = emit_tested_text(emitter, expr->fetch, vreg);

	if (expr->other) {
		size += emit_tested_text(emitter, expr->other, vreg + 1);
		emit_insn(emitter, (struct insn){.code = OP_SAME_TEXT, .vreg = vreg});
	} else if (expr->kind == EXPR_LENGTH) {
		emit_insn(emitter, (struct insn){.code = OP_LENGTH, .vreg = vreg});
	} else {
		emit_insn(emitter, (struct insn){.code = OP_MATCH,
						 .vreg = vreg,
						 .operand = pattern_index(emitter, expr->name)});
	}
	emitter->passing_text = MAX(emitter->passing_text, size);
}

static void emit_alu(struct emitter *emitter, const struct expr *expr, unsigned vreg)
{
	emit_expr(emitter, expr->left, vreg);
	if (expr->right->kind == EXPR_CONSTANT) {
		emit_insn(emitter, (struct insn){.code = OP_COMPUTE_CONSTANT,
						 .vreg = vreg,
						 .alu = expr->alu,
						 .operand = expr->right->number});
		return;
	}
	emit_expr(emitter, expr->right, vreg + 1);
	emit_insn(emitter, (struct insn){.code = OP_COMPUTE, .vreg = vreg, .alu = expr->alu});
}

static void emit_choice(struct emitter *emitter, const struct expr *expr, unsigned vreg)
{
	__auto_type insns = &emitter->routine.insns;
	size_t branch, skip;

	emit_expr(emitter, expr->left, vreg);
	branch = insns->count;
	emit_insn(emitter, (struct insn){.code = OP_BRANCH, .vreg = vreg});
	emit_expr(emitter, expr->right->left, vreg);
	skip = insns->count;
	emit_insn(emitter, (struct insn){.code = OP_SKIP});
	emit_expr(emitter, expr->right->right, vreg);
	insns->items[branch].skipped = skip - branch;
	insns->items[branch].skipped_if_unknown = insns->count - 1 - branch;
	insns->items[skip].skipped = insns->count - 1 - skip;
}

static void emit_frame(struct emitter *emitter, const struct expr *expr, unsigned vreg)
{
	uint32_t size = expr->fetch->size * WORD_SIZE;

	emit_span(emitter, expr->fetch, size, vreg);
	emit_insn(emitter, (struct insn){.code = OP_FRAME, .vreg = vreg, .operand = expr->number});
	emitter->passing_text = MAX(emitter->passing_text, size);
}

static void emit_context(struct emitter *emitter, uint64_t word, unsigned vreg)
{
	if (has_registers(emitter->site)) {
		emit_register(emitter, word, vreg);
		return;
	}
	if (!emitter->compiled->mode.replaces_plans) {
		emit_insn(emitter,
			  (struct insn){.code = OP_CONTEXT, .vreg = vreg, .operand = word});
		return;
	}
	/*
	 * Read the word through the context's address: the kernel refuses a program that could read
	 * more words than its tracepoint has arguments.
	 */
	emit_insn(emitter, (struct insn){.code = OP_BUILTIN,
					 .vreg = vreg,
					 .builtin = BUILTIN_CONTEXT_ADDRESS});
	emit_insn(emitter, (struct insn){.code = OP_LOAD,
					 .vreg = vreg,
					 .space = SPACE_KERNEL,
					 .size = WORD_SIZE,
					 .operand = word * WORD_SIZE});
}

static void emit_load(struct emitter *emitter, const struct expr *load, unsigned vreg)
{
	if (!emit_return_address(emitter, load, vreg))
		emit_insn(emitter,
			  (struct insn){.code = OP_LOAD,
					.vreg = vreg,
					.space = load->space,
					.size = load->bits / 8,
					.operand = emit_address(emitter, load->left, vreg)});
}

void emit_expr(struct emitter *emitter, const struct expr *expr, unsigned vreg)
{
	struct insn insn = {.vreg = vreg, .operand = expr->number};

	emitter->is_too_deep |= vreg + 1 >= VREG_COUNT;
	switch (expr->kind) {
	case EXPR_CONSTANT:
		insn.code = OP_CONSTANT;
		break;
	case EXPR_UNAVAILABLE:
		insn.code = OP_UNAVAILABLE;
		break;
	case EXPR_CONTEXT:
		emit_context(emitter, expr->number, vreg);
		return;
	case EXPR_BUILTIN:
		insn.code = OP_BUILTIN;
		insn.builtin = expr->builtin;
		break;
	case EXPR_LOAD:
		emit_load(emitter, expr, vreg);
		return;
	case EXPR_BITS:
		emit_expr(emitter, expr->left, vreg);
		insn = (struct insn){.code = OP_BITS,
				     .vreg = vreg,
				     .bits = expr->bits,
				     .first_bit = expr->number,
				     .is_signed = expr->is_signed};
		break;
	case EXPR_SAVED_TIME:
		insn = (struct insn){.code = emitter->is_blind ? OP_UNAVAILABLE : OP_SAVED_VALUE,
				     .vreg = vreg,
				     .saved = expr->number};
		break;
	case EXPR_HAS_MARK:
		insn = (struct insn){.code = OP_HAS_MARK, .vreg = vreg, .saved = expr->number};
		break;
	case EXPR_ABSENT:
	case EXPR_ARMS:
		insn.code = OP_ABSENT;
		break;
	case EXPR_CHOICE:
		emit_choice(emitter, expr, vreg);
		return;
	case EXPR_FRAME:
		emit_frame(emitter, expr, vreg);
		return;
	case EXPR_ADDRESS:
		emit_symbol_address(emitter, expr, vreg);
		return;
	case EXPR_ALU:
		emit_alu(emitter, expr, vreg);
		return;
	case EXPR_SAVED:
		emit_number(emitter, expr->fetch, vreg);
		return;
	case EXPR_MATCH:
	case EXPR_SAME_TEXT:
	case EXPR_LENGTH:
		emit_text_test(emitter, expr, vreg);
		return;
	case EXPR_WALK:
		emit_walk(emitter, expr, vreg);
		return;
	case EXPR_LOCAL:
	case EXPR_STEPS:
	case EXPR_SET:
	case EXPR_LABEL:
	case EXPR_JUMP:
	case EXPR_OPEN:
	case EXPR_CLOSE:
	case EXPR_PUT:
		emit_step(emitter, expr, vreg);
		return;
	}
	emit_insn(emitter, insn);
}

static void emit_memory(struct emitter *emitter, const struct fetch *fetch, struct insn store)
{
	store.code = OP_STORE_MEMORY;
	store.space = is_recalled(emitter, fetch) ? SPACE_KERNEL : fetch->space;
	if (is_recalled(emitter, fetch))
		emit_recalled(emitter, fetch, OP_SAVED_ADDRESS, 0);
	else
		store.operand = emit_address(emitter, fetch->expr, 0);
	for (uint64_t left = fetch->size; left; left -= store.size) {
		store.size = MIN(left, PIECE_SIZE);
		emit_insn(emitter, store);
		store.offset += store.size;
		store.operand += store.size;
	}
}

/* A pinned set has one buffer of maps, and so interns each text at once, unless OP_ACT does. */
static void reserve_key_text(struct emitter *emitter, uint32_t size)
{
	if (emitter->compiled->mode.keeps_rows && !emitter->routine.plan_maps.acts_by_insns)
		emitter->passing_text = MAX(emitter->passing_text, size);
	else
		emitter->held_text += size;
}

static bool is_exec_id(const struct fetch *fetch)
{
	return fetch->kind == FETCH_NUMBER && fetch->expr && fetch->expr->kind == EXPR_BUILTIN &&
	       fetch->expr->builtin == BUILTIN_EXEC_ID;
}

/*
 * Samples and most tracepoints can fire with interrupts off. There the kernel allows one
 * bpf_find_vma a hit, and that costs an interrupt.
 */
static bool can_see_mappings(const struct site *site)
{
	return is_instruction(site) ||
	       (site->target.tracepoint && ends_with(site->target.tracepoint->system, "syscalls"));
}

/*
 * Emits the exec id that follows a fetch of addresses. An event needs no tag, since it has a time.
 */
static void emit_tagged_exec_id(struct emitter *emitter, const struct layout *layout, size_t index)
{
	const struct fetch *addresses = &layout->fetches.items[index - 1];
	struct insn insn = {.code = OP_BUILTIN, .builtin = BUILTIN_EXEC_ID};

	if (addresses->kind == FETCH_UNWOUND_STACK) {
		insn.tag = TAG_FILES_IN_STACK;
	} else if (!can_see_mappings(emitter->site)) {
		insn.tag = TAG_EXEC_ONLY;
	} else if (addresses->kind == FETCH_USER_STACK) {
		insn.tag = TAG_FILES_OF_SPAN;
	} else if (!fetch_is_span(addresses)) {
		insn.tag = TAG_FILES_OF_WORDS;
		insn.offset = layout->offsets[index - 1];
		insn.word_count = (layout->offsets[index] - insn.offset) / WORD_SIZE;
	}
	emit_insn(emitter, insn);
}

void emit_fetches(struct emitter *emitter, const struct layout *layout, enum record_kind kind)
{
	for (size_t index = 0; index < layout->fetches.count; index++) {
		const struct fetch *fetch = &layout->fetches.items[index];
		struct insn store = {.code = OP_STORE,
				     .offset = layout->offsets[index],
				     .state_offset = layout->state_offset + index};

		if (index && kind != RECORD_EVENT && is_exec_id(fetch) &&
		    !is_recalled(emitter, fetch)) {
			emit_tagged_exec_id(emitter, layout, index);
		} else if (fetch->kind == FETCH_NUMBER) {
			emit_number(emitter, fetch, 0);
		} else if (fetch_is_span(fetch)) {
			emit_span(emitter, fetch, layout->limits[index], 0);
			store.code = is_key(kind) ? OP_STORE_INTERNED : OP_STORE;
			if (kind == RECORD_SPILLED_KEY)
				store.key_flags =
					KEY_CAN_SPILL |
					(fetch->kind == FETCH_UNWOUND_STACK) * KEY_IS_UNWOUND;
			if (is_key(kind))
				reserve_key_text(emitter,
						 roundup(layout->limits[index], 8) +
							 (store.key_flags ? TEXT_CHUNK_SIZE : 0));
		} else if (fetch->kind == FETCH_COMM && !is_recalled(emitter, fetch)) {
			store.code = OP_STORE_COMM;
		} else {
			emit_memory(emitter, fetch, store);
			continue;
		}
		emit_insn(emitter, store);
	}
}
