/* How Go calls its functions. */
#include "arch/flow.h"

#define STACK_GUARD_OFFSET 16
#define STACK_CHECK_LENGTH_MAX 6

enum reg go_argument_register(size_t index)
{
	static const enum reg registers[GO_REGISTER_COUNT] = {
		REGISTER_AX, REGISTER_BX, REGISTER_CX,	REGISTER_DI, REGISTER_SI,
		REGISTER_R8, REGISTER_R9, REGISTER_R10, REGISTER_R11};

	return index < GO_REGISTER_COUNT ? registers[index] : REGISTER_NONE;
}

size_t go_stack_check_size(struct code code)
{
	const register_set scratch = REGISTER_BIT(REGISTER_R12) | REGISTER_BIT(REGISTER_GOROUTINE);
	bool has_read_guard = false;
	struct instruction each;
	size_t at = 0;

	for (int count = 0;
	     count < STACK_CHECK_LENGTH_MAX &&
	     decode_instruction((struct code){.bytes = code.bytes + at, .size = code.size - at}, at,
				&each) &&
	     !(each.writes & ~scratch) && !each.stores;
	     count++) {
		at += each.length;
		if (each.flow == FLOW_BRANCH && has_read_guard)
			return at;
		has_read_guard |= each.base == REGISTER_GOROUTINE &&
				  (each.offset == STACK_GUARD_OFFSET ||
				   each.offset == STACK_GUARD_OFFSET + WORD_SIZE);
	}
	return 0;
}
