#include "arch/arch.h"

#include <string.h>

#include "arch/x86_64/encoding.h"

bool is_instruction_start(struct code code, size_t offset, size_t *start, size_t *end)
{
	struct encoding instruction;

	*start = *end = 0;
	while (*end < offset) {
		struct code rest = {.bytes = code.bytes + *end,
				    .size = code.size - *end,
				    .is_32_bit = code.is_32_bit};

		if (!decode_encoding(rest, &instruction))
			return true;
		*start = *end;
		*end += instruction.length;
	}
	return *end == offset;
}

static bool is_among(uint8_t byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

/* The opcodes that the kernel will not run out of line: traps, I/O, and some that are invalid. */
static bool is_refused_opcode(uint8_t opcode)
{
	return is_among(opcode,
			"\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x6c\x6d\x6e"
			"\x6f\x82\x9a\xcc\xcd\xce\xcf\xd4\xd5\xd6\xe4\xe5\xe6\xe7\xea\xec\xed"
			"\xee\xef\xf1\xf4\xfa\xfb");
}

/*
 * The kernel looks at a vector instruction's opcode as if it had no prefix. Where that is a
 * branch's or a nop's, it "emulates" the instruction, and the program goes on without its effect.
 */
static bool is_mistaken_vector_opcode(uint8_t opcode)
{
	return (opcode & 0xf0) == 0x70 ||
	       is_among(opcode, "\x0f\x90\x9c\x9d\xc2\xc3\xca\xcb\xe8\xe9\xeb\xff");
}

/* The kernel checks the instruction only when a process maps the file, and then fails silently. */
const char *uprobe_obstacle(struct code code)
{
	struct encoding instruction;
	bool is_vector;

	if (!decode_encoding(code, &instruction))
		return "there is no valid instruction there";
	if (is_harmful_nop(code))
		return "this kernel would overwrite the function's variables to probe this nop";
	for (size_t index = 0; index < instruction.prefix_count; index++)
		if (is_among(code.bytes[index], "\xf0\x26\x2e\x36\x3e"))
			return "the kernel cannot probe an instruction with a lock or segment "
			       "prefix";
	is_vector = instruction.scheme != SCHEME_LEGACY;
	if (is_vector && is_mistaken_vector_opcode(instruction.opcode))
		return "the kernel would run this vector instruction wrongly";
	if ((is_vector || instruction.map == MAP_ONE_BYTE) && !code.is_32_bit &&
	    is_refused_opcode(instruction.opcode))
		return "the kernel cannot probe this kind of instruction";
	return NULL;
}

bool access_form(uint64_t size, size_t index, struct access_form *form)
{
	(void)size, (void)index, (void)form;
	return false;
}

bool kernel_uses_exclusives(void)
{
	return false;
}
