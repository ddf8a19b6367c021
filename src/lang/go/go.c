#include <dwarf.h>

#include "elf/go_code.h"
#include "elf/pclntab.h"
#include "lang/go/forms.h"
#include "lang/language.h"

static const struct sequence_form sequences[] = {
	{.name = "*", .start = {"str"}, .length = {"len"}, .is_text = true},
	{.name = "*", .start = {"array"}, .length = {"len"}},
	{0},
};

static const struct language_runtime runtime = {
	.is_in_file = binary_is_go,
	.owns_code = is_go_code,
	.uses_registers = has_go_registers,
	.argument_register = go_argument_register,
	.argument_register_count = GO_REGISTER_COUNT,
	/* A function checks its stack first, and starts again if that has to grow. */
	.repeated_prologue_size = go_stack_check_size,
	.uretprobe_harm = "Go moves its stacks",
	.has_frame_pointers = true,
};

const struct language go_language = {
	.name = "Go",
	.dwarf_codes = (const int[]){DW_LANG_Go, 0},
	.sequences = sequences,
	.forms = (const struct view_form *const[]){go_forms, NULL},
	.runtime = &runtime,
	.duration_type = "time.Duration",
	.has_implicit_pointers = true,
	.checks_indexes = true,
	.collects_garbage = true,
	.has_package_variables = true,
	.has_escaped_variables = true,
};
