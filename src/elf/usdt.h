/* The USDT probes that a file's .note.stapsdt section describes. */
#pragma once

#include "elf/binary.h"

/* One site. A probe that was inlined, or written twice, has several. */
struct usdt_note {
	const char *provider, *name;
	uint64_t address, semaphore; /* as linked; 0 for no semaphore */
	string_vec arguments;	     /* each a size, @, and an assembler operand */
};

struct usdt_notes {
	VEC(struct usdt_note) all;
};

const struct usdt_notes *binary_usdt(struct binary *binary);
