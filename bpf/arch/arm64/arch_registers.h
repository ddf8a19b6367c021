/* The arm64 registers, numbered by their place in the kernel's pt_regs, as they are in DWARF. */
#pragma once

enum reg {
	REGISTER_X0 = 0,
	REGISTER_X1 = 1,
	REGISTER_X8 = 8,
	REGISTER_X16 = 16,
	REGISTER_X17 = 17,
	REGISTER_X19 = 19,
	REGISTER_X27 = 27,
	REGISTER_X28 = 28,
	REGISTER_X29 = 29,
	REGISTER_X30 = 30,
	REGISTER_SP = 31,
	REGISTER_IP = 32,
	REGISTER_FLAGS = 33,
	REGISTER_COUNT,
	REGISTER_NONE = REGISTER_COUNT,
};

/* The number of registers, which exceeds any raw tracepoint's number of arguments. */
#define CONTEXT_WORD_COUNT 34
#define REGISTER_FRAME_POINTER REGISTER_X29
/* A call leaves its return address there, and pushes nothing. */
#define HAS_LINK_REGISTER 1
#define REGISTER_LINK REGISTER_X30
#define RETURN_ADDRESS_SIZE 0
#define USER_ADDRESS_BITS 48
#define INSTRUCTION_SIZE_MAX 4
#define PLT_ENTRY_SIZE 16
#define REGISTER_GOROUTINE REGISTER_X28
#define GOROUTINE_STACK_TOP 8 /* where a goroutine's structure has the end of its stack */
/*
 * The vDSO's return from a signal handler has no CFI: mov x8, #139; svc #0. The registers lie so
 * far above the stack pointer then, as in pt_regs.
 */
#define SIGNAL_RETURN_CODE 0xd4000001d2801168
#define SIGNAL_REGISTERS_OFFSET 312
/* Whether an instruction is an exclusive load or store, of one register or of a pair. */
#define IS_EXCLUSIVE(word) (((word)&0x3fa00000) == 0x08000000 || ((word)&0xbfa00000) == 0x88200000)
