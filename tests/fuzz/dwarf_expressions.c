/* The input is the location of a number and of a struct. */
#include "tests/fuzz/fuzz.h"

#define BLANK_SIZE 255

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = {0};
	uint8_t length = MIN(size, BLANK_SIZE), blocks[BLANK_SIZE + 2] = {length};
	const char *path;

	/* The next attribute is a block too, and takes up the rest. */
	memcpy(blocks + 1, data, length);
	blocks[1 + length] = BLANK_SIZE - length;
	path = fill_blanks(&arena, "<location>", blocks, sizeof(blocks));
	MUST(explain(arena_printf(&arena, "p:%s:main+4", path)));
	explain(arena_printf(&arena, "p:%s:main number pair", path));
	explain(arena_printf(&arena, "p:%s:main+4 number pair pair.low if number", path));
	return 0;
}
