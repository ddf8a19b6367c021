/*
 * libdwfl's unwinder interprets a function's rules anew for each frame, and needs a session for
 * each process. Here libdw reads each address's rule once, so that the reader keeps up with the
 * hits.
 */
#include "stack/unwind.h"

#include "stack/locator.h"

struct unwinding {
	struct locator locator;
	const char *bytes;
	uint64_t start, size; /* of the copy, in the process */
	uint64_t registers[FROM_CFA + 1];
};

enum step {
	STEP_TO_CALLER,
	STEP_TO_INTERRUPTED,
	STEP_OUTERMOST,
	STEP_LOST
};

static bool load(const struct unwinding *state, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - state->start;

	if (offset >= state->size || state->size - offset < sizeof(*word))
		return false;
	memcpy(word, state->bytes + offset, sizeof(*word));
	return true;
}

static bool recover(const struct unwinding *state, const struct cfi_rule *cfi_rule, uint64_t *value)
{
	*value = state->registers[cfi_rule->base] + cfi_rule->offset;
	return !cfi_rule->is_loaded || load(state, *value, value);
}

static enum step pop_return_address(struct unwinding *state)
{
	state->registers[DWARF_STACK_POINTER] += WORD_SIZE;
	return load(state, state->registers[DWARF_STACK_POINTER] - WORD_SIZE,
		    &state->registers[DWARF_RETURN_ADDRESS])
		       ? STEP_TO_CALLER
		       : STEP_LOST;
}

/* For Go, the vDSO and generated code. */
static enum step follow_frame_pointer(struct unwinding *state)
{
	uint64_t frame = state->registers[DWARF_FRAME_POINTER];

	/*
	 * A frame pointer of 0 is the ABI's mark of the outermost frame. Only the dynamic loader's
	 * entry has no CFI rule for that.
	 */
	if (!frame &&
	    state->start + state->size - state->registers[DWARF_STACK_POINTER] <= WORD_SIZE * 2)
		return STEP_OUTERMOST;
	if (frame < state->registers[DWARF_STACK_POINTER] ||
	    !load(state, frame, &state->registers[DWARF_FRAME_POINTER]))
		return STEP_LOST;
	state->registers[DWARF_STACK_POINTER] = frame + WORD_SIZE;
	return pop_return_address(state);
}

static enum step follow_rule(struct unwinding *state, const struct unwind_rule *rule)
{
	uint64_t caller[DWARF_REGISTER_COUNT];

	if (rule->kind != UNWIND_BY_RULE)
		return rule->kind == UNWIND_OUTERMOST	  ? STEP_OUTERMOST
		       : rule->kind == UNWIND_UNDESCRIBED ? follow_frame_pointer(state)
							  : STEP_LOST;
	if (!recover(state, &rule->cfa, &state->registers[FROM_CFA]))
		return STEP_LOST;
	memcpy(caller, state->registers, sizeof(caller));
	caller[DWARF_STACK_POINTER] = state->registers[FROM_CFA];
	for (const struct cfi_rule *saved = rule->saved; saved < rule->saved + rule->count;
	     saved++) {
		uint64_t value;

		/* An epilogue's rules still name the slots below the stack that it has popped. */
		if (recover(state, saved, &value))
			caller[saved->number] = value;
		else if (value >= state->start || saved->number == DWARF_RETURN_ADDRESS)
			return STEP_LOST;
	}
	memcpy(state->registers, caller, sizeof(caller));
	return rule->is_signal_frame ? STEP_TO_INTERRUPTED : STEP_TO_CALLER;
}

static void start_unwinding(struct unwinding *state, const struct stack_copy *copy)
{
	for (uint64_t number = 0; number < DWARF_RETURN_ADDRESS; number++)
		state->registers[number] = copy->registers[register_by_dwarf_number(number)];
	state->registers[DWARF_RETURN_ADDRESS] = copy->registers[REGISTER_IP];
	state->start = copy->registers[REGISTER_SP];
}

static bool walk_frames(struct unwinding *state, const struct stack_copy *copy, size_t depth,
			struct buffer *addresses)
{
	uint64_t *code = &state->registers[DWARF_RETURN_ADDRESS];
	enum step step = STEP_TO_INTERRUPTED;

	if (copy->head.top != TOP_AT_EXIT)
		put_bytes(addresses, &(uint64_t){*code - copy->head.moved}, WORD_SIZE);
	for (bool is_first = true;; is_first = false) {
		/* A call can be the last instruction of its function. */
		step = is_first && copy->head.top != TOP_UNKNOWN
			       ? pop_return_address(state)
			       : follow_rule(state, locate_rule(&state->locator,
								*code - (step == STEP_TO_CALLER)));
		if (IS_ONE_OF(step, STEP_OUTERMOST, STEP_LOST) || !*code ||
		    addresses->length >= depth * WORD_SIZE)
			return step == STEP_OUTERMOST;
		put_bytes(addresses, code, WORD_SIZE);
	}
}

struct stack unwind_stack(struct symbolizer *symbolizer, const struct item *item, const char *bytes,
			  size_t size, bool *is_cut)
{
	struct unwinding state = {.locator = locator_for(symbolizer, item)};
	struct stack_copy copy;

	symbolizer->addresses.length = 0;
	if (size >= sizeof(copy)) {
		memcpy(&copy, bytes, sizeof(copy));
		state.bytes = bytes + sizeof(copy);
		state.size = size - sizeof(copy);
		start_unwinding(&state, &copy);
		*is_cut = copy.registers[REGISTER_IP] &&
			  !walk_frames(&state, &copy,
				       item->field->fetches.items[item->display->fetch].size,
				       &symbolizer->addresses);
	}
	return (struct stack){.bytes = buffer_text(&symbolizer->addresses),
			      .depth = symbolizer->addresses.length / WORD_SIZE};
}
