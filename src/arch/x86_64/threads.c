/* Thread-local storage. On x86-64, the blocks lie below the thread pointer. */
#include "arch/arch.h"

#include <string.h>

int64_t program_block_offset(uint64_t address, uint64_t size, uint64_t alignment)
{
	return (int64_t)(-size - ((-address - size) & ((alignment ?: 1) - 1)));
}

static bool take_bytes(struct code *code, const void *bytes, size_t size)
{
	if (code->size <= size || memcmp(code->bytes, bytes, size) != 0)
		return false;
	code->bytes += size;
	code->size -= size;
	return true;
}

bool returns_thread_offset(struct code code, int64_t *offset)
{
	static const uint8_t load[] = {0x64, 0x48, 0x8b, 0x04, 0x25,
				       0,    0,	   0,	 0}; /* mov %fs:0,%rax */
	static const uint8_t add[] = {0x48, 0x83, 0xc0};     /* add $BYTE,%rax */

	take_bytes(&code, &(uint32_t){LANDING_PAD_BYTES}, LANDING_PAD_SIZE);
	if (!take_bytes(&code, load, sizeof(load)) || !take_bytes(&code, add, sizeof(add)) ||
	    code.size < 2)
		return false;
	*offset = code.bytes[0];
	return *offset <= INT8_MAX && code.bytes[1] == 0xc3;
}
