/* What a file's .eh_frame says of the stack. It is there even when the file is stripped. */
#include "symbols/binary.h"

#include <dwarf.h>

#include "arch/flow.h"

static void end_frames(void *frames)
{
	dwarf_cfi_end(frames);
}

bool binary_return_offset(struct binary *binary, uint64_t address, uint64_t *offset)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t count;

	if (!binary->frames && (binary->frames = dwarf_getcfi_elf(binary->elf)))
		arena_defer(binary->arena, end_frames, binary->frames);
	if (dwarf_cfi_addrframe(binary->frames, address, &frame) ||
	    dwarf_frame_cfa(frame, &rule, &count) || count != 1 || rule->atom != DW_OP_bregx ||
	    register_by_dwarf_number(rule->number) != REGISTER_SP)
		return false;
	*offset = rule->number2 - RETURN_ADDRESS_SIZE;
	return true;
}
