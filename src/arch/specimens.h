/* Functions that do nothing, for timing a uprobe on their first instruction. */
#pragma once

#define SPECIMEN(name, body)                                                                       \
	__asm__(".pushsection .text; .balign 4; .globl " #name "; .hidden " #name "; .type " #name \
		", %function;" #name ": " body "; ret; .size " #name ", . - " #name                \
		"; .popsection")

void specimen_emulated(void);
void specimen_stepped(void);
