/* The traits of each kind of site. Other code asks for a trait, and not for the kind. */
#pragma once

#include "bpf/abi/config.h"

enum site_kind {
	SITE_KERNEL,
	SITE_USER,
	SITE_TRACEPOINT,
	SITE_SAMPLE, /* a timer or a counter */
	SITE_WATCHPOINT,
};

struct site_traits {
	const char *name, *return_name; /* of the kernel's usual mechanism, for `explain` */
	enum hook hook, return_hook;
	bool in_user_space;  /* a hit is in a program, and its pointers are that program's */
	bool is_instruction; /* a hit is at one known instruction, and has its registers */
};

const struct site_traits *site_traits(enum site_kind kind);
