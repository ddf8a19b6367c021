/* The input is a spec file, and then also what follows a place that has types and variables. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = {0};
	const char *text = arena_strndup(&arena, (const char *)data, size);
	struct script script = {.arena = &arena};

	check_report(script_add_file(&script, text, size, "input"));
	explain(arena_printf(&arena, "%c:%s:inspect %s", size % 2 ? 'r' : 'p',
			     fixture_path(&arena, "menagerie"), text));
	return 0;
}
