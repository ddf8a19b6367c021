/*
 * libdwfl's unwinder interprets a function's rules anew for each frame, and needs a session for
 * each process. Here libdw reads each address's rule once, so that the reader keeps up with the
 * hits.
 */
#include "stack/unwind.h"

#include <sys/param.h>

#include "engine/load/unwind_tables.h"
#include "stack/frame_chain.h"
#include "stack/locator.h"

struct unwinding {
	struct locator locator;
	const char *bytes;
	uint64_t start, size; /* of the copy, in the process */
	uint64_t word_below;  /* that start */
	uint64_t address;     /* of the frame that is next */
	uint64_t registers[FROM_CFA + 1];
	bool has_rough_stack_pointer; /* with a link register, after a step by the frame pointer */
	struct stack python;	      /* what is left of its runs */
};

enum step {
	LED_TO_CALLER,
	LED_TO_INTERRUPTED,
	LED_TO_START,
	LED_NOWHERE
};

static bool load(const struct unwinding *state, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - state->start;

	if (HAS_LINK_REGISTER && address == state->start - WORD_SIZE) {
		*word = state->word_below;
		return true;
	}
	if (offset >= state->size || state->size - offset < sizeof(*word))
		return false;
	memcpy(word, state->bytes + offset, sizeof(*word));
	return true;
}

static bool recover(const struct unwinding *state, const struct cfi_rule *cfi_rule, uint64_t *value)
{
	*value = state->registers[cfi_rule->base] + cfi_rule->offset;
	if (cfi_rule->is_loaded && !load(state, *value, value))
		return false;
	*value += cfi_rule->addend;
	return true;
}

static enum step pop_return_address(struct unwinding *state)
{
	state->registers[DWARF_STACK_POINTER] += WORD_SIZE;
	return load(state, state->registers[DWARF_STACK_POINTER] - WORD_SIZE,
		    &state->registers[DWARF_RETURN_ADDRESS])
		       ? LED_TO_CALLER
		       : LED_NOWHERE;
}

static enum step leave_entry(struct unwinding *state)
{
	return HAS_LINK_REGISTER ? LED_TO_CALLER : pop_return_address(state);
}

/* For Go and generated code. */
static enum step follow_frame_pointer(struct unwinding *state)
{
	uint64_t frame = state->registers[DWARF_FRAME_POINTER];

	/*
	 * A frame pointer of 0 is the ABI's mark of the outermost frame. Only the dynamic loader's
	 * entry has no CFI rule for that.
	 */
	if (!frame &&
	    state->start + state->size - state->registers[DWARF_STACK_POINTER] <= WORD_SIZE * 2)
		return LED_TO_START;
	/* With a link register, Go's frame record starts one word below the stack pointer. */
	if (frame + HAS_LINK_REGISTER * WORD_SIZE < state->registers[DWARF_STACK_POINTER])
		return LED_NOWHERE;
	if (!load(state, frame, &state->registers[DWARF_FRAME_POINTER]))
		return LED_NOWHERE;
	state->registers[DWARF_STACK_POINTER] = frame + WORD_SIZE;
	state->has_rough_stack_pointer = HAS_LINK_REGISTER;
	return pop_return_address(state);
}

/* The frame pointer leads to the frame's record, and the rule says how far up the stack that is. */
static bool regain_stack_pointer(struct unwinding *state, const struct unwind_rule *rule)
{
	const struct cfi_rule *record = saved_in(rule, DWARF_FRAME_POINTER);

	state->has_rough_stack_pointer = false;
	if (!record || !is_frame_pointer_rule(rule))
		return false;
	state->registers[DWARF_STACK_POINTER] =
		state->registers[DWARF_FRAME_POINTER] - record->offset - rule->cfa.offset;
	return true;
}

static enum step follow_rule(struct unwinding *state, const struct unwind_rule *rule, bool is_exact)
{
	uint64_t caller[DWARF_REGISTER_COUNT];

	if (!IS_ONE_OF(rule->kind, UNWIND_BY_RULE, UNWIND_IN_PLT))
		return rule->kind == UNWIND_OUTERMOST	  ? LED_TO_START
		       : rule->kind == UNWIND_UNDESCRIBED ? follow_frame_pointer(state)
							  : LED_NOWHERE;
	/* A call has overwritten the link register. */
	if ((!is_exact && !saved_in(rule, DWARF_RETURN_ADDRESS)) ||
	    (state->has_rough_stack_pointer && !regain_stack_pointer(state, rule)) ||
	    !recover(state, &rule->cfa, &state->registers[FROM_CFA]))
		return LED_NOWHERE;
	if (rule->kind == UNWIND_IN_PLT && state->address % PLT_ENTRY_SIZE >= rule->plt_pushed)
		state->registers[FROM_CFA] += WORD_SIZE;
	memcpy(caller, state->registers, sizeof(caller));
	caller[DWARF_STACK_POINTER] = state->registers[FROM_CFA];
	for (const struct cfi_rule *saved = rule->saved; saved < rule->saved + rule->count;
	     saved++) {
		uint64_t value;

		/* An epilogue's rules still name the slots below the stack that it has popped. */
		if (recover(state, saved, &value))
			caller[saved->number] = value;
		else if (value >= state->start || saved->number == DWARF_RETURN_ADDRESS)
			return LED_NOWHERE;
	}
	memcpy(state->registers, caller, sizeof(caller));
	return rule->is_signal_frame ? LED_TO_INTERRUPTED : LED_TO_CALLER;
}

/* Where the return address is no register, its column starts as the instruction pointer. */
static void take_registers(struct unwinding *state, const __u64 *registers)
{
	for (uint64_t number = 0; number < DWARF_REGISTER_COUNT; number++) {
		enum reg reg = register_by_dwarf_number(number);

		state->registers[number] = registers[reg == REGISTER_NONE ? REGISTER_IP : reg];
	}
	state->address = registers[REGISTER_IP];
}

static bool returns_from_signal(const struct mapped_address *found)
{
	uint64_t linked, code;

	return SIGNAL_RETURN_CODE != 0 && found->binary && found->binary->elf &&
	       binary_address_of(found->binary, found->offset, &linked) &&
	       binary_read(found->binary, linked, &code, sizeof(code)) &&
	       code == SIGNAL_RETURN_CODE;
}

static enum step leave_signal_frame(struct unwinding *state)
{
	uint64_t saved = state->registers[DWARF_STACK_POINTER] + SIGNAL_REGISTERS_OFFSET, word;
	__u64 registers[CONTEXT_WORD_COUNT];

	for (size_t index = 0; index < CONTEXT_WORD_COUNT; index++) {
		if (state->has_rough_stack_pointer ||
		    !load(state, saved + index * WORD_SIZE, &word))
			return LED_NOWHERE;
		registers[index] = word;
	}
	take_registers(state, registers);
	return LED_TO_INTERRUPTED;
}

/* BPF gets the rows of the code that the reader passes, and unwinds the next such stack itself. */
static const struct mapped_address *teach(struct symbolizer *symbolizer, struct locator *locator,
					  uint64_t address)
{
	const struct mapped_address *found = locate_address(locator, address);

	if (found->binary && symbolizer->engine && *symbolizer->engine)
		load_unwind_rows(*symbolizer->engine, found->binary, found->offset);
	return found;
}

static enum step step_from(struct symbolizer *symbolizer, struct unwinding *state, bool is_exact,
			   bool is_on_top)
{
	/* A call can be the last instruction of its function. */
	uint64_t address = state->address - !is_exact;
	const struct unwind_rule *rule = locate_rule(&state->locator, address);
	const struct mapped_address *found = teach(symbolizer, &state->locator, address);
	bool lacks_rule = rule->kind == UNWIND_UNDESCRIBED;
	enum step step;

	if (is_on_top || (is_exact && lacks_rule && is_frameless(found)))
		step = leave_entry(state);
	else if (lacks_rule && returns_from_signal(locate_address(&state->locator, state->address)))
		return leave_signal_frame(state);
	else
		step = follow_rule(state, rule, is_exact);
	state->address = state->registers[DWARF_RETURN_ADDRESS] & code_address_mask();
	return step;
}

/* Adds the Python frames of the runs whose anchor lies in that part of the stack. */
static void merge_python(struct stack *runs, uint64_t low, uint64_t high, struct buffer *frames)
{
	for (; runs->depth; runs->depth--, runs->bytes += WORD_SIZE) {
		uint64_t word = stack_address(*runs, 0);

		if (word & FRAME_IS_PYTHON)
			put_bytes(frames, &word, WORD_SIZE);
		else if (word < low || word >= high)
			return;
	}
}

static bool walk_frames(struct symbolizer *symbolizer, struct unwinding *state,
			const struct stack_copy *copy, size_t size_max)
{
	struct buffer *frames = &symbolizer->addresses;
	enum step step = LED_TO_INTERRUPTED;

	for (bool is_first = true;; is_first = false) {
		uint64_t frame = state->address;
		uint64_t low = state->registers[DWARF_STACK_POINTER];
		bool is_exact = step == LED_TO_INTERRUPTED;

		if (!frame || frame >> USER_ADDRESS_BITS || frames->length >= size_max)
			return false;
		step = step_from(symbolizer, state, is_exact,
				 is_first && copy->head.top != TOP_UNKNOWN);
		if (step == LED_TO_CALLER)
			merge_python(&state->python, low, state->registers[DWARF_STACK_POINTER],
				     frames);
		frame = (frame - (is_first ? copy->head.moved : 0)) | is_exact * FRAME_IS_EXACT;
		if (!is_first || copy->head.top != TOP_AT_EXIT)
			put_bytes(frames, &frame, WORD_SIZE);
		if (IS_ONE_OF(step, LED_TO_START, LED_NOWHERE))
			return step == LED_TO_START;
	}
}

struct stack_bytes unwound_form(struct symbolizer *symbolizer, const struct item *item,
				struct stack_bytes given)
{
	size_t size_max = (1 + item->field->fetches.items[item->display->fetch].size) * WORD_SIZE;
	struct unwinding state = {.locator = locator_for(symbolizer, item)};
	struct buffer *frames = &symbolizer->addresses;
	struct stack_copy copy;
	uint64_t flags = 0;

	if (given.size < WORD_SIZE || !(record_word((const uint8_t *)given.bytes) & STACK_IS_COPY))
		return given;
	frames->length = 0;
	put_bytes(frames, &flags, WORD_SIZE);
	if (given.size >= WORD_SIZE + sizeof(copy)) {
		memcpy(&copy, given.bytes + WORD_SIZE, sizeof(copy));
		state.python.bytes = given.bytes + WORD_SIZE + sizeof(copy);
		state.size = given.size - WORD_SIZE - sizeof(copy);
		state.python.depth = MIN(copy.python_length, state.size / WORD_SIZE);
		state.bytes = state.python.bytes + state.python.depth * WORD_SIZE;
		state.size -= state.python.depth * WORD_SIZE;
		take_registers(&state, copy.registers);
		state.start = copy.registers[REGISTER_SP];
		state.word_below = copy.word_below;
		if (walk_frames(symbolizer, &state, &copy, size_max) && !state.python.depth &&
		    !copy.is_python_cut && frames->length <= size_max)
			flags = STACK_IS_WHOLE;
		merge_python(&state.python, 0, UINT64_MAX, frames);
	}
	memcpy(frames->bytes, &flags, WORD_SIZE);
	return (struct stack_bytes){.bytes = frames->bytes, .size = MIN(frames->length, size_max)};
}

struct stack read_unwound(struct symbolizer *symbolizer, const struct item *item,
			  struct stack_bytes given, bool *is_cut)
{
	struct stack_bytes form = unwound_form(symbolizer, item, given);
	struct locator locator = locator_for(symbolizer, item);
	struct stack stack;
	uint64_t flags;

	/* A kernel thread has no user stack. */
	if (form.size < WORD_SIZE)
		return (struct stack){.bytes = form.bytes};
	flags = record_word((const uint8_t *)form.bytes);
	stack = (struct stack){.bytes = form.bytes + WORD_SIZE, .depth = form.size / WORD_SIZE - 1};
	if (flags & STACK_IS_GUESSED) {
		for (size_t index = 0; index < stack.depth; index++)
			teach(symbolizer, &locator, address_within(stack, index));
		*is_cut = !is_whole_chain(symbolizer, item, stack);
	} else {
		*is_cut = !(flags & STACK_IS_WHOLE) && !end_at_go_start(symbolizer, item, &stack);
	}
	return stack;
}
