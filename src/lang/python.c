/*
 * The offsets of 3.11 and 3.12 are those of their headers. From 3.13, _PyRuntime starts with a
 * table of offsets for debuggers, whose own order changes with each version.
 */
#include "lang/python.h"

#include "base/text.h"
#include "elf/symtab.h"

#define LOOP_SYMBOL "_PyEval_EvalFrameDefault"
#define TABLE_COOKIE "xdebugpy"
#define TABLE_WORDS 96
#define TABLE_IS_FREE_THREADED 2
/* What a str that is not ASCII has before its characters, beyond what an ASCII one has. */
#define UTF8_CACHE_SIZE 16
#define FINAL_RELEASE 0xf
#define RELEASE_CANDIDATE 0xc

// clang-format off
static const struct version {
	unsigned minor;
	bool has_table; /* then `layout` has the numbers of the table's words */
	unsigned free_threaded_kind_bit;
	struct python_layout layout;
} versions[] = {
	{.minor = 11, .layout = {
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 16,
		.thread_next = 8, .thread_id = 152, .thread_frame = 56,
		.has_cframes = true, .cframe_frame = 8, .cframe_previous = 16,
		.frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_owner = 69,
		.frame_is_entry = 68,
		.code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 72,
		.code_instructions = 184, .object_type = 8, .bytes_size = 16, .bytes_data = 32,
		.text_length = 16, .text_state = 32, .text_ascii_data = 48, .text_other_data = 72}},
	{.minor = 12, .layout = {
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 72,
		.thread_next = 8, .thread_id = 136, .thread_frame = 56,
		.has_cframes = true, .cframe_frame = 0, .cframe_previous = 8,
		.frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
		.code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 68,
		.code_instructions = 192, .object_type = 8, .bytes_size = 16, .bytes_data = 32,
		.text_length = 16, .text_state = 32, .text_ascii_data = 40, .text_other_data = 56}},
	{.minor = 13, .has_table = true, .free_threaded_kind_bit = 2, .layout = {
		.runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9,
		.thread_next = 21, .thread_id = 24, .thread_frame = 23,
		.frame_previous = 29, .frame_code = 30, .frame_instruction = 31, .frame_owner = 33,
		.code_file = 35, .code_name = 37, .code_lines = 38, .code_first_line = 39,
		.code_instructions = 43, .object_type = 45, .bytes_size = 65, .bytes_data = 66,
		.text_state = 68, .text_length = 69, .text_ascii_data = 70}},
	{.minor = 14, .has_table = true, .free_threaded_kind_bit = 8, .layout = {
		.runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9,
		.thread_next = 24, .thread_id = 27, .thread_frame = 26,
		.frame_previous = 32, .frame_code = 33, .frame_instruction = 34, .frame_owner = 36,
		.code_file = 40, .code_name = 42, .code_lines = 43, .code_first_line = 44,
		.code_copies = 49, .frame_copy = 38,
		.code_instructions = 48, .object_type = 51, .bytes_size = 75, .bytes_data = 76,
		.text_state = 78, .text_length = 79, .text_ascii_data = 80}},
	{.minor = 15, .has_table = true, .free_threaded_kind_bit = 8, .layout = {
		.runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9,
		.thread_next = 24, .thread_id = 30, .thread_frame = 26,
		.frame_previous = 40, .frame_code = 41, .frame_instruction = 42, .frame_owner = 44,
		.code_file = 48, .code_name = 50, .code_lines = 51, .code_first_line = 52,
		.code_copies = 57, .frame_copy = 46,
		.code_instructions = 56, .object_type = 59, .bytes_size = 87, .bytes_data = 88,
		.text_state = 90, .text_length = 91, .text_ascii_data = 92}},
};
// clang-format on

static uint64_t exported_address(struct binary *binary, const char *name)
{
	vec_each(symbol, binary_exports(binary))
		if (same(symbol->name, name))
			return symbol->address;
	return 0;
}

bool is_python(struct binary *binary)
{
	return binary->elf && exported_address(binary, LOOP_SYMBOL);
}

static bool look_up_offsets(struct binary *binary, uint64_t runtime, const struct version *version,
			    struct python_layout *layout)
{
	uint16_t *const members[] = {&layout->runtime_interpreters,
				     &layout->interpreter_next,
				     &layout->interpreter_threads,
				     &layout->thread_next,
				     &layout->thread_id,
				     &layout->thread_frame,
				     &layout->frame_previous,
				     &layout->frame_code,
				     &layout->frame_instruction,
				     &layout->frame_owner,
				     &layout->code_file,
				     &layout->code_name,
				     &layout->code_lines,
				     &layout->code_first_line,
				     &layout->code_instructions,
				     &layout->code_copies,
				     &layout->frame_copy,
				     &layout->object_type,
				     &layout->bytes_size,
				     &layout->bytes_data,
				     &layout->text_state,
				     &layout->text_length,
				     &layout->text_ascii_data};
	uint64_t table[TABLE_WORDS];

	if (!binary_read(binary, runtime, table, sizeof(table)) ||
	    memcmp(table, TABLE_COOKIE, strlen(TABLE_COOKIE)) != 0)
		return false;
	for (size_t index = 0; index < COUNT_OF(members); index++) {
		if (!*members[index])
			continue;
		if (table[*members[index]] > UINT16_MAX)
			return false;
		*members[index] = table[*members[index]];
	}
	layout->text_other_data = layout->text_ascii_data + UTF8_CACHE_SIZE;
	if (table[TABLE_IS_FREE_THREADED])
		layout->text_kind_bit = version->free_threaded_kind_bit;
	/* A code object is the largest that BPF reads whole, and its instructions come last. */
	return layout->code_instructions <= PYTHON_OBJECT_SIZE;
}

struct bprobe_error *read_python_layout(struct binary *binary, struct python_layout *layout)
{
	uint64_t loop = exported_address(binary, LOOP_SYMBOL), offset;
	uint64_t runtime = exported_address(binary, "_PyRuntime");
	uint64_t code_type = exported_address(binary, "PyCode_Type");
	uint64_t stated = exported_address(binary, "Py_Version");
	uint32_t number =
		0; /* a byte each for major, minor and micro, then the level and its serial */

	if (!stated || !binary_read(binary, stated, &number, sizeof(number)))
		return error_input("%s is a Python before 3.11", binary->path);
	for (const struct version *version = versions; version < versions + COUNT_OF(versions);
	     version++) {
		if (number >> 16 != (3 << 8 | version->minor) ||
		    !IS_ONE_OF(number >> 4 & 15, FINAL_RELEASE, RELEASE_CANDIDATE) || !runtime ||
		    !code_type || !binary_offset_of(binary, loop, &offset))
			continue;
		*layout = version->layout;
		layout->loop = offset;
		layout->runtime = runtime - loop;
		layout->code_type = code_type - loop;
		layout->text_kind_bit = 2;
		if (!version->has_table || look_up_offsets(binary, runtime, version, layout))
			return NULL;
	}
	return error_input("%s is a build of Python %u.%u that bprobe does not know", binary->path,
			   number >> 24, number >> 16 & 255);
}
