/* The constants of arm64 that the rest of bprobe uses. See x86_64/ for what each one means. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch_registers.h"

#define ARCH_NAME "64-bit Arm"
#define EXAMPLE_REGISTER "%x0"
#define INSTRUCTION_POINTER_NAME "%pc"

#define ARCH_ELF_MACHINE 183
#define ARCH_32_BIT_ELF_MACHINE 0xffff /* none: the kernel has no uprobes for them */
#define ARCH_RELOCATION_ABSOLUTE 257   /* R_AARCH64_ABS64 */
#define ARCH_RELOCATION_GLOBAL 1025
#define ARCH_RELOCATION_CALL 1026
#define ARCH_RELOCATION_RELATIVE 1027
#define ARCH_RELOCATION_TLS_MODULE 1028
#define ARCH_RELOCATION_TLS_OFFSET 1030
#define ARCH_RELOCATION_TLS_DESCRIPTOR 1031
#define ARCH_RELOCATION_IFUNC 1032
#define ARCH_LINKER_CACHE_FLAGS 0x0a03

#define DWARF_REGISTER_COUNT 32
#define DWARF_FRAME_POINTER 29
#define DWARF_STACK_POINTER 31
#define DWARF_RETURN_ADDRESS 30

#define REGISTER_RESULT REGISTER_X0
#define REGISTER_SECOND_RESULT REGISTER_X1
#define REGISTER_RESULT_ADDRESS REGISTER_X8
#define RETURNS_RESULT_ADDRESS 0
#define ARGUMENT_REGISTER_COUNT 8
#define VECTOR_ARGUMENT_COUNT 8
#define GO_REGISTER_COUNT 16
#define GO_VECTOR_COUNT 16
#define GO_STACK_ARGUMENTS 8 /* the word below is for the link register */

#define GLIBC_DTV_OFFSET 0
#define MUSL_DTV_OFFSET (-8)
#define STATIC_DESCRIPTOR_CODE 0xd65f03c0f9400400 /* ldr x0, [x0, #8]; ret */
/* Compilers use descriptors here, so __tls_get_addr is not recognised. */
#define TLS_LOOKUP_FIRST_WORD 0
#define TLS_LOOKUP_NEXT_BYTES 1
#define LANDING_PAD_BYTES 0xd503245f /* bti c */

#define COMPAT_CALL_MEMBER "flags"
#define COMPAT_CALL_BIT 22 /* TIF_32BIT */

/* Modules and BPF programs lie on both sides of the kernel's image. */
#define MODULE_SPACE_START 0xffff000000000000
#define LANDING_PAD_SIZE 4

#define INSTRUCTION_ALIGNMENT 4
#define DIRECT_CALL_SIZE 4
#define FUNCTION_ALIGNMENT 64
#define PLT_JUMP_OFFSET_MAX LANDING_PAD_SIZE

/* Every branch counts as a long one, so this only has to reach over the padding. */
#define SHORT_JUMP_REACH FUNCTION_ALIGNMENT

/* An opcode is in an instruction's last byte. */
static inline bool may_start_long_jump(uint8_t byte)
{
	(void)byte;
	return true;
}

static inline bool may_take_address(uint8_t byte)
{
	(void)byte;
	return true;
}

/* $x and $d, perhaps with a dot and more. */
static inline bool is_mapping_symbol(const char *name)
{
	return name[0] == '$' && (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

#define WATCHPOINT_COUNT 4
#define WATCHES_BEFORE_ACCESS 1
#define WATCHES_KERNEL_PER_CPU 1

static inline bool is_watchable_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* The kernel leaves a probe after a landing pad where it is. */
#define LANDING_PAD_SYMBOL ""
#define KERNEL_RETURN_TRAMPOLINES "__kretprobe_trampoline", "return_to_handler"
#define BREAKPOINT_SIZE 0

/* The preemption count is in the task. */
#define HOT_PER_CPU_DATA ""
