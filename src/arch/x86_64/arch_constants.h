/* The constants of x86-64 that the rest of bprobe uses. Each architecture defines them all. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch_registers.h"

#define ARCH_NAME "64-bit x86"
/* For the examples in messages. */
#define EXAMPLE_REGISTER "%di"
#define INSTRUCTION_POINTER_NAME "%ip"

#define ARCH_ELF_MACHINE 62
#define ARCH_32_BIT_ELF_MACHINE 3  /* of the 32-bit programs that take a probe at an offset */
#define ARCH_RELOCATION_ABSOLUTE 1 /* R_X86_64_64 */
#define ARCH_RELOCATION_GLOBAL 6   /* R_X86_64_GLOB_DAT */
#define ARCH_RELOCATION_CALL 7	   /* R_X86_64_JUMP_SLOT */
#define ARCH_RELOCATION_RELATIVE 8
#define ARCH_RELOCATION_TLS_MODULE 16 /* R_X86_64_DTPMOD64 */
#define ARCH_RELOCATION_TLS_OFFSET 18 /* R_X86_64_TPOFF64 */
#define ARCH_RELOCATION_TLS_DESCRIPTOR 36
#define ARCH_RELOCATION_IFUNC 37 /* R_X86_64_IRELATIVE */
/* The flags of a library of this architecture in /etc/ld.so.cache. */
#define ARCH_LINKER_CACHE_FLAGS 0x0303

#define DWARF_REGISTER_COUNT 17
#define DWARF_FRAME_POINTER 6
#define DWARF_STACK_POINTER 7
#define DWARF_RETURN_ADDRESS 16

#define REGISTER_RESULT REGISTER_AX
#define REGISTER_SECOND_RESULT REGISTER_DX
/* It has the address for a result in memory at the entry, and REGISTER_RESULT has it at the return.
 */
#define REGISTER_RESULT_ADDRESS REGISTER_DI
#define RETURNS_RESULT_ADDRESS 1
#define ARGUMENT_REGISTER_COUNT 6
#define VECTOR_ARGUMENT_COUNT 8
#define GO_REGISTER_COUNT 9
#define GO_VECTOR_COUNT 15
#define GO_STACK_ARGUMENTS 8 /* from the stack pointer at the entry */

/* Where the pointer to a thread's table of TLS blocks is, from the thread pointer. */
#define GLIBC_DTV_OFFSET 8
#define MUSL_DTV_OFFSET 8
/* The code of a TLS descriptor's function for a static block. 0: its argument is negative. */
#define STATIC_DESCRIPTOR_CODE 0
/*
 * glibc's __tls_get_addr starts with these 12 bytes, after any landing pad. The next four are the
 * distance from their own end to the process's generation of TLS.
 */
#define TLS_LOOKUP_FIRST_WORD 0x00000825148b4864
#define TLS_LOOKUP_NEXT_BYTES 0x058b4800
#define LANDING_PAD_BYTES 0xfa1e0ff3

/* The bit of the kernel's struct thread_info that is set during a compat call: TS_COMPAT. */
#define COMPAT_CALL_MEMBER "status"
#define COMPAT_CALL_BIT 1

/* Modules and BPF programs are above this, and the kernel's own image mostly below. */
#define MODULE_SPACE_START 0xffffffffa0000000
/* The size of the marker that starts a function where indirect branches are checked. */
#define LANDING_PAD_SIZE 4

#define INSTRUCTION_ALIGNMENT 1
#define DIRECT_CALL_SIZE 5
#define FUNCTION_ALIGNMENT 64 /* the most that padding between functions takes */
/* How far into an entry of the PLT its jump can be, after a landing pad and a prefix. */
#define PLT_JUMP_OFFSET_MAX (LANDING_PAD_SIZE + 1)

/* How far from its target a short jump can be. */
#define SHORT_JUMP_REACH 130

/* These two are quick tests of a first byte, for searches that try every byte of a file. */
static inline bool may_start_long_jump(uint8_t byte)
{
	return byte == 0x0f || (byte & 0xfe) == 0xe8;
}

static inline bool may_take_address(uint8_t byte)
{
	return byte == 0x8d;
}

/* A symbol that only says where code or data begins. */
static inline bool is_mapping_symbol(const char *name)
{
	(void)name;
	return false;
}

#define WATCHPOINT_COUNT 4
#define WATCHES_BEFORE_ACCESS 0
#define WATCHES_KERNEL_PER_CPU 0 /* and never for one task */

/* A watchpoint's address is also a multiple of its size. */
static inline bool is_watchable_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* A kernel has this symbol if its functions start with landing pads. */
#define LANDING_PAD_SYMBOL "ibt_selftest"
/* What a kretprobe and the function graph tracer put in the place of a return address. */
#define KERNEL_RETURN_TRAMPOLINES "arch_rethook_trampoline", "return_to_handler"
/* How far a kprobe's instruction pointer is past the probe. */
#define BREAKPOINT_SIZE 1

/* The per-CPU struct that holds the preemption count, from Linux 6.2 to 6.14. */
#define HOT_PER_CPU_DATA "pcpu_hot"
