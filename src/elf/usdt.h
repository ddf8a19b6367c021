/* The USDT probes that a file's .note.stapsdt section describes. */
#pragma once

#include "elf/binary.h"
#include "ir/value.h"

/* One site. A probe that was inlined, or written twice, has several. */
struct usdt_note {
	const char *provider, *name;
	uint64_t address, semaphore; /* as linked; 0 for no semaphore */
	string_vec arguments;	     /* such as "-4@%edi" */
};

struct usdt_notes {
	VEC(struct usdt_note) all;
};

const struct usdt_notes *binary_usdt(struct binary *binary);
/* An operand that a probe cannot read gives an unavailable value, which says why. */
struct value usdt_argument(struct binary *binary, const struct usdt_note *note, size_t index);
