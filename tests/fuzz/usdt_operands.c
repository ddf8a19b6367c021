/* The input is the arguments of a USDT note. */
#include "tests/fuzz/fuzz.h"

#define BLANK_SIZE 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = {0};
	char operands[BLANK_SIZE] = {0};
	const char *path;

	memcpy(operands, data, MIN(size, sizeof(operands)));
	path = fill_blanks(&arena, "<operands>", operands, sizeof(operands));
	MUST(explain(arena_printf(&arena, "usdt:%s:blanks:point", path)));
	explain(arena_printf(&arena, "usdt:%s:blanks:point $arg*", path));
	explain(arena_printf(&arena, "usdt:%s:blanks:point $arg1:string if $arg1 > 1", path));
	return 0;
}
