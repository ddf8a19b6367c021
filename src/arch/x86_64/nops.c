/* The long nops that newer kernels turn into a call, which is cheaper than a breakpoint. */
#include "arch/arch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SYSCALL_UPROBE 336
#define PAGE_BYTES 4096

static const uint8_t nop_of_5[] = {0x0f, 0x1f, 0x44, 0, 0};
static const uint8_t nop_of_10[] = {0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0};

static bool starts_with_bytes(struct code code, const uint8_t *bytes, size_t size)
{
	return !code.is_32_bit && code.size >= size && !memcmp(code.bytes, bytes, size);
}

/*
 * The uprobe system call fails outside the kernel's trampoline. Its errno tells which nop the
 * kernel turns into a call.
 */
static bool kernel_answers(int code)
{
	return syscall(SYSCALL_UPROBE) < 0 && errno == code;
}

bool is_fast_nop(struct code code, uint64_t address)
{
	return starts_with_bytes(code, nop_of_10, sizeof(nop_of_10)) &&
	       address % PAGE_BYTES + sizeof(nop_of_10) <= PAGE_BYTES && kernel_answers(EPROTO);
}

bool is_harmful_nop(struct code code)
{
	return starts_with_bytes(code, nop_of_5, sizeof(nop_of_5)) && kernel_answers(ENXIO);
}
