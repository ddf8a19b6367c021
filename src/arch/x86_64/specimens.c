#include "arch/specimens.h"

#define SPECIMEN(name, body)                                                                       \
	__asm__(".pushsection .text; .globl " #name "; .hidden " #name "; .type " #name            \
		", @function;" #name ": " body "; ret; .size " #name ", . - " #name                \
		"; .popsection")

SPECIMEN(specimen_emulated, "push %rax; pop %rax");
SPECIMEN(specimen_stepped, "mov %rdi, %rax");
